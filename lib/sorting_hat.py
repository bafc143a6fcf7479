"""One-vs-all logistic regression on the Hogwarts data: `train` fits it, `predict` applies it.

marks         each course's marks for the m students, NaN where a mark is missing
houses  (m,)  each student's house, numbered from 0 to k − 1
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from . import gradient_descent, logistic, stats
from .courses import find_courses_to_drop
from .gradient_descent import DescentConfig, Iterate
from .utils.arrays import Bools, Floats, Ints

L2 = 1.0  # λ, the regularization strength. It keeps θ finite if the houses are separable.
BATCH_DESCENT = DescentConfig()  # The default: batch gradient descent with an adaptive rate.


class OneVsAllModel(NamedTuple):
    """The fitted parameters."""

    scales: Mapping[str, stats.Scale]  # For each selected course, from the training set.
    theta: Floats  # (k, 1 + courses)


class TrainingResult(NamedTuple):
    """The result of `train`."""

    model: OneVsAllModel
    dropped: dict[str, str]  # The reason for each course that was not selected.
    histories: list[list[Iterate]]  # The iterates of each run, from θ = 0.


class Prediction(NamedTuple):
    """Each student's predicted house, and the log-odds of every house."""

    houses: Ints  # (m,)
    scores: Floats  # (k, m)


def train(
    marks: Mapping[str, Floats],
    houses: Ints,
    k: int,
    config: DescentConfig = BATCH_DESCENT,
    on_step: Callable[[Iterate], None] = lambda _: None,
) -> TrainingResult:
    """Fit one binary classifier per house. `on_step` receives each iterate, to show progress."""
    # 1. Select the courses.
    dropped = find_courses_to_drop(marks, houses, k)
    courses = [course for course in marks if course not in dropped]

    # 2. Impute the missing marks, and standardize.
    scales = {course: stats.compute_scale(marks[course]) for course in courses}
    x = build_design_matrix(marks, scales, student_count=len(houses))

    # 3. One-vs-all: k houses give k binary classification problems.
    y = logistic.encode_one_vs_all(houses, k)

    # 4. Descend from θ = 0. An adaptive rate differs by house, so each then has its own run.
    is_rate_shared = config.learning_rate or config.batch_size
    histories = []
    for targets in [y] if is_rate_shared else np.split(y, k):
        initial_theta = np.zeros((len(targets), x.shape[1]))
        history = [compute_cost(x, targets, initial_theta)]
        for iterate in islice(run_descent(x, targets, history[0], config), config.step_count):
            history.append(iterate)
            on_step(iterate)
        histories.append(history)
    theta = np.concatenate([history[-1].theta for history in histories])
    return TrainingResult(OneVsAllModel(scales, theta), dropped, histories)


def predict(model: OneVsAllModel, marks: Mapping[str, Floats], student_count: int) -> Prediction:
    """Return the houses that `model` predicts from `marks`."""
    # 1. Impute and standardize, with the scales of the training set.
    x = build_design_matrix(marks, model.scales, student_count)

    # 2. Score each student for each house.
    z = logistic.compute_scores(model.theta, x)

    # 3. Select the house with the highest score.
    return Prediction(logistic.predict(z), z)


def build_design_matrix(
    marks: Mapping[str, Floats], scales: Mapping[str, stats.Scale], student_count: int
) -> Floats:
    """Return x: a column of ones for the intercept, then each course, imputed and standardized."""
    columns = [np.ones(student_count)]
    for course, scale in scales.items():
        imputed = stats.fill_missing(marks[course], scale.center)
        columns.append(stats.standardize(imputed, scale))
    return np.array(columns).T


def run_descent(x: Floats, y: Bools, start: Iterate, config: DescentConfig) -> Iterator[Iterate]:
    """Return the iterates after `start` of the gradient descent variant that `config` selects."""
    objective = partial(compute_cost, x, y)
    if config.batch_size:
        m, batch_size = len(x), min(config.batch_size, len(x))
        gradient = partial(estimate_gradient, x, y, get_l2_strengths(x), batch_size)
        stable_rate = gradient_descent.compute_stable_rate(x.shape[1], batch_size, L2 / m)
        thetas = gradient_descent.descend_stochastic(gradient, start.theta, m, config, stable_rate)
        return map(objective, thetas)
    if config.learning_rate:
        return gradient_descent.descend_fixed_rate(objective, start, config.learning_rate)
    return gradient_descent.descend_batch(objective, start)


def get_l2_strengths(x: Floats) -> Floats:
    """Return λ for each column of `x`. The intercept is not penalized."""
    strengths = np.full(x.shape[1], L2)
    strengths[0] = 0
    return strengths


def compute_cost(x: Floats, y: Bools, theta: Floats) -> Iterate:
    """Return J(θ) and its gradient at `theta`: the mean log loss plus the L2 penalty."""
    m, strengths = len(x), get_l2_strengths(x)
    z = logistic.compute_scores(theta, x)
    loss = logistic.log_loss(z, y).sum(axis=1) / m
    loss_gradient = logistic.gradient(logistic.compute_residuals(z, y), x, m)
    return Iterate(
        theta=theta,
        loss=loss + logistic.l2_penalty(theta, strengths, m),
        gradient=loss_gradient + logistic.l2_gradient(theta, strengths, m),
    )


def estimate_gradient(
    x: Floats, y: Bools, strengths: Floats, batch_size: int, theta: Floats, row_indices: Ints
) -> Floats:
    """Return ∇J(θ) as estimated from the rows at `row_indices`, for SGD and mini-batch descent."""
    x_batch = x[row_indices]
    z = logistic.compute_scores(theta, x_batch)
    residuals = logistic.compute_residuals(z, y.take(row_indices, axis=1))
    penalty_gradient = logistic.l2_gradient(theta, strengths, len(x))
    return logistic.gradient(residuals, x_batch, batch_size) + penalty_gradient
