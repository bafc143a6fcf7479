"""Goodness-of-fit statistics, and joint tests of categorical features and interactions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..encoders.design import Design
from ..encoders.products import ProductEncoder
from ..solvers.cutpoints import optimize_cutpoints
from ..solvers.firth import FirthObjective
from ..solvers.objective import Objective
from ..solvers.unpenalized import fix_collinear_columns
from ..training.fit_result import FitResult
from ..utils.arrays import Floats, Ints
from ..utils.distributions import chi_squared_sf, f_sf
from .covariance import (
    SANDWICH_TYPES,
    compute_covariances,
    compute_information,
    is_weighted,
    select_covariance_type,
)
from .small_sample import SmallSampleCorrection


@dataclass(frozen=True)
class JointTest:
    """A test that several contrasts are all 0. `statistic` is None if it is not estimable."""

    feature: str
    statistic: float | None
    degrees_of_freedom: int
    p_value: float | None


@dataclass(frozen=True)
class FitStatistics:
    """Goodness of fit of one model. `label` is the class of a one-vs-all model, otherwise None."""

    label: str | None
    log_likelihood: float
    deviance: float
    aic: float | None
    mcfadden_r2: float
    tests: list[JointTest]


def compute_fit_statistics(
    fit_result: FitResult,
    covariances: Floats | None,
    corrections: Mapping[str, SmallSampleCorrection | None],
) -> list[FitStatistics]:
    """Return the statistics of each model in `fit_result`.

    Joint tests require `covariances`, shape (models, parameters, parameters). `corrections` maps
    each term to its most conservative small-sample correction, or to None if it is not estimable.
    """
    objective, model = fit_result.objective, fit_result.model
    # Sample weights are relative, so their scale must not change the sample size.
    observation_count = fit_result.metadata.observation_count
    log_likelihoods = (
        -observation_count * Objective.compute_data_terms(objective, fit_result.fit.theta)[0]
    )
    null_log_likelihoods = observation_count * _compute_null_log_likelihoods(fit_result)
    parameter_counts = _count_effective_parameters(fit_result, len(log_likelihoods))
    tests = []
    if covariances is not None:
        weight_count = fit_result.fit.theta.size // len(covariances)
        weight_covariances = covariances[:, :weight_count, :weight_count]
        tests = [
            _compute_joint_tests(fit_result, group, weight_covariances, corrections)
            for group in _list_term_groups(model.design)
        ]
    labels = model.modeled_classes if len(log_likelihoods) > 1 else [None]
    return [
        FitStatistics(
            label=label,
            log_likelihood=log_likelihood,
            deviance=-2 * log_likelihood,
            aic=None
            if parameter_counts is None
            else 2 * parameter_counts[index] - 2 * log_likelihood,
            mcfadden_r2=1 - log_likelihood / float(null_log_likelihoods[index]),
            tests=[group_tests[index] for group_tests in tests],
        )
        for index, (label, log_likelihood) in enumerate(
            zip(labels, log_likelihoods.tolist(), strict=True)
        )
    ]


class _TermGroup(NamedTuple):
    """Terms that are tested jointly, and their columns in the design matrix."""

    name: str
    terms: Sequence[str]
    span: slice


def _list_term_groups(design: Design) -> list[_TermGroup]:
    """Return the categorical features and the interactions of `design`.

    A feature that is part of an interaction is omitted, since it has no single effect to test.
    """
    interactions: dict[str, _TermGroup] = {}
    interacting_features: set[str] = set()
    for encoder, span in design.select_encoders(ProductEncoder):
        name = encoder.group_name
        previous = interactions.get(name, _TermGroup(name, [], span))
        columns = slice(previous.span.start, span.stop)
        interactions[name] = _TermGroup(name, [*previous.terms, encoder.name], columns)
        interacting_features.update(encoder.input_levels)
    categorical_groups = [
        _TermGroup(encoder.name, encoder.terms, span)
        for encoder, span in design
        if encoder.entries_per_row
    ]
    return [
        *(group for group in categorical_groups if group.name not in interacting_features),
        *interactions.values(),
    ]


def _compute_null_log_likelihoods(fit_result: FitResult) -> Floats:
    """Return the mean log-likelihood of each intercept-only model, shape (models,)."""
    objective = fit_result.objective
    class_totals = fit_result.metadata.labels.sum_by_level(objective.sample_weights)
    loss = objective.loss.build_null_loss(class_totals)
    class_targets = loss.encode_targets(np.arange(len(class_totals)))
    scores = np.tile(loss.compute_null_scores(class_totals), len(class_totals))
    log_likelihoods: Floats = (
        -loss.compute_losses(scores, class_targets) @ class_totals / class_totals.sum()
    )
    return log_likelihoods


def _count_effective_parameters(fit_result: FitResult, model_count: int) -> list[float] | None:
    """Return each model's parameter count for the AIC, or None if `fit_result` is penalized.

    With unequal weights each parameter can fit more noise, so it counts as its design effect. Their
    sum is the trace of V·H (Lumley and Scott, J. Survey Statistics and Methodology 3, 2015).
    """
    objective = fit_result.objective
    if fit_result.is_penalized:
        return None
    if not is_weighted(fit_result):
        return [_count_free_parameters(objective)] * model_count
    covariances = compute_covariances(fit_result, select_covariance_type(fit_result))
    traces = (covariances * compute_information(fit_result)).sum(axis=(1, 2))
    return list((traces * fit_result.metadata.observation_count).tolist())


def _count_free_parameters(objective: Objective) -> int:
    """Return the number of free parameters per model in `objective`."""
    return objective.loss.count_parameters(int((~objective.penalty.fixed).sum()))


def _compute_joint_tests(
    fit_result: FitResult,
    group: _TermGroup,
    covariances: Floats,
    corrections: Mapping[str, SmallSampleCorrection | None],
) -> list[JointTest]:
    """Test `group` in each model: Wald with a sandwich covariance, otherwise likelihood ratio."""
    objective, theta = fit_result.objective, fit_result.fit.theta
    restricted = objective.fix_columns(group.span)
    columns = np.flatnonzero(restricted.penalty.fixed & ~objective.penalty.fixed)
    degrees_of_freedom = _count_free_parameters(objective) - _count_free_parameters(restricted)
    if not len(columns):
        statistics = np.zeros(len(covariances))
    elif select_covariance_type(fit_result) in SANDWICH_TYPES:
        group_corrections = [corrections[term] for term in group.terms if term in corrections]
        wald_statistics = _compute_wald_statistics(theta, covariances, columns).tolist()
        return [
            compute_hotelling_test(group.name, statistic, degrees_of_freedom, group_corrections)
            for statistic in wald_statistics
        ]
    else:
        statistics, degrees_of_freedom = _compute_likelihood_ratios(fit_result, group.span, columns)
    return [
        JointTest(
            group.name,
            max(statistic, 0.0),
            degrees_of_freedom,
            chi_squared_sf(statistic, degrees_of_freedom),
        )
        for statistic in statistics.tolist()
    ]


def _compute_likelihood_ratios(
    fit_result: FitResult, span: slice, columns: Ints
) -> tuple[Floats, int]:
    """Return each model's likelihood-ratio statistic for `span`, and the degrees of freedom.

    `columns` are the free columns within `span`.
    """
    objective, theta = fit_result.objective, fit_result.fit.theta
    restricted = objective.fix_columns(span)
    initial_theta = theta.copy()
    initial_theta[:, span] = 0
    if isinstance(objective, FirthObjective):
        loss = objective.minimize_constrained(
            initial_theta, constraints=np.eye(theta.shape[1])[columns]
        ).loss
    else:
        # A column that was collinear with `span` may be identifiable in the restricted model.
        if fit_result.collinear_columns:
            full_objective = fit_result.problem.build_objective(fit_result.hyperparameters)
            restricted = fix_collinear_columns(full_objective.fix_columns(span))[0]
        restricted, restricted_theta = optimize_cutpoints(
            restricted, initial_theta * ~restricted.penalty.fixed
        )
        loss = restricted.evaluate(restricted_theta).loss
    loss_increase = loss - objective.evaluate(theta).loss
    degrees_of_freedom = _count_free_parameters(objective) - _count_free_parameters(restricted)
    return 2 * objective.m * loss_increase, degrees_of_freedom


def _compute_wald_statistics(theta: Floats, covariances: Floats, columns: Ints) -> Floats:
    """Return bᵀ·V⁻¹·b for each model, where b holds the weights of `columns` in `theta`.

    In a softmax fit, b holds each class's difference from the first class.
    """
    k, d = theta.shape
    contrasts = np.eye(d)[columns]
    if len(covariances) < k:
        contrasts = np.kron(np.eye(k)[1:] - np.eye(k)[0], contrasts)
    estimates = theta.reshape(len(covariances), -1) @ contrasts.T
    precisions = np.linalg.pinv(contrasts @ covariances @ contrasts.T, hermitian=True)
    statistics: Floats = np.einsum("ma,mab,mb->m", estimates, precisions, estimates)
    return statistics


def compute_hotelling_test(
    name: str,
    wald_statistic: float,
    constraint_count: int,
    corrections: list[SmallSampleCorrection | None],
) -> JointTest:
    """Return Hotelling's T² test for `wald_statistic` W, with q = `constraint_count`.

    W·(n − q + 1)/(n·q) follows F(q, n − q + 1), where n is the minimum degrees of freedom in
    `corrections`; W is first divided by the square of their largest multiplier. The test is not
    estimable if a correction is None or n < q.
    """
    valid_corrections = [correction for correction in corrections if correction]
    covariance_df = min(
        (correction.degrees_of_freedom for correction in valid_corrections), default=math.inf
    )
    if len(valid_corrections) < len(corrections) or covariance_df < constraint_count:
        return JointTest(name, None, constraint_count, None)
    multiplier = max(
        (correction.std_error_multiplier for correction in valid_corrections), default=1.0
    )
    df_ratio = 1 - (constraint_count - 1) / covariance_df
    f_statistic = wald_statistic / multiplier**2 * df_ratio / constraint_count
    p_value = f_sf(f_statistic, constraint_count, covariance_df - constraint_count + 1)
    return JointTest(name, max(wald_statistic, 0.0), constraint_count, p_value)
