"""The report of one training run, shared by the command line and the Python API."""

from functools import cached_property
from typing import Any

from ..analysis.nonlinearity import find_nonlinear_features
from ..pipeline import TrainingRun
from ..solvers.fit import Progress, ignore_progress
from ..utils.diagnostics import Diagnostics
from . import fit_report
from .formatting import join_paragraphs
lazy from ..inference.effects import add_crude_and_marginal_effects
lazy from ..inference.effects_table import EffectsTable, build_effects_table
lazy from ..inference.summary import InferenceSummary, summarize_fit
lazy from ..model.importance import compute_importances
lazy from . import token_report
lazy from .coefficient_report import CoefficientReport
lazy from .importance_report import ImportanceReport
lazy from .scores import format_verdict

MAX_DISPLAYED_TEAMS = 10


class TrainingReport:
    """The results derived from a training `run`. Each is computed on first access."""

    def __init__(
        self,
        run: TrainingRun,
        diagnostics: Diagnostics,
        command: str,
        progress: Progress = ignore_progress,
    ) -> None:
        self.run, self.options = run, run.options
        self.diagnostics = diagnostics.list_redacted()  # Excludes those added by reporting.
        self.command = command  # The command line, or the equivalent Python call.
        self._progress = progress

    @cached_property
    def nonlinear_features(self) -> list[str]:
        """Features with evidence of nonlinearity. The assignment's default run skips the test."""
        return (
            []
            if self.options.defaults.is_assignment
            else find_nonlinear_features(self.run.fit_result)
        )

    @cached_property
    def inference(self) -> InferenceSummary:
        """The coefficients' inference, with crude and marginal effects if --effects is set."""
        summary = summarize_fit(self.run.fit_result, self._progress)
        if not self.options.effects:
            return summary
        return add_crude_and_marginal_effects(self.run.fit_result, summary, self._progress)

    @cached_property
    def effects(self) -> EffectsTable:
        return build_effects_table(self.run.fit_result, self.inference)

    @cached_property
    def relative_importance(self) -> dict[str, float]:
        """Each term's fraction of the total importance, in descending order."""
        fit_result = self.run.fit_result
        importances = compute_importances(
            fit_result.model.design, fit_result.objective, fit_result.model.theta
        )
        return {name: importance.relative for name, importance in importances.items()}

    @property
    def summary(self) -> CoefficientReport | ImportanceReport:
        """The --summary report: term importances for a GAM, otherwise coefficients."""
        if self.options.flexible:
            return ImportanceReport(self.run.model.training.terms or ())
        return CoefficientReport(self.inference)

    @property
    def top_teams(self) -> list[dict[str, Any]]:
        history = self.run.model.schema.history
        return history.list_top_teams(MAX_DISPLAYED_TEAMS) if history else []

    @property
    def passed(self) -> bool | None:
        """Whether the out-of-sample accuracy meets --min-accuracy, or None if either is absent."""
        if self.options.min_accuracy is None or self.run.out_of_sample_assessment is None:
            return None
        return self.run.out_of_sample_assessment.scores.accuracy >= self.options.min_accuracy

    def format_verdict(self) -> str:
        """Return the PASS or FAIL line for --min-accuracy, or "" if it does not apply."""
        if self.options.min_accuracy is None or self.run.out_of_sample_assessment is None:
            return ""
        metric_name = "holdout accuracy" if self.run.holdout else "estimated accuracy"
        return format_verdict(
            metric_name, self.run.out_of_sample_assessment, self.options.min_accuracy
        )

    def format_text(
        self, with_summary: bool, output_path: str | None = None, max_width: int | None = None
    ) -> str:
        """Return the text report, including the --summary sections if `with_summary` is true.

        `output_path` is the saved weights file. The overview wraps at `max_width` terminal columns.
        """
        report = fit_report.format_text(self.run, self.nonlinear_features, output_path, max_width)
        summary_sections = (
            [self.summary.format_text(), fit_report.format_top_teams(self.top_teams)]
            if with_summary
            else []
        )
        if with_summary and self.run.model.schema.tokenizers:
            summary_sections.append(token_report.format_text(self.run.model))
        return join_paragraphs([report, *summary_sections, self.format_verdict()])

    def to_document(self, with_summary: bool) -> dict[str, Any]:
        """Return the JSON report, including the key "summary" if `with_summary` is true."""
        document = fit_report.build_document(self.run, self.nonlinear_features)
        if with_summary:
            teams = {"teams": self.top_teams} if self.top_teams else {}
            document["summary"] = self.summary.to_document() | teams
            if self.run.model.schema.tokenizers:
                document["summary"]["words"] = token_report.build_document(self.run.model)
        return document | ({} if self.passed is None else {"passed": self.passed})
