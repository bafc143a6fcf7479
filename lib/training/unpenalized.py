"""Unpenalized maximum likelihood and Firth's method, with collinearity and separation checks."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..encoders.design import Design
from ..logistic import encode_one_vs_all
from ..solvers import firth
from ..solvers.fit import OptimizerConfig, Progress, SolverResult, create_convergence_error
from ..solvers.objective import Objective
from ..solvers.solve import minimize_objective, solve_objective
from ..solvers.unpenalized import fix_collinear_columns, verify_optimum
from ..table.categorical import MISSING_LEVEL
from ..utils.arrays import Bools, Floats
from ..utils.errors import DslrError, SeparationError
from ..utils.text import format_list, quote_text
from .dataset import SampleMetadata
from .problem import Problem

_SEPARATION_CHECK_OPTIMIZER = OptimizerConfig("lbfgs", iterations=300)


class UnpenalizedFit(NamedTuple):
    """A solver result with its objective, collinear design columns and separation warning."""

    objective: Objective
    fit: SolverResult
    collinear_columns: list[int]
    separation_warning: str | None


def maximize_likelihood(
    problem: Problem, objective: Objective, progress: Progress
) -> UnpenalizedFit:
    """Minimize the unpenalized `objective` with the optimizer of `problem`, or by Firth's method.

    Separable classes raise SeparationError if the optimizer runs to convergence, and give a warning
    if it runs a fixed number of steps. Steps are reported to `progress`.
    """
    optimizer, metadata = problem.optimizer, problem.metadata
    full_rank_objective, is_collinear = fix_collinear_columns(objective)
    collinear_columns = np.flatnonzero(is_collinear).tolist()
    if problem.options.firth:
        return UnpenalizedFit(*_fit_firth(full_rank_objective, metadata), collinear_columns, None)
    uses_curvature = optimizer.name in ("lbfgs", "newton")
    fit = minimize_objective(
        full_rank_objective,
        optimizer if uses_curvature else _SEPARATION_CHECK_OPTIMIZER,
        None,
        progress,
    )
    verification = verify_optimum(full_rank_objective, fit.theta)
    is_unbounded = verification.is_unbounded
    warning = (
        None
        if is_unbounded is None
        else _describe_separation(full_rank_objective, problem, is_unbounded)
    )
    if not optimizer.is_automatic:  # Fixed-step descent updates the collinear columns too.
        return UnpenalizedFit(
            full_rank_objective,
            solve_objective(objective, optimizer, None, progress),
            collinear_columns,
            warning,
        )
    if warning:
        raise SeparationError(f"{metadata.origin.name}: {warning}")
    if not uses_curvature:
        fit = minimize_objective(full_rank_objective, optimizer, None, progress)
    if not fit.converged:
        raise create_convergence_error(fit, optimizer)
    if verification.theta is not None:
        outcome = f"{fit.outcome}, then finished by Newton's method"
        fit = replace(fit, theta=verification.theta, outcome=outcome)
    return UnpenalizedFit(full_rank_objective, fit, collinear_columns, None)


def _fit_firth(objective: Objective, metadata: SampleMetadata) -> tuple[Objective, SolverResult]:
    if (term_count := int((~objective.penalty.fixed).sum())) > firth.MAX_TERMS:
        raise DslrError(
            f"the model has {term_count:,} terms, and for --firth the limit is {firth.MAX_TERMS}; "
            "replace --firth with --l2 1, or use fewer --features"
        )
    firth_objective = firth.FirthObjective.from_objective(objective)
    fit = firth_objective.fit()
    if not fit.converged:
        raise metadata.origin.create_error("--firth did not converge; replace it with --l2 1")
    return firth_objective, fit


def _describe_separation(objective: Objective, problem: Problem, is_unbounded: Bools) -> str:
    """Return the cause of the separation, and the options that give a finite fit."""
    causes = _find_single_feature_causes(objective, problem.design, problem.metadata, is_unbounded)
    if not causes:
        names = [
            quote_text(term.name) for term, span in problem.design if is_unbounded[:, span].any()
        ]
        causes = [f"{format_list(names, 6)} together predict some rows without error"]
    remedies = ["--l2 1, a penalty"]
    if all(MISSING_LEVEL in cause for cause in causes):
        remedies.append("--missing drop, which leaves out the incomplete rows")
    is_within_firth_limit = (~objective.penalty.fixed).sum() <= firth.MAX_TERMS
    if (
        objective.loss.positive is not None
        and is_within_firth_limit
        and problem.options.allows_firth
    ):
        remedies.insert(0, "--firth, which keeps intervals and tests")
    return (
        "the classes are separable (complete or quasi-complete separation), so no finite estimate "
        f"exists: {format_list(causes, 3)}; use {', or '.join(remedies)}"
    )


def _find_single_feature_causes(
    objective: Objective, design: Design, metadata: SampleMetadata, is_unbounded: Bools
) -> list[str]:
    """Describe each level that lacks a class, and each numeric bound that excludes a class."""
    x, classes = objective.x, metadata.labels.levels
    class_weights = objective.apply_weights(encode_one_vs_all(metadata.labels.codes, len(classes)))
    weighted_counts = x.gradient(class_weights, 1)
    causes = []
    for encoder, span in design:
        for spec in encoder.list_coefficient_specs() if is_unbounded[:, span].any() else ():
            column = span.start + spec.column
            if spec.level is not None:
                condition = f"{encoder.name}={quote_text(spec.level or MISSING_LEVEL)}"
                absent_classes = np.flatnonzero(weighted_counts[:, column] == 0)[:1].tolist()
                causes += [
                    f"class {quote_text(classes[k])} has no row with {condition}"
                    for k in absent_classes
                ]
                continue
            raw_values = (x.dense[:, column] - encoder.get_reference_row()[0]) * spec.unit
            for name, is_in_class in zip(classes, class_weights > 0, strict=True):
                if bound := _describe_separating_bound(
                    raw_values[is_in_class], raw_values[~is_in_class & class_weights.any(axis=0)]
                ):
                    condition = f"{quote_text(encoder.name)} {bound}"
                    causes.append(f"class {quote_text(name)} has no row with {condition}")
                    break
    return causes


def _describe_separating_bound(class_values: Floats, other_values: Floats) -> str | None:
    """Return "above x" or "below x" if x separates `other_values` from `class_values`, or None."""
    if class_values.max() <= other_values.min() and class_values.max() < other_values.max():
        return f"above {class_values.max().round(9) + 0:g}"
    if class_values.min() >= other_values.max() and class_values.min() > other_values.min():
        return f"below {class_values.min().round(9) + 0:g}"
    return None
