"""Dispatch of a Problem to the ordinal, GAM, unpenalized or penalized fit."""

from dataclasses import replace

from ..options.training import Hyperparameters
from ..solvers.fit import Progress, ignore_progress
from ..utils.arrays import Floats
from .fit_result import FitResult, build_predictor
from .problem import Problem
lazy from ..encoders.text import TextEncoder
lazy from ..gam.dataset import GamDataset
lazy from ..gam.fitting import GamConfig, fit_gam, rank_terms
lazy from ..solvers.solve import solve_objective
lazy from .monotone import solve_with_sign_constraints
lazy from .ordinal import fit_ordinal
lazy from .unpenalized import maximize_likelihood


def fit_problem(
    problem: Problem,
    hyperparameters: Hyperparameters,
    start: Floats | None = None,
    progress: Progress = ignore_progress,
) -> FitResult:
    """Fit `problem` under `hyperparameters`, and report the steps to `progress`.

    `start` is a warm start for theta, used only by the unconstrained, penalized linear fit. The
    imports are lazy, so a run loads only the method that it uses.
    """
    if problem.loss.is_ordinal and not problem.fitted_loss:

        def fit_with_cutpoints(cutpoint_problem: Problem) -> FitResult:
            return fit_problem(
                replace(cutpoint_problem, fitted_loss=cutpoint_problem.loss),
                hyperparameters,
                None,
                progress,
            )

        return fit_ordinal(problem, hyperparameters, fit_with_cutpoints)
    if problem.options.flexible:
        return _fit_flexible(problem, hyperparameters, progress)
    if not (hyperparameters.l2 or problem.options.l1):
        return _fit_unpenalized(problem, hyperparameters, progress)
    objective = problem.build_objective(hyperparameters)
    if problem.monotonic_constraints:
        fit = solve_with_sign_constraints(objective, problem, progress)
    else:
        fit = solve_objective(objective, problem.optimizer, start, progress)
    return FitResult(
        problem, hyperparameters, objective, fit, build_predictor(problem, hyperparameters, fit)
    )


def _fit_unpenalized(
    problem: Problem, hyperparameters: Hyperparameters, progress: Progress
) -> FitResult:
    unpenalized_fit = maximize_likelihood(
        problem, problem.build_objective(hyperparameters), progress
    )
    return FitResult(
        problem=problem,
        hyperparameters=hyperparameters,
        objective=unpenalized_fit.objective,
        fit=unpenalized_fit.fit,
        model=build_predictor(problem, hyperparameters, unpenalized_fit.fit),
        collinear_columns=unpenalized_fit.collinear_columns,
        separation_warning=unpenalized_fit.separation_warning,
    )


def _fit_flexible(
    problem: Problem, hyperparameters: Hyperparameters, progress: Progress
) -> FitResult:
    dataset = GamDataset(
        inputs=problem.inputs,
        labels=problem.metadata.labels.codes,
        weights=problem.compute_sample_weights(hyperparameters.half_life),
        loss=problem.loss,
        cluster_structure=problem.metadata.cluster_structure,
    )
    text_encoders = [encoder for encoder, _ in problem.design.select_encoders(TextEncoder)]
    config = GamConfig(
        max_pairs=problem.options.pairs,
        text_penalties=[
            (encoder, problem.text_penalties[encoder.name]) for encoder in text_encoders
        ],
        monotonic_constraints=problem.monotonic_constraints,
    )
    gam_fit = fit_gam(dataset, problem.schema, config, progress)
    problem = replace(problem, design=gam_fit.design, x=gam_fit.objective.x)
    return FitResult(
        problem=problem,
        hyperparameters=hyperparameters,
        objective=gam_fit.objective,
        fit=gam_fit.fit,
        model=build_predictor(problem, hyperparameters, gam_fit.fit, rank_terms(gam_fit)),
        term_statistics=gam_fit.term_statistics,
    )
