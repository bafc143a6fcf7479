"""Optimizer dispatch, warm starts and convergence checks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from .. import gradient_descent
from ..gradient_descent import GRADIENT_TOLERANCE, LOSS_TOLERANCE, MAX_ITERATIONS, Iterate
from ..stats import mean
from ..utils.arrays import Floats, sample_indices
from ..utils.text import pluralize
from .fit import (
    OptimizerConfig,
    Progress,
    SolverResult,
    create_convergence_error,
    finish_fixed_step_fit,
    ignore_progress,
)
from .lbfgs import descend_lbfgs
from .losses import Binary
from .newton import descend_newton
from .objective import Objective
from .proximal import (
    descend_proximal_fixed_rate,
    descend_proximal_gradient,
    descend_proximal_newton,
)
from .stochastic import iter_epochs

_MAX_STALLED_ITERATIONS = 1000
_MIN_WARM_START_ROWS, _WARM_START_PROPORTION, _WARM_START_ITERATIONS = 100_000, 1 / 16, 200


class _Method(NamedTuple):
    title: str
    descend: Callable[[Objective, Iterate], Iterator[Iterate]]
    has_scalar_rate: bool = False  # If so, each model is fitted separately, with its own rate.


def _descend_batch(objective: Objective, current: Iterate) -> Iterator[Iterate]:
    return gradient_descent.descend_batch(objective.evaluate, current)


_METHODS = {
    "batch": _Method("batch gradient descent", _descend_batch, has_scalar_rate=True),
    "lbfgs": _Method("preconditioned L-BFGS", descend_lbfgs),
    "newton": _Method("Newton's method", descend_newton),
    "proximal-gradient": _Method(
        "proximal gradient descent", descend_proximal_gradient, has_scalar_rate=True
    ),
    "proximal-newton": _Method("proximal quasi-Newton method", descend_proximal_newton),
}


def solve_objective(
    objective: Objective,
    optimizer: OptimizerConfig,
    start: Floats | None = None,
    progress: Progress = ignore_progress,
) -> SolverResult:
    """Minimize `objective` with `optimizer`, and raise FailedFitError if the fit fails.

    Only automatic optimizers use the initial weights `start`, since their result does not depend on
    it. `progress` receives a message after each step.
    """
    if not optimizer.is_automatic:
        return _run_fixed_steps(objective, optimizer, progress)
    fit = minimize_objective(objective, optimizer, start, progress)
    if not fit.converged:
        raise create_convergence_error(fit, optimizer)
    return fit


def minimize_objective(
    objective: Objective,
    optimizer: OptimizerConfig,
    start: Floats | None = None,
    progress: Progress = ignore_progress,
) -> SolverResult:
    """Minimize `objective` with an automatic `optimizer`, without raising on non-convergence.

    `start` defaults to zero, or to a warm start on a large dataset. Check `converged` on the
    result.
    """
    method = _METHODS[optimizer.name]
    if start is None:
        start = _compute_warm_start(objective, optimizer)
    subproblems = [(objective, start)]
    if method.has_scalar_rate and objective.loss.model_count > 1:
        subproblems = [
            (replace(objective, y=y[None], loss=Binary(1)), theta[None])
            for y, theta in zip(objective.y, start, strict=True)
        ]
    runs = []
    for subproblem, theta in subproblems:
        current = subproblem.evaluate(theta)
        iterates = islice(
            method.descend(subproblem, current), optimizer.iterations or MAX_ITERATIONS
        )
        runs.append(
            _run_iterations(
                subproblem,
                current,
                _iter_until_stalled(subproblem, iterates),
                method.title,
                progress,
            )
        )
    fit = SolverResult(
        theta=np.concatenate([run.theta for run in runs]),
        losses=[loss_history for run in runs for loss_history in run.losses],
        converged=all(run.converged for run in runs),
        method=method.title,
        starts_at_zero=not start.any(),
    )
    return replace(fit, outcome=f"converged after {pluralize(fit.iterations, 'iteration')}")


def _run_iterations(
    objective: Objective,
    current: Iterate,
    iterates: Iterator[Iterate],
    method: str,
    progress: Progress,
) -> SolverResult:
    """Consume `iterates`, recording each loss and reporting it to `progress`."""
    losses = [current.loss]
    for step, current in enumerate(iterates, start=1):
        losses.append(current.loss)
        progress(f"training: step {step:,}, loss {mean(current.loss):.6f}")
    return SolverResult(
        theta=current.theta,
        losses=list(np.array(losses).T),
        converged=objective.compute_gradient_norm(current) <= GRADIENT_TOLERANCE,
        method=method,
    )


def _iter_until_stalled(objective: Objective, iterates: Iterator[Iterate]) -> Iterator[Iterate]:
    """Yield `iterates` until neither the loss nor the gradient norm is decreasing.

    The limit is _MAX_STALLED_ITERATIONS consecutive iterations without a new minimum of either.
    """
    min_loss = min_gradient_norm = np.inf
    stalled_iterations = 0
    for iterate in iterates:
        yield iterate
        stalled_iterations += 1
        if iterate.loss.sum() < min_loss - LOSS_TOLERANCE:
            min_loss, min_gradient_norm = iterate.loss.sum(), np.inf
            stalled_iterations = 0
        elif (gradient_norm := objective.compute_gradient_norm(iterate)) < min_gradient_norm:
            min_gradient_norm = gradient_norm
            stalled_iterations = 0
        if stalled_iterations >= _MAX_STALLED_ITERATIONS:
            return


def _run_fixed_steps(
    objective: Objective, optimizer: OptimizerConfig, progress: Progress
) -> SolverResult:
    """Run stochastic descent, or batch descent at a fixed rate, from zero."""
    config = optimizer.get_descent_config(len(objective.x))
    start = objective.evaluate(objective.create_zero_weights())
    if optimizer.is_stochastic:
        iterates = iter_epochs(objective, config)
    else:
        assert config.learning_rate
        if objective.penalty.l1.any():
            iterates = descend_proximal_fixed_rate(objective, start, config.learning_rate)
        else:
            iterates = gradient_descent.descend_fixed_rate(
                objective.evaluate, start, config.learning_rate
            )
    title = _METHODS.get(optimizer.name, _METHODS["batch"]).title
    fit = _run_iterations(objective, start, islice(iterates, config.step_count), title, progress)
    return finish_fixed_step_fit(fit, config)


def _compute_warm_start(objective: Objective, optimizer: OptimizerConfig) -> Floats:
    """Return the initial weights: a row sample's optimum on a large dataset, otherwise zero."""
    n, penalty = len(objective.x), objective.penalty
    if n < _MIN_WARM_START_ROWS:
        return objective.create_zero_weights()
    sample = objective.select_rows(sample_indices(n, int(n * _WARM_START_PROPORTION)))
    events, non_events = sample.apply_weights(sample.y != 0), sample.apply_weights(sample.y == 0)
    if not (events.any(axis=1) & non_events.any(axis=1)).all():  # The sample lacks a class.
        return objective.create_zero_weights()
    # A sample is more often separable than the full dataset, so it always gets an L2 penalty.
    l2 = np.maximum(penalty.l2 * _WARM_START_PROPORTION, 1)
    l2[0] = 0
    sample = replace(
        sample, penalty=replace(penalty, l2=l2, l1=penalty.l1 * _WARM_START_PROPORTION)
    )
    return minimize_objective(sample, replace(optimizer, iterations=_WARM_START_ITERATIONS)).theta
