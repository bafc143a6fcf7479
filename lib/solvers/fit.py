"""Optimizer configuration, solver results and convergence errors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from ..gradient_descent import (
    FIXED_RATE_ITERATIONS,
    MAX_ITERATIONS,
    DescentConfig,
    compute_default_epochs,
)
from ..stats import mean
from ..utils.arrays import Floats
from ..utils.errors import DslrError
from ..utils.text import pluralize

_MINIBATCH_SIZE = 32
# Maximum ratio of the final loss to the initial loss (stochastic) or to the minimum loss (batch).
_MAX_STOCHASTIC_LOSS_RATIO, _MAX_BATCH_LOSS_RATIO = 1.1, 1.01

Progress = Callable[[str], None]


def ignore_progress(_: str) -> None:
    """Discard a progress message."""


@dataclass(frozen=True)
class OptimizerConfig:
    """An optimizer's name and settings. None selects the default of a setting."""

    name: str = "lbfgs"
    learning_rate: float | None = None
    iterations: int | None = None
    batch_size: int | None = None
    epochs: int | None = None
    seed: int = 0

    @property
    def is_stochastic(self) -> bool:
        return self.name in ("sgd", "minibatch")

    @property
    def is_automatic(self) -> bool:
        """Whether it runs until convergence, rather than for a fixed number of steps."""
        return not self.is_stochastic and self.learning_rate is None

    def get_descent_config(self, row_count: int) -> DescentConfig:
        """Return the settings of gradient descent on `row_count` rows, with defaults filled in."""
        if self.is_stochastic:
            batch_size = self.batch_size or (1 if self.name == "sgd" else _MINIBATCH_SIZE)
            epochs = self.epochs or compute_default_epochs(row_count, batch_size)
            return DescentConfig(self.learning_rate, epochs, batch_size, self.seed)
        default_step_count = FIXED_RATE_ITERATIONS if self.learning_rate else MAX_ITERATIONS
        return DescentConfig(self.learning_rate, self.iterations or default_step_count)


@dataclass(frozen=True)
class SolverResult:
    """The fitted weights `theta`, shape (k, d), with the loss history and convergence status."""

    theta: Floats
    losses: Sequence[Floats]  # Per model: the initial loss, then the loss after each step.
    converged: bool
    method: str
    outcome: str = ""
    step_name: str = "iteration"
    starts_at_zero: bool = True

    @property
    def iterations(self) -> int:
        return max(map(len, self.losses)) - 1

    @property
    def final_loss(self) -> float:
        """The last loss, averaged over the models."""
        return mean(np.array([curve[-1] for curve in self.losses]))


class FailedFitError(DslrError):
    """A fit that diverged or did not converge. `fit` holds its loss history, for diagnosis."""

    def __init__(self, message: str, fit: SolverResult | None = None) -> None:
        super().__init__(message)
        self.fit = fit
        self.classes: Sequence[str] = ()


@contextmanager
def attach_class_names(classes: Sequence[str]) -> Iterator[None]:
    """Set `classes` on any FailedFitError raised in the block.

    The loss plot of a failed fit needs the class names, which solvers do not receive.
    """
    try:
        yield
    except FailedFitError as error:
        error.classes = classes
        raise


def create_convergence_error(fit: SolverResult, optimizer: OptimizerConfig) -> FailedFitError:
    """Return the error for a `fit` that stalled or reached the iteration limit of `optimizer`."""
    max_iterations = optimizer.iterations or MAX_ITERATIONS
    problem = f"stalled after {pluralize(fit.iterations, 'iteration')}"
    advice = "try another --optimizer, or strengthen the penalty (--l2)"
    if fit.iterations >= max_iterations:
        problem = f"did not converge within --iterations {max_iterations}"
        advice = f"raise that limit, {advice}"
    return FailedFitError(f"{fit.method} {problem}, so nothing was saved; {advice}", fit)


def finish_fixed_step_fit(fit: SolverResult, config: DescentConfig) -> SolverResult:
    """Describe a `fit` that ran for `config.step_count` steps, or raise if it diverged."""
    if config.batch_size:
        method = f"{'stochastic' if config.batch_size == 1 else 'mini-batch'} gradient descent"
        batch_summary = f"{pluralize(config.batch_size, 'row')} per step"
        step_summary = f"{pluralize(config.step_count, 'epoch')}, {batch_summary}"
        fit = replace(fit, method=method, converged=False, step_name="epoch")
        is_stable = all(loss[-1] <= _MAX_STOCHASTIC_LOSS_RATIO * loss[0] for loss in fit.losses)
    else:
        convergence_status = "converged" if fit.converged else "not converged"
        step_summary = f"{pluralize(fit.iterations, 'iteration')}, {convergence_status}"
        fit = replace(fit, method=f"{fit.method}, learning rate {config.learning_rate:g}")
        is_stable = all(loss[-1] <= _MAX_BATCH_LOSS_RATIO * loss.min() for loss in fit.losses)
    if is_stable:
        return replace(fit, outcome=f"stopped after {step_summary}")
    if config.learning_rate is None:
        advice = "raise --epochs, or leave out --optimizer and its options"
        raise FailedFitError(f"{fit.method} made the loss rise; {advice}", fit)
    raise FailedFitError(
        f"training diverged: the step size --learning-rate {config.learning_rate:g} is too large; "
        "lower it, or leave it out to have it chosen for you",
        fit,
    )
