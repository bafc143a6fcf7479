"""Adapter for the assignment's default run: calls sorting_hat.train and builds a FitResult."""

from dataclasses import replace
from itertools import count

import numpy as np

from .. import sorting_hat
from ..courses import HOMOGENEOUS
from ..encoders.design import Design
from ..encoders.numeric import NumericEncoder
from ..gradient_descent import GRADIENT_TOLERANCE, DescentConfig
from ..options.training import LARGE_ROW_COUNT, Hyperparameters, Options
from ..schema.schema import Schema
from ..solvers.fit import (
    OptimizerConfig,
    Progress,
    SolverResult,
    create_convergence_error,
    finish_fixed_step_fit,
)
from ..solvers.losses import OneVsAll
from ..utils.diagnostics import Diagnostics
from ..utils.text import pluralize
from .association import CategoricalAssociation, ClassPartition
from .dataset import Dataset
from .fit_result import FitResult, build_predictor
from .problem import Problem, create_optimizer_config, drop_absent_classes, drop_features

_MAX_COURSES = 50


def is_assignment_run(dataset: Dataset, schema: Schema, options: Options) -> bool:
    """Return whether sorting_hat.train supports `dataset`, `schema` and `options`.

    Any other run needs the general trainer, which gives the same model where both apply.
    """
    inputs, labels = dataset.inputs, dataset.metadata.labels
    if (
        not options.is_assignment_default
        or schema.tails
        or schema.indicated_features
        or len(labels.count_levels()) < 3
    ):
        return False
    if inputs.row_count >= LARGE_ROW_COUNT or len(schema.features) > _MAX_COURSES:
        return False
    classes = ClassPartition(labels)  # Best Hand is categorical, and unrelated to the house.
    return all(
        CategoricalAssociation(column, classes).is_homogeneous
        for column in inputs.categories.values()
    )


def train_assignment_model(
    dataset: Dataset, schema: Schema, options: Options, progress: Progress
) -> FitResult:
    """Fit `dataset` with sorting_hat.train, and report each step to `progress`.

    The result holds `schema` without the dropped features. `options` selects the optimizer.
    """
    inputs = dataset.inputs
    metadata = drop_absent_classes(dataset.metadata, schema.target)
    houses = metadata.labels.levels
    optimizer, step_numbers = create_optimizer_config(options), count(1)
    config = optimizer.get_descent_config(inputs.row_count)
    training_result = sorting_hat.train(
        inputs.numbers,
        metadata.labels.codes,
        len(houses),
        config,
        on_step=lambda _: progress(f"training: step {next(step_numbers):,}"),
    )

    dropped = training_result.dropped | dict.fromkeys(inputs.categories, HOMOGENEOUS)
    scales = training_result.model.scales
    design = Design(
        [NumericEncoder.from_scale(name, inputs.numbers[name], scales[name]) for name in scales]
    )
    diagnostics = Diagnostics()
    problem = Problem(
        options=options,
        schema=replace(drop_features(schema, dropped, metadata), classes=houses),
        design=design,
        x=design.build_matrix(inputs, diagnostics),
        inputs=inputs,
        metadata=metadata,
        initial_loss=OneVsAll(len(houses)),
        imputed_counts=diagnostics.imputed_counts,
    )
    hyperparameters = Hyperparameters(l2=sorting_hat.L2)
    fit = _build_solver_result(training_result, optimizer, config)
    return FitResult(
        problem,
        hyperparameters,
        problem.build_objective(hyperparameters),
        fit,
        build_predictor(problem, hyperparameters, fit),
    )


def _build_solver_result(
    training_result: sorting_hat.TrainingResult, optimizer: OptimizerConfig, config: DescentConfig
) -> SolverResult:
    final_gradients = np.concatenate(
        [iterates[-1].gradient for iterates in training_result.histories]
    )
    loss_histories = (
        np.array([iterate.loss for iterate in iterates]) for iterates in training_result.histories
    )
    fit = SolverResult(
        theta=training_result.model.theta,
        losses=[curve for history in loss_histories for curve in history.T],
        converged=bool(np.abs(final_gradients).max() <= GRADIENT_TOLERANCE),
        method="batch gradient descent",
    )
    if not optimizer.is_automatic:
        return finish_fixed_step_fit(fit, config)
    if not fit.converged:
        raise create_convergence_error(fit, optimizer)
    return replace(fit, outcome=f"converged after {pluralize(fit.iterations, 'iteration')}")
