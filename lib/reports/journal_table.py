"""The odds ratio table in journal style, with a methods note (--effects --format markdown)."""

from ..inference.effects_table import EffectRow, build_effects_table
from ..inference.summary import InferenceSummary
from ..training.fit_result import FitResult
from ..utils.text import format_list, pluralize
from .coefficient_report import CoefficientReport, drop_empty_columns
from .effect_cells import (
    format_coefficient_p_value,
    format_count,
    format_estimate,
    format_marginal_effect,
    format_odds_ratio,
    format_p_value,
)
from .fit_report import format_model_type
from .formatting import escape_markdown, join_paragraphs, to_markdown

_HEADER = ["Term", "Rows", "Events", "Crude OR (95% CI)", "Adjusted OR (95% CI)", "p"]
_HEADER += ["Marginal effect, percentage points (95% CI)"]


def format_journal_table(fit_result: FitResult, summary: InferenceSummary) -> str:
    """Return a Markdown table for each class in `summary`, then a methods note on `fit_result`."""
    table, sections = build_effects_table(fit_result, summary), []
    header = (
        _HEADER if summary.covariance_type else [name.removesuffix(" (95% CI)") for name in _HEADER]
    )
    for label in table.classes:
        rows = [_format_cells(row, label) for row in table.rows]
        title = f"{fit_result.model.schema.target}: odds of {label} against "
        sections.append(escape_markdown(title + (summary.reference_class or "the rest")))
        sections.append(to_markdown(drop_empty_columns(header, rows)))
    return join_paragraphs(
        [*sections, escape_markdown(" ".join(_describe_method(fit_result, summary)))]
    )


def _format_cells(row: EffectRow, label: str) -> list[str]:
    coefficient = row.by_class[label]
    odds_ratios = [format_odds_ratio(coefficient.crude), format_estimate(row, label)]
    counts = [format_count(coefficient.row_count), format_count(coefficient.event_count)]
    return [
        row.term,
        *counts,
        *odds_ratios,
        format_coefficient_p_value(coefficient),
        format_marginal_effect(coefficient),
    ]


def _describe_method(fit_result: FitResult, summary: InferenceSummary) -> list[str]:
    """Return the sentences of the methods note."""
    problem, model = fit_result.problem, fit_result.model
    class_counts = problem.metadata.labels.count_levels(problem.metadata.counts)
    classes = format_list(f"{count:,} with {name}" for name, count in class_counts.items())
    dropped_rows = (
        pluralize(problem.dropped_row_count, "row") if problem.dropped_row_count else "no row"
    )
    sentences = [
        f"n = {problem.metadata.observation_count:,} ({classes}); "
        f"{dropped_rows} dropped for missing values.",
        f"{format_model_type(model).capitalize()}, adjusted for all the terms.",
        "OR is the odds ratio, and CI its confidence interval. A crude OR is univariable.",
    ]
    if problem.imputed_counts:
        fill_value = "0" if problem.options.missing == "zero" else "the mean"
        columns = format_list(problem.imputed_counts)
        sentences.append(f"Missing values in {columns} were imputed with {fill_value}.")
    if not summary.is_ordinal:
        sentences.append(
            "Marginal effects are averages over the rows; any interval uses the delta method."
        )
    for statistics in summary.fit_statistics:
        class_suffix = f" for {statistics.label}" if statistics.label else ""
        tests = [
            f"{test.feature}, p {format_p_value(test.p_value)}"
            for test in statistics.tests
            if test.p_value is not None
        ]
        if tests:
            sentences.append(f"Joint {summary.test_name} tests{class_suffix}: {'; '.join(tests)}.")
    return sentences + CoefficientReport(summary).list_caveats()
