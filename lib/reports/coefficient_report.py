"""The coefficient report of a linear model (logreg_train.py --summary)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..inference.coefficients import Coefficient, CoefficientInference
from ..inference.fit_statistics import FitStatistics, JointTest
from ..inference.summary import InferenceSummary
from ..utils.distributions import MIN_P_VALUE
from ..utils.text import format_list
from .formatting import Record, add_title, format_grid, format_number, join_lines, join_paragraphs

INTERACTION_CAVEAT = (
    "In an interaction, a main effect holds at the other feature's reference level, or at 0."
)
_COVARIANCE_DESCRIPTIONS = {
    "model-based": "Intervals and p-values use the Wald method.",
    "robust": "Standard errors are robust (sandwich), because the rows are weighted.",
    "clustered": "Standard errors are clustered: rows within a cluster are not independent.",
    "profile": "Firth's method: intervals and p-values use the profile penalized likelihood.",
}


def _format_odds_heading(summary: InferenceSummary) -> str:
    heading = "Penalized odds ratio" if summary.is_penalized else "Odds ratio"
    return heading if summary.reference_class else f"{heading} against the rest"


def _format_p_value(p_value: float) -> str:
    return f"<{MIN_P_VALUE:g}" if p_value <= MIN_P_VALUE else f"{p_value:.3g}"


def _format_ratio(ratio: float) -> str:
    """Format `ratio` with 4 significant digits, or up to 9 if needed to distinguish it from 1."""
    digits = 4
    while digits < 9 and 0 < abs(ratio - 1) < 10.0 ** (2 - digits):
        digits += 1
    return f"{ratio:#.{digits}g}".rstrip(".")


def _format_odds_interval(inference: CoefficientInference) -> str:
    return f"{_format_ratio(inference.odds_low)} to {_format_ratio(inference.odds_high)}"


def _build_coefficient_table(
    summary: InferenceSummary, rows: Sequence[Coefficient]
) -> list[list[str]]:
    """Return the header and the cells of `rows`, without empty columns."""
    header = ["Term", "Rows", "Events", _format_odds_heading(summary), "95% interval", "p"]
    header += ["Coefficient", "Std. error", "z", "Standardized"]
    cells = [
        _format_coefficient_cells(row, _get_no_interval_reason(summary, row.term)) for row in rows
    ]
    return drop_empty_columns(header, cells)


def _build_crude_effects_table(rows: Sequence[Coefficient]) -> list[list[str]]:
    header = ["Term", "Crude odds ratio", "95% interval", "Adjusted"]
    header += ["Average marginal effect", "95% interval"]
    table_rows = []
    for row in rows:
        if row.crude and not row.is_reference:
            inference, marginal = row.crude.inference, row.marginal
            cells = [
                row.term,
                _format_ratio(row.crude.odds_ratio),
                _format_odds_interval(inference) if inference else "",
            ]
            cells += [
                _format_ratio(row.odds_ratio),
                format_number(marginal.effect) if marginal else "",
                "",
            ]
            if marginal and marginal.low is not None and marginal.high is not None:
                cells[-1] = f"{format_number(marginal.low)} to {format_number(marginal.high)}"
            table_rows.append(cells)
    return drop_empty_columns(header, table_rows)


def drop_empty_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return `header` followed by `rows`, without the columns that are empty in all `rows`."""
    column_indices = [index for index in range(len(header)) if any(row[index] for row in rows)]
    return [[row[index] for index in column_indices] for row in (header, *rows)]


def _format_brant_test(test: JointTest) -> str:
    if test.statistic is None or test.p_value is None:
        return (
            "Brant's test of proportional odds is not estimable: the classes are separable at a "
            "cutpoint, or there are too many terms for the rows or clusters."
        )
    statistic = f"chi-squared {test.statistic:.3f} on {test.degrees_of_freedom} df"
    result = f"{statistic}, p {_format_p_value(test.p_value)}"
    advice = "; the assumption is rejected, so try --multiclass softmax" * (test.p_value < 0.05)
    return f"Brant's test of proportional odds: {result}{advice}."


def _get_no_interval_reason(summary: InferenceSummary, term: str) -> str:
    if term in summary.non_estimable_terms:
        return "not estimable"
    return "collinear" if term in summary.collinear else ""


def _format_coefficient_cells(row: Coefficient, no_interval_reason: str) -> list[str]:
    leading_cells = [
        row.term,
        *("" if count is None else f"{count:,}" for count in (row.row_count, row.event_count)),
    ]
    if row.is_reference:
        return [*leading_cells, "1 (reference)", *[""] * 6]
    inference = row.inference
    return [
        *leading_cells,
        _format_ratio(row.odds_ratio),
        _format_odds_interval(inference) if inference else no_interval_reason,
        _format_p_value(inference.p_value) if inference else "",
        format_number(row.coefficient),
        format_number(inference.std_error) if inference else "",
        f"{inference.z:.2f}" if inference else "",
        f"{row.standardized + 0.0:.3f}",
    ]


def _format_fit_statistics(summary: InferenceSummary, statistics: FitStatistics) -> str:
    aic = "" if statistics.aic is None else f"AIC {statistics.aic:.3f}, "
    line = f"Deviance {statistics.deviance:.3f}, {aic}McFadden's R² {statistics.mcfadden_r2:.4f}"
    line = join_lines(f"{statistics.label} against the rest: {line}" if statistics.label else line)
    test_rows = list(map(_format_test_cells, statistics.tests))
    header = [
        f"{summary.test_name[0].upper()}{summary.test_name[1:]} test",
        "Chi-squared",
        "df",
        "p",
    ]
    return f"{line}\n{format_grid([header, *test_rows])}" if test_rows else line


def _format_test_cells(test: JointTest) -> list[str]:
    if test.statistic is None or test.p_value is None:
        return [test.feature, "not estimable", str(test.degrees_of_freedom), ""]
    return [
        test.feature,
        f"{test.statistic:.3f}",
        str(test.degrees_of_freedom),
        _format_p_value(test.p_value),
    ]


def _serialize_coefficient(row: Coefficient) -> dict[str, Any]:
    document: dict[str, Any] = {
        "term": row.term,
        "weight": row.standardized,
        "coefficient": row.coefficient,
        "odds_ratio": row.odds_ratio,
    }
    if row.row_count is not None:
        document |= {"rows": row.row_count, "events": row.event_count}
    if inference := row.inference:
        document |= {
            "std_error": inference.std_error,
            "z": inference.z,
            "p": inference.p_value,
            "low": inference.low,
            "high": inference.high,
            "odds_low": inference.odds_low,
            "odds_high": inference.odds_high,
        }
    if crude := row.crude:
        document["crude_odds_ratio"] = crude.odds_ratio
        if inference := crude.inference:
            document |= {
                "crude_low": inference.odds_low,
                "crude_high": inference.odds_high,
                "crude_p": inference.p_value,
            }
    if marginal := row.marginal:
        document |= {
            "marginal_effect": marginal.effect,
            "marginal_std_error": marginal.std_error,
            "marginal_low": marginal.low,
            "marginal_high": marginal.high,
        }
    return document


def _serialize_test(test: JointTest) -> dict[str, Any]:
    return {
        "feature": test.feature,
        "statistic": test.statistic,
        "degrees": test.degrees_of_freedom,
        "p": test.p_value,
    }


def _serialize_fit_statistics(statistics: FitStatistics) -> dict[str, Any]:
    return {
        "label": statistics.label,
        "log_likelihood": statistics.log_likelihood,
        "deviance": statistics.deviance,
        "aic": statistics.aic,
        "mcfadden_r2": statistics.mcfadden_r2,
        "tests": list(map(_serialize_test, statistics.tests)),
    }


def build_coefficient_records(
    classes: Mapping[str, Sequence[Coefficient]], reference_class: str | None, is_penalized: bool
) -> list[Record]:
    """Return one full-precision record for each class and term in `classes`.

    `reference_class` is None for one-vs-all odds. `is_penalized` is stored as "shrunken".
    """
    return [
        {
            "class": label,
            "against": reference_class or "the rest",
            **_serialize_coefficient(row),
            "reference": row.is_reference,
            "shrunken": is_penalized,
        }
        for label, rows in classes.items()
        for row in rows
    ]


@dataclass(frozen=True)
class CoefficientReport:
    """Renders an InferenceSummary in each output format."""

    summary: InferenceSummary

    def format_text(self) -> str:
        """Return each class's coefficient tables, followed by the fit statistics and caveats."""
        summary, reference_class = self.summary, self.summary.reference_class or "the rest"
        tables = []
        for label, rows in summary.classes.items():
            table = format_grid(_build_coefficient_table(summary, rows))
            tables.append(add_title(f"Odds of {label} against {reference_class}", table))
            if conditional_rows := summary.conditional_effects[label]:
                table = format_grid(_build_coefficient_table(summary, conditional_rows))
                tables.append(add_title("Conditional effects", table))
            if any(row.crude for row in rows):
                tables.append(format_grid(_build_crude_effects_table(rows)))
        fit_sections = [
            _format_fit_statistics(summary, statistics) for statistics in summary.fit_statistics
        ]
        units_note = (
            "Odds ratios and coefficients are per one-unit increase; standardized ones are per SD."
        )
        return join_paragraphs(
            [*tables, *fit_sections, join_lines(units_note, *self.list_caveats())]
        )

    def list_caveats(self) -> list[str]:
        """Return the sentences that state the inference method and its limitations."""
        summary = self.summary
        caveats = [
            _COVARIANCE_DESCRIPTIONS.get(
                summary.covariance_type or "", f"No standard errors: {summary.no_inference_reason}."
            )
        ]
        if any(summary.conditional_effects.values()):
            caveats.append(INTERACTION_CAVEAT)
        if names := format_list(summary.linked_features):
            caveats.append(
                f"{names} cannot be held fixed while an input column changes, so the odds ratio of "
                "that column is not its total effect. Its marginal effect (--effects) is."
            )
        if summary.proportional_odds:
            caveats.append(_format_brant_test(summary.proportional_odds))
        sampling_units = "clusters" if summary.cluster_count else "rows"
        if summary.cluster_count and summary.covariance_type:
            distribution = f"t with {summary.cluster_count - 1:,} degrees of freedom"
            caveats.append(
                f"With {summary.cluster_count:,} clusters, intervals and p use {distribution}."
            )
        if names := format_list(summary.corrected_terms, 40):
            caveats.append(
                f"Small-sample correction (Satterthwaite df; few {sampling_units}): {names}."
            )
        if names := format_list(summary.non_estimable_terms, 40):
            caveats.append(f"Standard errors not estimable (too few {sampling_units}): {names}.")
        if names := format_list(summary.collinear, 40):
            caveats.append(f"Collinear, so their effects are not identifiable: {names}.")
        return caveats

    def to_document(self) -> dict[str, Any]:
        """Return the "summary" object of the JSON report."""
        summary = self.summary

        def serialize_classes(is_reference: bool) -> dict[str, list[dict[str, Any]]]:
            return {
                label: [
                    _serialize_coefficient(row) for row in rows if row.is_reference == is_reference
                ]
                for label, rows in summary.classes.items()
            }

        return {
            "classes": serialize_classes(is_reference=False),
            "references": serialize_classes(is_reference=True),
            "against": summary.reference_class,
            "shrunken": summary.is_penalized,
            "errors": summary.covariance_type,
            "why_no_errors": summary.no_inference_reason,
            "collinear": summary.collinear,
            "test": summary.test_name,
            "groups": summary.cluster_count,
            "widened": summary.corrected_terms,
            "withheld": summary.non_estimable_terms,
            "fit": list(map(_serialize_fit_statistics, summary.fit_statistics)),
            "within": {
                label: list(map(_serialize_coefficient, rows))
                for label, rows in summary.conditional_effects.items()
            },
            "proportional_odds": summary.proportional_odds
            and _serialize_test(summary.proportional_odds),
        }

    def to_records(self) -> list[Record]:
        """Return one CSV record for each class and term, including the conditional effects."""
        return build_coefficient_records(
            self._all_coefficients, self.summary.reference_class, self.summary.is_penalized
        )

    @property
    def _all_coefficients(self) -> dict[str, list[Coefficient]]:
        summary = self.summary
        return {
            label: rows + summary.conditional_effects[label]
            for label, rows in summary.classes.items()
        }

    def to_rows(self) -> list[list[str]]:
        """Return one formatted table for all classes, with the header as its first row."""
        classes, reference_class = self._all_coefficients, self.summary.reference_class
        header, *body = _build_coefficient_table(
            self.summary, [row for rows in classes.values() for row in rows]
        )
        if len(classes) == 1:
            return [header, *body]
        labels = [label for label, rows in classes.items() for _ in rows]
        class_heading = f"Class, against {reference_class}" if reference_class else "Class"
        labeled_rows = zip([class_heading, *labels], [header, *body], strict=True)
        return [[label, *row] for label, row in labeled_rows]
