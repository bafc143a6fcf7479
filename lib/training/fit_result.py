"""The result of one fit, and the construction of its Predictor."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..model.predictor import Predictor, compute_cost_threshold
from ..model.training_record import TermImportance, TrainingRecord
from ..options.training import Hyperparameters, Options
from ..solvers.fit import SolverResult
from ..solvers.objective import Objective
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.text import format_list
from .dataset import SampleMetadata
from .problem import Problem
lazy from .symmetry import symmetrize_weights

if TYPE_CHECKING:
    from ..gam.fitting import TermStatistics


@dataclass(frozen=True)
class FitResult:
    """A fitted model with its problem, hyperparameters, objective and solver result."""

    problem: Problem
    hyperparameters: Hyperparameters
    objective: Objective
    fit: SolverResult
    model: Predictor
    collinear_columns: Sequence[int] = ()  # Design columns whose effects are not identifiable.
    separation_warning: str | None = None  # Only from a run with a fixed number of steps.
    term_statistics: Mapping[str, TermStatistics] = field(default_factory=dict)  # GAM only.

    @property
    def options(self) -> Options:
        return self.problem.options

    @property
    def metadata(self) -> SampleMetadata:
        """The metadata of the training rows."""
        return self.problem.metadata

    @property
    def collinear_features(self) -> list[str]:
        """The names of the features that have a column in `collinear_columns`."""
        collinear_columns = set(self.collinear_columns)
        # An interaction uses its group name, since a term's name may disclose one row's level.
        names = (
            encoder.group_name
            for encoder, span in self.model.design
            if collinear_columns.intersection(range(span.start, span.stop))
        )
        return list(dict.fromkeys(names))

    def add_warnings(self, diagnostics: Diagnostics) -> None:
        """Add the separation and collinearity warnings to `diagnostics`.

        The separation warning quotes levels, so the HTML report shows a redacted form.
        """
        if self.separation_warning:
            diagnostics.add(
                EXAMPLES_PLACEHOLDER,
                examples=[self.separation_warning],
                redaction="the classes are separable",
            )
        if collinear := self.collinear_features:
            diagnostics.add(
                f"collinear, so their separate effects are unknown: {format_list(collinear)}; "
                "leave one of them out"
            )

    @property
    def is_penalized(self) -> bool:
        return bool(self.hyperparameters.l2 or self.problem.options.l1)


def build_predictor(
    problem: Problem,
    hyperparameters: Hyperparameters,
    fit: SolverResult,
    terms: Sequence[TermImportance] | None = None,
) -> Predictor:
    """Return the Predictor of `fit`, which solved `problem` under `hyperparameters`.

    `terms` are the term importances of a --flexible fit.
    """
    options, theta = problem.options, fit.theta
    if options.is_symmetric:
        theta = symmetrize_weights(problem, theta)
    record = TrainingRecord(
        row_count=len(problem.metadata),
        optimizer=options.optimizer_name,
        l2=None if options.flexible else hyperparameters.l2,
        l1=options.l1,
        learned_l2={**problem.level_penalties, **problem.text_penalties},
        half_life=hyperparameters.half_life if hyperparameters.half_life < math.inf else None,
        iterations=fit.iterations,
        converged=fit.converged,
        firth=options.firth,
        cost=options.cost,
        reference_class=problem.reference,
        terms=terms,
    )
    return Predictor(
        schema=problem.schema,
        design=problem.design,
        loss=problem.loss,
        theta=problem.design.complete_weights(theta),
        threshold=compute_cost_threshold(options.cost),
        training=record,
    )
