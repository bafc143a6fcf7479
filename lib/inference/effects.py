"""Crude odds ratios and average marginal effects (--effects).

An average marginal effect is the change in the mean predicted probability when a feature changes
from one value to another in every row. Its standard error is √(gᵀ·V·g), where g is the effect's
gradient with respect to the weights and V is their covariance. This is the delta method (Williams,
Stata Journal 12, 2012).
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.design import Design
from ..encoders.numeric import NumericEncoder
from ..model.counterfactuals import Counterfactual, Intervention, find_free_variables
from ..solvers.fit import Progress
from ..solvers.losses import Loss
from ..training.fit_result import FitResult
from ..training.fitting import fit_problem
from ..utils.arrays import Bools, Floats, Ints, is_binary
from ..utils.diagnostics import Diagnostics
from ..utils.distributions import Z_95
from .coefficients import Coefficient, MarginalEffect
from .covariance import PROFILE, compute_covariances
from .summary import InferenceSummary, summarize_fit

# Half-widths of the central difference, in standard deviations. A step function has derivative 0
# almost everywhere, so an operand of a comparison needs a width at which rows cross the threshold.
_SMOOTH_STEP, _DISCONTINUOUS_STEP = 1e-4, 0.25
_MAX_BATCH_CELLS = 1 << 22


class _Contrast(NamedTuple):
    """One term's comparison of two counterfactuals."""

    term: str
    before: Counterfactual
    after: Counterfactual
    distance: float = 1.0
    is_included: Bools | bool = True  # Whether each row enters the average.


class _Effect(NamedTuple):
    """One term's effect on one class, with the inputs for its delta-method gradient."""

    label: str
    term: str
    value: float
    score_gradient: Floats  # The effect's gradient with respect to the scores, shape (scores, n).
    columns: Ints  # The model's columns that the counterfactuals replace.
    affected_gradient: Floats  # The gradient with respect to the weights of `columns`.


def add_crude_and_marginal_effects(
    fit_result: FitResult, summary: InferenceSummary, progress: Progress
) -> InferenceSummary:
    """Return `summary` with each coefficient's crude estimate and average marginal effect.

    An ordinal `fit_result` has crude estimates only. `progress` receives a message for each step.
    """
    crude = _compute_crude_effects(fit_result, progress)
    marginal = (
        _compute_marginal_effects(fit_result, summary, progress) if not summary.is_ordinal else {}
    )
    classes = {
        label: [
            replace(
                row, crude=crude.get((label, row.term)), marginal=marginal.get((label, row.term))
            )
            for row in rows
        ]
        for label, rows in summary.classes.items()
    }
    return replace(summary, classes=classes)


def _compute_crude_effects(
    fit_result: FitResult, progress: Progress
) -> dict[tuple[str, str], Coefficient]:
    """Fit a univariable model per feature, with the same rows, penalty, weights and clusters."""
    problem = fit_result.problem
    # Monotonic and symmetry constraints do not apply to a univariable model.
    options = replace(
        problem.options, increasing=(), decreasing=(), neutral=None, winner_first=False
    )
    crude_effects: dict[tuple[str, str], Coefficient] = {}
    for name in problem.schema.features:
        progress(f"crude odds ratios: {name}")
        design = Design(
            [encoder for encoder in problem.design.encoders if list(encoder.input_levels) == [name]]
        )
        x = design.build_matrix(problem.inputs, Diagnostics())
        univariable_problem = replace(
            problem, options=options, design=design, x=x, fitted_loss=None
        )
        tables = summarize_fit(
            fit_problem(univariable_problem, fit_result.hyperparameters), with_tests=False
        ).classes
        for label, rows in tables.items():
            crude_effects |= {(label, row.term): row for row in rows if not row.is_baseline}
    return crude_effects


def _compute_marginal_effects(
    fit_result: FitResult, summary: InferenceSummary, progress: Progress
) -> dict[tuple[str, str], MarginalEffect]:
    """Return the average marginal effects by (class, term), with intervals where available."""
    model, x = fit_result.model, fit_result.objective.x
    covariance = (
        compute_covariances(fit_result, summary.covariance_type)
        if summary.covariance_type
        else None
    )
    labels = list(summary.classes)
    coefficients = {(label, row.term): row for label in labels for row in summary.classes[label]}
    marginal_effects: dict[tuple[str, str], MarginalEffect] = {}
    # One matrix product for many effects is far faster than a pass over `x` for each.
    batch_size = max(_MAX_BATCH_CELLS // (len(x) * model.loss.rows_per_model), 1)
    for batch in batched(_iter_effects(fit_result, labels, progress), batch_size, strict=False):
        marginal_effects |= {
            (effect.label, effect.term): MarginalEffect(effect.value) for effect in batch
        }
        if covariance is None:
            continue
        gradients = x.gradient(np.concatenate([effect.score_gradient for effect in batch]), 1)
        for effect, gradient in zip(batch, np.split(gradients, len(batch)), strict=True):
            gradient[:, effect.columns] = effect.affected_gradient
            model_covariance = covariance[labels.index(effect.label) if len(covariance) > 1 else 0]
            variance = float(gradient.ravel() @ model_covariance @ gradient.ravel())
            key = effect.label, effect.term
            marginal_effects[key] = _add_interval(
                effect.value, variance, coefficients[key], summary
            )
    return marginal_effects


def _add_interval(
    effect: float, variance: float, row: Coefficient, summary: InferenceSummary
) -> MarginalEffect:
    """Return `effect` with an interval that uses the (small-sample) critical value of `row`."""
    if not (inference := row.inference):
        return MarginalEffect(effect)
    std_error = math.sqrt(max(variance, 0))
    critical_value = (inference.high - inference.low) / 2 / inference.std_error
    half_width = std_error * (Z_95 if summary.covariance_type == PROFILE else critical_value)
    return MarginalEffect(effect, std_error, effect - half_width, effect + half_width)


def _iter_effects(
    fit_result: FitResult, labels: list[str], progress: Progress
) -> Iterator[_Effect]:
    """Yield each term's effect on each class in `labels`, re-encoding only the affected terms.

    A derived column whose inputs also enter the model is skipped: their effects include it.
    """
    model, inputs = fit_result.model, fit_result.problem.inputs
    scores = fit_result.objective.x.compute_scores(model.theta)
    for encoder in model.design.encoders:
        if not isinstance(encoder, CategoricalEncoder | NumericEncoder):
            continue
        if find_free_variables(model.schema, encoder.name) != [encoder.name]:
            continue
        intervention = Intervention(model, inputs, encoder.name)
        unaffected_scores = scores - intervention.compute_observed().contributions
        for contrast in _iter_contrasts(encoder, intervention):
            progress(f"marginal effects: {contrast.term}")
            yield from _iter_average_effects(
                fit_result, labels, contrast, unaffected_scores, intervention.columns
            )


def _iter_average_effects(
    fit_result: FitResult, labels: list[str], contrast: _Contrast, offsets: Floats, columns: Ints
) -> Iterator[_Effect]:
    """Yield the mean effect of `contrast` on each class. `offsets` are the other terms' scores."""
    model, before, after = fit_result.model, contrast.before, contrast.after
    is_included = contrast.is_included & before.is_defined & after.is_defined
    weights = fit_result.objective.apply_weights(is_included)
    weights /= (weights.sum() or 1) * contrast.distance
    p_before = model.loss.compute_raw_probabilities(offsets + before.contributions)
    p_after = model.loss.compute_raw_probabilities(offsets + after.contributions)
    for label in labels:
        index = model.modeled_classes.index(label)
        derivatives_before = _compute_probability_derivatives(p_before, index, model.loss) * weights
        derivatives_after = _compute_probability_derivatives(p_after, index, model.loss) * weights
        gradient = after.x.gradient(derivatives_after, 1) - before.x.gradient(derivatives_before, 1)
        value = float((p_after[index] - p_before[index]) @ weights)
        yield _Effect(
            label, contrast.term, value, derivatives_after - derivatives_before, columns, gradient
        )


def _compute_probability_derivatives(p: Floats, index: int, loss: Loss) -> Floats:
    """Return the derivatives of `p[index]` with respect to the scores, shape (scores, n)."""
    if loss.rows_per_model == 1:
        derivatives: Floats = (p[index] * (1 - p[index]))[None]
    else:
        derivatives = p[index] * (np.eye(len(p))[index, :, None] - p)
    return derivatives


def _iter_contrasts(
    encoder: CategoricalEncoder | NumericEncoder, intervention: Intervention
) -> Iterator[_Contrast]:
    """Yield level-vs-reference contrasts, 1 vs 0 for a binary feature, or a central difference."""
    if isinstance(encoder, CategoricalEncoder):
        reference = intervention.set_level(encoder.levels[encoder.reference])
        for index, (term, level) in enumerate(zip(encoder.terms, encoder.levels, strict=True)):
            if index != encoder.reference:
                yield _Contrast(term, reference, intervention.set_level(level))
        return
    values = intervention.observed_values
    if is_binary(values):
        yield _Contrast(encoder.name, intervention.set_number(0.0), intervention.set_number(1.0))
        return
    step = _SMOOTH_STEP * encoder.scale
    if intervention.is_discontinuous:
        step = _DISCONTINUOUS_STEP * encoder.scale
        if not (values % 1 > 0).any():  # With a half-integer, 2·step integer values cross.
            step = math.floor(step) + 0.5
    below, above = intervention.set_number(values - step), intervention.set_number(values + step)
    yield _Contrast(encoder.name, below, above, 2 * step, ~np.isnan(values))
