"""Ordinal (proportional odds) fit: estimate the cutpoints, then fit with them held fixed."""

from collections.abc import Callable
from dataclasses import replace

from ..options.training import Hyperparameters
from ..solvers.cutpoints import are_cutpoints_diverging, optimize_cutpoints, update_cutpoints
from ..solvers.losses import Loss
from ..solvers.objective import Objective
from ..solvers.ordinal import Ordinal
from ..solvers.unpenalized import fix_collinear_columns
from ..utils.errors import SeparationError
from .fit_result import FitResult
from .problem import Problem

_MAX_GAM_CUTPOINT_UPDATES, _CUTPOINT_TOLERANCE = 4, 0.02


def fit_ordinal(
    problem: Problem, hyperparameters: Hyperparameters, fit: Callable[[Problem], FitResult]
) -> FitResult:
    """Estimate the cutpoints of `problem` under `hyperparameters`, and call `fit` with them.

    Raise SeparationError if an unpenalized fit has no finite optimum.
    """
    if problem.options.flexible:
        return _fit_alternating(problem, fit)
    is_penalized = bool(hyperparameters.l2 or problem.options.l1)
    loss = estimate_cutpoints(
        problem.build_objective(hyperparameters), is_penalized, problem.metadata.origin.name
    )
    return fit(replace(problem, fitted_loss=loss))


def estimate_cutpoints(objective: Objective, is_penalized: bool, source_name: str) -> Loss:
    """Return the loss of `objective` at its optimal cutpoints.

    Unless `is_penalized`, separable classes raise a SeparationError that names `source_name`.
    """
    if not is_penalized:
        objective, _ = fix_collinear_columns(objective)
    objective, theta = optimize_cutpoints(objective)
    if not is_penalized and are_cutpoints_diverging(objective, theta):
        raise SeparationError(
            f"{source_name}: the ordered classes are separable (complete or "
            "quasi-complete separation), so no finite estimate exists; use --l2 1, a penalty"
        )
    return objective.loss


def _fit_alternating(problem: Problem, fit: Callable[[Problem], FitResult]) -> FitResult:
    """Alternate `fit` and cutpoint updates. Each GAM fit is costly, so the tolerance is loose."""
    fit_result = fit(problem)
    for _ in range(_MAX_GAM_CUTPOINT_UPDATES):
        previous_loss = fit_result.model.loss
        assert isinstance(previous_loss, Ordinal)
        update = update_cutpoints(fit_result.objective, fit_result.fit.theta)
        if update.measure_change(previous_loss) < _CUTPOINT_TOLERANCE:
            break
        fit_result = fit(replace(problem, fitted_loss=update.loss))
    return fit_result
