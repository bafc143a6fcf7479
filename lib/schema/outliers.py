"""Extreme values: sentinels such as -9999 for "unknown", typing errors, and real outliers.

They are detected by distance. Standardizing divides by the standard deviation, so a sufficiently
extreme value gives all the other rows nearly the same standardized value.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..stats import drop_missing, std
from ..table.categorical import CategoricalArray
from ..table.na_values import format_na_options
from ..table.table import Table
from ..utils.arrays import Floats, cross_tabulate, sort_unique, subsample_evenly
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.distributions import compute_independence_p_value
from ..utils.text import format_column_list, format_conjunction, quote_text

_MAX_EXTREME_VALUES = 3
_SAMPLE_ROWS = 2000
# In multiples of the inlier range. A long tail also has isolated values, but they seldom repeat.
_MIN_REPEATED_DISTANCE, _MIN_SINGLETON_DISTANCE = 2, 20
_MIN_INLIER_VALUES = 5  # Doses of 0, 1 and 10 lie far apart by design.
_MIN_INLIER_ROWS = 20
_MAX_COLLAPSED_RANGE = 0.05  # The inlier range, in standard deviations of the column.
_SENTINEL_DIGITS = r"9+[6-9](\.9+)?|8{3,}|7{3,}"
# A conventional sentinel may be closer, if the column has enough distinct values to isolate it.
_MIN_SENTINEL_DISTANCE, _MIN_VALUES_BESIDE_SENTINEL = 0.25, 10
# Relative to the widest spacing of the inliers, which is also wide in a top-coded long tail.
_MIN_SENTINEL_SPACING_RATIO = 10
_MAX_OUTLIER_PROPORTION = 0.05  # More rows than this are part of the distribution.
_SIGNAL_ALPHA = 0.05


@dataclass(frozen=True)
class TailRange:
    """The empty interval between a column's inliers and its extreme values on one side."""

    inlier_edge: float
    extreme_edge: float

    @property
    def is_upper(self) -> bool:
        return self.extreme_edge > self.inlier_edge


@dataclass(frozen=True)
class ExtremeValues:
    """The extreme values of one column, and the range and row count of its inliers."""

    value_counts: dict[float, int]  # The number of rows with each extreme value.
    collapses_inliers: bool  # Whether the standardized inliers are nearly constant.
    inlier_range: tuple[float, float]
    inlier_count: int

    @property
    def has_repeats(self) -> bool:
        return any(row_count > 1 for row_count in self.value_counts.values())

    @property
    def formatted_values(self) -> list[str]:
        return [f"{value:.15g}" for value in self.value_counts]

    @property
    def resembles_sentinels(self) -> bool:
        """Whether each value is conventional, such as 999, or is 0 or less in a positive column."""
        return all(
            _has_sentinel_digits(value) or value <= 0 <= self.inlier_range[0]
            for value in self.value_counts
        )

    @property
    def may_be_missing(self) -> bool:
        proportion = 1 - self.inlier_count / (self.inlier_count + sum(self.value_counts.values()))
        return (
            self.collapses_inliers
            or self.resembles_sentinels
            or proportion <= _MAX_OUTLIER_PROPORTION
        )

    @property
    def tails(self) -> list[TailRange]:
        low, high = self.inlier_range
        below = [value for value in self.value_counts if value < low]
        above = [value for value in self.value_counts if value > high]
        lower_tail = [TailRange(low, max(below))] if below else []
        return lower_tail + ([TailRange(high, min(above))] if above else [])


@dataclass(frozen=True)
class ExtremeValuePolicy:
    """How training treats one column's extreme values. By default they are ordinary numbers."""

    sentinels: tuple[float, ...] = ()  # Values that count as missing.
    needs_indicator: bool = False  # Whether being one of `sentinels` is associated with the class.
    tails: Sequence[TailRange] = ()  # Sides whose extreme values get a separate term.


def find_extreme_values(column: Floats) -> ExtremeValues | None:
    """Return up to three distinct values of `column` that are far above or below all the others."""
    bounds = [float(np.fmin.reduce(column)), float(np.fmax.reduce(column))]
    sample = np.append(subsample_evenly(column, _SAMPLE_ROWS), bounds)
    # The sample rules out most columns without a full sort.
    if not _find_inlier_slices(sort_unique(drop_missing(sample))):
        return _find_near_sentinel(column, bounds)
    values, counts = np.unique(drop_missing(column), return_counts=True)
    for inlier_slice in _find_inlier_slices(values):
        is_extreme = np.ones(len(values), dtype=bool)
        is_extreme[inlier_slice] = False
        low, high = values[inlier_slice][[0, -1]]
        inlier_width, inlier_count = high - low, counts[inlier_slice].sum()
        distances = np.maximum(values - high, low - values)[is_extreme]
        may_be_sentinel = (counts[is_extreme] > 1) & ((~is_extreme).sum() >= _MIN_INLIER_VALUES)
        min_distances = (
            np.where(may_be_sentinel, _MIN_REPEATED_DISTANCE, _MIN_SINGLETON_DISTANCE)
            * inlier_width
        )
        if inlier_count > counts[is_extreme].sum() and (distances > min_distances).all():
            is_collapsed = inlier_width < _MAX_COLLAPSED_RANGE * std(drop_missing(column))
            value_counts = dict(
                zip(values[is_extreme].tolist(), counts[is_extreme].tolist(), strict=True)
            )
            collapses_inliers = bool(is_collapsed and inlier_count >= _MIN_INLIER_ROWS)
            return ExtremeValues(
                value_counts, collapses_inliers, (float(low), float(high)), int(inlier_count)
            )
    return _find_near_sentinel(column, bounds)


def _has_sentinel_digits(value: float) -> bool:
    return bool(re.fullmatch(_SENTINEL_DIGITS, f"{abs(value):.15g}"))


def _find_near_sentinel(column: Floats, bounds: list[float]) -> ExtremeValues | None:
    """Return a repeated conventional value that is isolated but not far, such as an age of 99."""
    for value in bounds:
        if not (_has_sentinel_digits(value) or value in (-1, -9)):
            continue
        is_sentinel = column == value
        inliers = drop_missing(column[~is_sentinel])
        levels = sort_unique(inliers)
        row_count = int(is_sentinel.sum())
        if not 1 < row_count < len(inliers) or len(levels) < _MIN_VALUES_BESIDE_SENTINEL:
            continue
        low, high = float(inliers.min()), float(inliers.max())
        min_distance = max(
            _MIN_SENTINEL_DISTANCE * (high - low),
            _MIN_SENTINEL_SPACING_RATIO * np.diff(levels).max(),
        )
        if max(value - high, low - value) > min_distance:
            return ExtremeValues({float(value): row_count}, False, (low, high), len(inliers))
    return None


def _find_inlier_slices(values: Floats) -> list[slice]:
    """Return each slice of the sorted distinct `values` that trims only distant extremes.

    The slices that trim the most values come first.
    """
    inlier_slices = []
    for trim_count in range(min(_MAX_EXTREME_VALUES, len(values) - 2), 0, -1):
        for lower_count in range(trim_count + 1):
            upper_count = trim_count - lower_count
            inliers = values[lower_count : len(values) - upper_count]
            distances = []
            if lower_count:
                distances.append(inliers[0] - values[lower_count - 1])
            if upper_count:
                distances.append(values[-upper_count] - inliers[-1])
            if min(distances) > _MIN_REPEATED_DISTANCE * (inliers[-1] - inliers[0]):
                inlier_slices.append(slice(lower_count, len(values) - upper_count))
    return inlier_slices


def report_extreme_values(name: str, extremes: ExtremeValues, diagnostics: Diagnostics) -> None:
    """Add a note to `diagnostics` if the `extremes` of column `name` may denote missing values."""
    if not extremes.may_be_missing:
        return
    message = (
        f"{_format_subject(extremes)} far from the other values; "
        f"if that marks a missing value, pass {format_na_options(name, extremes.formatted_values)}"
    )
    _add_column_note(
        name,
        extremes,
        diagnostics,
        message,
        redacted_message="some cells are outliers, and are kept",
    )


def _add_column_note(
    name: str,
    extremes: ExtremeValues,
    diagnostics: Diagnostics,
    message: str,
    redacted_message: str,
) -> None:
    diagnostics.add(
        f"column {quote_text(name)}: {EXAMPLES_PLACEHOLDER}",
        sum(extremes.value_counts.values()),
        [message],
        redacted_message,
    )


def infer_extreme_value_policy(
    table: Table,
    name: str,
    labels: CategoricalArray,
    counts: Floats | None,
    diagnostics: Diagnostics,
    *,
    is_feature: bool,
) -> ExtremeValuePolicy:
    """Decide how to treat the extreme values of column `name`, and report it in `diagnostics`.

    Repeated values that resemble sentinels, or would collapse the standardized inliers, count as
    missing. But if they are associated with `labels`, a sentinel gets a missing indicator, and any
    other value a tail term. If `is_feature`, unrepeated values that collapse the inliers raise.
    """
    values = table.read_numbers(name)
    extremes = find_extreme_values(values)
    if extremes is None:
        return ExtremeValuePolicy()
    if name in table.computed_columns:  # --na and --numeric do not apply to a computed column.
        return ExtremeValuePolicy(
            tails=extremes.tails if extremes.collapses_inliers and extremes.has_repeats else ()
        )

    na_options = format_na_options(name, extremes.formatted_values)
    numeric_option = f"--numeric {format_column_list([name])}"
    if extremes.collapses_inliers and not extremes.has_repeats and is_feature:
        raise table.create_error(
            f"in column {quote_text(name)}, {_format_subject(extremes)} so far from the other "
            "values that the model could not distinguish those; correct it, mark it as missing "
            f"with {na_options}, or keep it with {numeric_option}",
            np.isin(values, list(extremes.value_counts)).argmax(),
        )
    is_sentinel = extremes.resembles_sentinels and extremes.inlier_count >= _MIN_INLIER_ROWS
    if not (extremes.has_repeats and (extremes.collapses_inliers or is_sentinel)):
        report_extreme_values(name, extremes, diagnostics)
        return ExtremeValuePolicy()

    has_signal = _is_associated_with_class(values, extremes, labels, counts)
    if has_signal and not is_sentinel:
        message = (
            f"{_format_subject(extremes)} far from the other values, so those rows get a "
            f"separate term; if that marks a missing value, pass {na_options}; for one linear "
            f"effect, pass {numeric_option}"
        )
        _add_column_note(
            name,
            extremes,
            diagnostics,
            message,
            redacted_message="outliers have a separate term",
        )
        return ExtremeValuePolicy(tails=extremes.tails)
    treatment = "count as missing" + ", with a missing indicator" * has_signal
    message = (
        f"{_format_subject(extremes)} far from the other values, so those cells {treatment}; "
        f"to confirm that they are missing, pass {na_options}; to keep them, pass {numeric_option}"
    )
    _add_column_note(name, extremes, diagnostics, message, redacted_message=f"outliers {treatment}")
    return ExtremeValuePolicy(sentinels=tuple(extremes.value_counts), needs_indicator=has_signal)


def _is_associated_with_class(
    values: Floats, extremes: ExtremeValues, labels: CategoricalArray, counts: Floats | None
) -> bool:
    """Return whether the class depends on being below, among or above the inliers."""
    low, high = extremes.inlier_range
    regions = (values < low) + 2 * (values > high)
    contingency = cross_tabulate(regions, labels.codes, (3, len(labels.levels)), counts)
    return compute_independence_p_value(contingency[contingency.any(axis=1)]) < _SIGNAL_ALPHA


def _format_subject(extremes: ExtremeValues) -> str:
    """Return the subject and the verb of a message, such as "998 and 999 are"."""
    verb = "is" if len(extremes.value_counts) == 1 else "are"
    return f"{format_conjunction(extremes.formatted_values)} {verb}"
