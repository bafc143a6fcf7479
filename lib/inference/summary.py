"""Standard errors, confidence intervals and tests for a linear model's coefficients (--summary)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..model.counterfactuals import find_free_variables
from ..solvers.firth import FirthObjective, ProfileLikelihood
from ..solvers.fit import Progress, ignore_progress
from ..training.fit_result import FitResult
from ..utils.arrays import Floats
from ..utils.diagnostics import format_column_counts
from ..utils.distributions import Z_95, chi_squared_sf, compute_t_critical_value, compute_t_p_value
from .brant import compute_brant_test
from .coefficients import (
    INTERCEPT,
    Coefficient,
    CoefficientInference,
    LinearContrast,
    compute_cutpoints,
    get_class_contrasts,
    get_reference_class,
    list_terms,
)
from .conditional_effects import list_conditional_terms
from .covariance import (
    CLUSTERED,
    MODEL_BASED,
    PROFILE,
    SANDWICH_TYPES,
    compute_covariances,
    select_covariance_type,
)
from .fit_statistics import FitStatistics, JointTest, compute_fit_statistics
from .small_sample import SmallSampleCorrection, compute_corrections, get_default_correction


@dataclass(frozen=True)
class InferenceSummary:
    """The coefficient table of each reported class, with fit statistics and inference metadata."""

    classes: dict[str, list[Coefficient]]
    reference_class: str | None
    is_penalized: bool
    covariance_type: str | None  # None if there are no standard errors.
    no_inference_reason: str | None
    collinear: list[str]
    cluster_count: int | None  # None unless the rows are clustered.
    corrected_terms: list[str]  # Terms whose intervals have a small-sample correction.
    non_estimable_terms: list[str]  # Terms with too few clusters for a standard error.
    fit_statistics: list[FitStatistics]
    conditional_effects: dict[str, list[Coefficient]]  # Of interactions, by class.
    is_ordinal: bool
    proportional_odds: JointTest | None
    linked_features: list[str]  # Derived from a column that also enters the model in another term.

    @property
    def test_name(self) -> str:
        """The joint tests' method. Likelihood ratios require independent rows of equal weight."""
        test_names = {MODEL_BASED: "likelihood-ratio", PROFILE: "penalised likelihood-ratio"}
        return test_names.get(self.covariance_type or "", "Wald")


def summarize_fit(
    fit_result: FitResult, progress: Progress = ignore_progress, with_tests: bool = True
) -> InferenceSummary:
    """Return the coefficients of `fit_result`, with standard errors and intervals where valid.

    `with_tests` adds the fit statistics, the joint tests and Brant's test. `progress` receives a
    message for each term.
    """
    model, covariance_type = fit_result.model, select_covariance_type(fit_result)
    no_inference_reason = _find_no_inference_reason(fit_result, covariance_type)
    covariances = None if no_inference_reason else compute_covariances(fit_result, covariance_type)
    model_terms = list_terms(model)
    all_terms = [*model_terms, *list_conditional_terms(fit_result, model_terms)]
    is_ordinal = model.loss.is_ordinal
    collinear = [
        term.name for term in all_terms if _is_collinear(term, fit_result.collinear_columns)
    ]
    estimable_terms = [
        term
        for term in all_terms
        if not (no_inference_reason or term.is_reference or term.name in collinear)
    ]
    default_correction = get_default_correction(fit_result, covariance_type)
    corrections: dict[str, SmallSampleCorrection | None] = {}  # Most conservative over the classes.
    classes, conditional_effects = {}, {}
    for index, (label, contrast) in enumerate(get_class_contrasts(model).items()):
        rows = _compute_class_coefficients(fit_result, all_terms, label, contrast)
        covariance = (
            None if covariances is None else _compute_class_covariance(covariances, contrast, index)
        )
        for term, correction in _compute_term_corrections(
            fit_result, covariance_type, label, estimable_terms
        ):
            progress(f"intervals: {term.name}")
            corrections[term.name] = _merge_corrections(
                correction, corrections.get(term.name, default_correction)
            )
            if correction and covariance is not None:
                inference = _compute_inference(
                    fit_result, term, rows[term.name], covariance, correction
                )
                rows[term.name] = replace(rows[term.name], inference=inference)
        classes[label] = [rows.pop(term.name) for term in model_terms]
        conditional_effects[label] = list(rows.values())
        if is_ordinal:
            intercept, *slopes = classes[label]
            cutpoints = compute_cutpoints(model, intercept)
            if covariance is not None and (correction := corrections.get(INTERCEPT)):
                cutpoints = _add_cutpoint_inference(
                    cutpoints, model_terms[0], covariance, correction
                )
            classes[label] = [*slopes, *cutpoints]
    has_brant_test = is_ordinal and with_tests and not no_inference_reason
    return InferenceSummary(
        classes=classes,
        reference_class=get_reference_class(model),
        is_penalized=fit_result.is_penalized,
        covariance_type=None if no_inference_reason else covariance_type,
        no_inference_reason=no_inference_reason,
        collinear=collinear,
        cluster_count=int(default_correction.degrees_of_freedom) + 1
        if covariance_type == CLUSTERED
        else None,
        corrected_terms=[
            name
            for name, correction in corrections.items()
            if correction and correction != default_correction
        ],
        non_estimable_terms=[
            name for name, correction in corrections.items() if correction is None
        ],
        fit_statistics=compute_fit_statistics(fit_result, covariances, corrections)
        if with_tests
        else [],
        conditional_effects=conditional_effects,
        is_ordinal=is_ordinal,
        proportional_odds=compute_brant_test(fit_result) if has_brant_test else None,
        linked_features=[
            column.name
            for column in model.schema.derived
            if column.name in model.schema.features
            and find_free_variables(model.schema, column.name) != [column.name]
        ],
    )


def _is_collinear(term: LinearContrast, collinear_columns: Sequence[int]) -> bool:
    term_columns = term.columns if term.spec else [0]
    return not term.is_reference and any(column in collinear_columns for column in term_columns)


def _compute_class_coefficients(
    fit_result: FitResult, terms: Sequence[LinearContrast], label: str, contrast: Floats
) -> dict[str, Coefficient]:
    """Return the coefficients of class `label` by term, with each level's row and event counts."""
    model, metadata = fit_result.model, fit_result.metadata
    is_event = metadata.labels.is_in([label])
    counts = np.ones(len(metadata)) if metadata.counts is None else metadata.counts
    row_counts, event_counts = fit_result.objective.x.gradient(
        np.array([counts, counts * is_event]), 1
    )
    weights = contrast @ model.theta
    rows = {}
    for term in terms:
        row = term.compute_coefficient(weights)
        if term.spec and term.spec.level is not None:
            column = term.columns[0]
            event_count = None if model.loss.is_ordinal else int(event_counts[column])
            row = replace(row, row_count=int(row_counts[column]), event_count=event_count)
        rows[term.name] = row
    return rows


def _compute_term_corrections(
    fit_result: FitResult, covariance_type: str, label: str, terms: Sequence[LinearContrast]
) -> list[tuple[LinearContrast, SmallSampleCorrection | None]]:
    """Pair each of `terms` with its small-sample correction for class `label`."""
    if covariance_type not in SANDWICH_TYPES or not terms:
        return [(term, SmallSampleCorrection()) for term in terms]
    contrasts = np.array([term.to_dense(fit_result.model.design.width) for term in terms]).T
    score_index = (
        fit_result.model.modeled_classes.index(label) if len(fit_result.fit.theta) > 1 else 0
    )
    corrections = compute_corrections(fit_result, covariance_type, score_index, contrasts)
    return list(zip(terms, corrections, strict=True))


def _merge_corrections(
    first: SmallSampleCorrection | None, second: SmallSampleCorrection | None
) -> SmallSampleCorrection | None:
    """Return a correction at least as conservative as both, or None if either is None."""
    if first is None or second is None:
        return None
    return SmallSampleCorrection(
        min(first.degrees_of_freedom, second.degrees_of_freedom),
        max(first.std_error_multiplier, second.std_error_multiplier),
    )


def _find_no_inference_reason(fit_result: FitResult, covariance_type: str) -> str | None:
    """Return why standard errors are invalid for `fit_result`, or None if they are valid."""
    problem = fit_result.problem
    if fit_result.is_penalized:
        reason = "regularization biases the coefficients"
        # These fits require a penalty, so removing it is not an option.
        if problem.options.is_symmetric or problem.monotonic_constraints:
            return reason
        return (
            f"{reason}; in place of any other penalty option use --l2 0, or --firth if the classes "
            "are separable"
        )
    if fit_result.separation_warning:
        return (
            "complete or quasi-complete separation, so no finite estimate exists; for two classes, "
            "replace the optimizer's options with --firth"
        )
    if not fit_result.fit.converged:
        return "the optimizer did not converge; leave out --optimizer and --learning-rate"
    if problem.imputed_counts and problem.options.missing is None:
        return (
            f"missing values in {format_column_counts(problem.imputed_counts)} were imputed with "
            "the mean, and would count as observed; choose --missing drop, indicator or mean"
        )
    if problem.options.firth and covariance_type == CLUSTERED:
        return "Firth's intervals require independent rows, but the rows are clustered"
    if (groups := problem.metadata.groups) is not None and not np.ptp(groups):
        return "all rows are in one cluster; choose another --group"
    return None


def _compute_class_covariance(covariances: Floats, contrast: Floats, model_index: int) -> Floats:
    """Return the covariance of one class's parameters.

    In a softmax fit they are a `contrast` of theta's rows; otherwise, those of model `model_index`.
    """
    if len(covariances) == len(contrast):
        return np.asarray(covariances[model_index])
    k = len(contrast)
    d = covariances.shape[1] // k
    blocks = covariances.reshape(k, d, k, d)
    covariance = np.zeros((d, d))
    for first, second in product(np.flatnonzero(contrast), repeat=2):
        covariance += contrast[first] * contrast[second] * blocks[first, :, second]
    return covariance


def _compute_inference(
    fit_result: FitResult,
    term: LinearContrast,
    row: Coefficient,
    covariance: Floats,
    correction: SmallSampleCorrection,
) -> CoefficientInference:
    """Return Wald inference for `term`, or profile-likelihood inference for a Firth fit."""
    variance = term.factors @ covariance[np.ix_(term.columns, term.columns)] @ term.factors
    std_error = math.sqrt(max(float(variance), 1e-300)) / term.unit
    estimate, objective = row.coefficient, fit_result.objective
    if not isinstance(objective, FirthObjective):
        return _compute_wald_inference(estimate, std_error, correction)
    contrast = term.to_dense(len(covariance)) * ~objective.penalty.fixed
    profile = ProfileLikelihood(
        objective, objective.evaluate(fit_result.fit.theta), contrast, covariance
    )
    statistic = max(profile.compute_statistic(0), 0)
    low, high = (profile.find_confidence_limit(z) / term.unit for z in (-Z_95, Z_95))
    signed_root = math.copysign(math.sqrt(statistic), estimate)
    return CoefficientInference(
        std_error, z=signed_root, p_value=chi_squared_sf(statistic, 1), low=low, high=high
    )


def _compute_wald_inference(
    estimate: float, std_error: float, correction: SmallSampleCorrection
) -> CoefficientInference:
    half_width = (
        compute_t_critical_value(correction.degrees_of_freedom)
        * correction.std_error_multiplier
        * std_error
    )
    p_value = compute_t_p_value(
        estimate / std_error / correction.std_error_multiplier, correction.degrees_of_freedom
    )
    return CoefficientInference(
        std_error,
        z=estimate / std_error,
        p_value=p_value,
        low=estimate - half_width,
        high=estimate + half_width,
    )


def _add_cutpoint_inference(
    cutpoints: Sequence[Coefficient],
    intercept: LinearContrast,
    covariance: Floats,
    correction: SmallSampleCorrection,
) -> list[Coefficient]:
    """Return `cutpoints` with Wald inference. Each is a fitted cutpoint minus `intercept`.

    The last rows of `covariance` belong to the cutpoints, except the first, which is fixed.
    """
    rows = []
    for index, cutpoint in enumerate(cutpoints):
        factors = -intercept.to_dense(len(covariance))
        if index:
            factors[index - len(cutpoints)] = 1
        std_error = math.sqrt(max(float(factors @ covariance @ factors), 1e-300))
        rows.append(
            replace(
                cutpoint,
                inference=_compute_wald_inference(cutpoint.coefficient, std_error, correction),
            )
        )
    return rows
