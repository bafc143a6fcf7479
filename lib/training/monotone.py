"""Monotonic constraints (--increasing, --decreasing): validation, and the linear model's fit."""

import shlex

import numpy as np

from ..gradient_descent import GRADIENT_TOLERANCE
from ..logistic import sigmoid
from ..options.training import Options
from ..schema.schema import Schema
from ..solvers.fit import Progress, SolverResult
from ..solvers.losses import Loss
from ..solvers.objective import Objective
from ..solvers.solve import solve_objective
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import find_name, fold_name, format_conjunction, quote_text, suggest_name
from .score_test import compute_score_statistic
lazy from .fit_result import FitResult
lazy from .problem import Problem

_MIN_CONTRADICTION_Z = 4.0
_MIN_SUPPORT_Z = 2.576  # For the unadjusted association.


def resolve_monotonic_constraints(options: Options, schema: Schema, loss: Loss) -> dict[str, int]:
    """Map each feature in `options.increasing` to 1, and each in `options.decreasing` to −1.

    `loss` must be binary. A feature that `schema` excludes has no effect, so it is skipped.
    """
    if loss.positive is None:
        raise DslrError("--increasing and --decreasing need two classes; leave them out")
    numeric_features = [name for name, levels in schema.features.items() if levels is None]
    constraints: dict[str, int] = {}
    for sign, names in ((1, options.increasing), (-1, options.decreasing)):
        for requested_name in names:
            _validate_no_derived_dependents(requested_name, schema)
            name = find_name(requested_name, numeric_features)
            if name is None and not find_name(requested_name, schema.excluded):
                raise DslrError(
                    f"{quote_text(requested_name)} is not a numeric feature, so it has no "
                    f"direction; {suggest_name(requested_name, numeric_features)}"
                )
            if name and constraints.setdefault(name, sign) != sign:
                raise DslrError(f"{quote_text(name)} cannot be both --increasing and --decreasing")
    return constraints


def _validate_no_derived_dependents(name: str, schema: Schema) -> None:
    for derived in schema.derived:
        if fold_name(name) in (fold_name(leaf.name) for leaf in derived.inputs):
            raise DslrError(
                f"{quote_text(name)} is an input of the derived {quote_text(derived.name)}, which "
                "could reverse its direction; give the derived column a direction instead"
            )


def solve_with_sign_constraints(
    objective: Objective, problem: Problem, progress: Progress
) -> SolverResult:
    """Minimize `objective` under the sign constraints of `problem`, by an active-set method.

    A weight with the wrong sign is fixed at 0, and released if the loss decreases in its feasible
    direction. Changing only the first violation per iteration cannot cycle (Murty, Opsearch 11,
    1974).
    """
    signs = np.zeros(problem.design.width)
    for encoder, span in problem.design:
        signs[span] = encoder.get_monotonic_sign(problem.monotonic_constraints)
    is_active = np.zeros(len(signs), dtype=bool)
    while True:
        restricted_objective = objective.fix_columns(np.flatnonzero(is_active))
        fit = solve_objective(restricted_objective, problem.optimizer, None, progress)
        feasible_descent = (
            -signs * objective.evaluate(fit.theta).gradient[0] - objective.penalty.l1 / objective.m
        )
        is_violated = np.where(
            is_active, feasible_descent > 100 * GRADIENT_TOLERANCE, signs * fit.theta[0] < 0
        )
        if not is_violated.any():
            return fit
        is_active[is_violated.argmax()] ^= True


def validate_constraints_against_data(fit_result: FitResult, diagnostics: Diagnostics) -> None:
    """Add to `diagnostics` the monotonic constraints that the residuals of `fit_result` reject.

    If the data support no other constraint and the positive class is the default, the user has
    probably assumed the other class, so an error is raised instead.
    """
    problem, model = fit_result.problem, fit_result.model
    assert problem.sample and model.positive
    inputs, metadata = problem.sample.inputs, problem.sample.metadata
    y = metadata.labels.is_in([model.positive]).astype(np.float64)
    residuals = y - sigmoid(model.predict(inputs, Diagnostics()).scores[0])
    contradicted, is_any_supported = [], False
    for name, sign in problem.monotonic_constraints.items():
        values = sign * inputs.numbers[name]
        if compute_score_statistic(values, residuals, metadata) < -_MIN_CONTRADICTION_Z:
            contradicted.append(quote_text(name))
        elif compute_score_statistic(values, y, metadata) > _MIN_SUPPORT_Z:
            is_any_supported = True
    if not contradicted:
        return

    message = (
        f"for the positive class {quote_text(model.positive)}, the data contradict the direction "
        f"given for {format_conjunction(contradicted)}"
    )
    if is_any_supported or problem.options.has_explicit_positive:
        diagnostics.add(f"{message}, so the constraint suppresses a real effect")
        return
    other_class = next(label for label in model.classes if label != model.positive)
    raise metadata.origin.create_error(
        f"{message}; pass --positive {shlex.quote(other_class)} if the directions refer to that "
        f"class, or --positive {shlex.quote(model.positive)} to enforce them as they are"
    )
