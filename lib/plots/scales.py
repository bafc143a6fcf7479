"""Axis scales that map a feature to coordinates and ticks: linear, asinh and categorical."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..stats import drop_missing, percentile
from ..table.categorical import MISSING_LEVEL, CategoricalArray
from ..utils.arrays import Floats, sample_indices
from .labels import format_compact_number, wrap_labels

_MAX_DISCRETE_VALUES = 25
_MIN_ASINH_ROWS = 30
_MAX_LINEAR_INTEGER_RANGE = 100  # On an asinh scale, small integers would leave empty bins.
# Coverage is the interdecile range as a fraction of the axis. An asinh scale is used if the linear
# coverage is at most _MAX_LINEAR_COVERAGE, and asinh multiplies it by over _MIN_COVERAGE_GAIN.
_MAX_LINEAR_COVERAGE = 0.18
_MIN_COVERAGE_GAIN = 2
_MAX_SAMPLE_SIZE = 20_000


class AxisScale(ABC):
    """A feature's coordinates along an axis, and the ticks that label them."""

    coordinates: Floats  # Shape (rows,), with NaN for a missing value.
    discrete_coordinates: Floats | None = None  # The sorted distinct coordinates, if few.
    label_suffix = ""  # Appended to the axis label.

    @abstractmethod
    def compute_ticks(self, max_ticks: int) -> dict[float, str]:
        """Return tick labels by coordinate. `max_ticks` is an approximate limit."""

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The minimum and maximum coordinate, padded if they are equal."""
        low, high = float(np.fmin.reduce(self.coordinates)), float(np.fmax.reduce(self.coordinates))
        padding = max(abs(low) * 1e-3, 0.5) if low == high else 0
        return low - padding, high + padding


class LinearScale(AxisScale):
    """The identity scale: the coordinates are the `values`."""

    def __init__(self, values: Floats) -> None:
        self.coordinates = values
        self.discrete_coordinates = _find_discrete_values(values)

    def compute_ticks(self, max_ticks: int) -> dict[float, str]:
        values = self.discrete_coordinates
        if values is not None and len(values) <= 2 * max_ticks:
            has_short_labels = max(len(f"{value:g}") for value in values) < 3
            ticks = _select_spaced_ticks(values, 1.7 * max_ticks if has_short_labels else max_ticks)
            # Use the discrete values only if all of them fit, or those that fit are evenly spaced.
            if len(ticks) == len(values) or len(set(np.diff(ticks).round(9))) <= 1:
                return {tick: f"{tick:g}" for tick in ticks}
        low, high = self.extent
        candidates = MaxNLocator(max_ticks, steps=[1, 2, 5, 10]).tick_values(low, high)
        return {
            float(tick): format_compact_number(tick) for tick in candidates if low <= tick <= high
        }


class AsinhScale(AxisScale):
    """The scale asinh(values / linear_width): linear near 0, and logarithmic in both tails."""

    label_suffix = " (log scale)"

    def __init__(self, values: Floats, linear_width: float) -> None:
        self.coordinates = np.arcsinh(values / linear_width)
        self._linear_width = linear_width

    def compute_ticks(self, max_ticks: int) -> dict[float, str]:
        low, high = self.extent
        exponents = range(math.ceil(max(-low, high) / math.log(10)) + 1)
        for mantissas in ((1,), (1, 3), (1, 2, 5)):
            magnitudes = [
                mantissa * 10.0**exponent for exponent in exponents for mantissa in mantissas
            ]
            multiples = np.sort([0, *magnitudes, *np.negative(magnitudes)])
            candidates = np.arcsinh(multiples)
            is_in_range = (low <= candidates) & (candidates <= high)
            if is_in_range.sum() > max_ticks / 2:
                break
        value_by_tick = dict(zip(candidates.tolist(), multiples * self._linear_width, strict=True))
        return {
            tick: format_compact_number(value_by_tick[tick])
            for tick in _select_spaced_ticks(candidates[is_in_range], max_ticks + 1)
        }


class CategoricalScale(AxisScale):
    """One integer coordinate for each level of `column`, in `level_order`.

    Beyond `max_levels`, the rarest levels are pooled in the last coordinate. Labels are shortened
    to `label_width` characters.
    """

    def __init__(
        self,
        column: CategoricalArray,
        level_order: Sequence[str],
        max_levels: int,
        label_width: int,
    ) -> None:
        counts = column.count_levels()
        levels = [level for level in level_order if level in counts]
        pooled_labels = []
        if len(levels) > max_levels:
            top_levels = set(sorted(levels, key=lambda level: -counts[level])[: max_levels - 1])
            pooled_labels = [f"{len(levels) - len(top_levels):,} others"]
            levels = [level for level in levels if level in top_levels]
        labels = wrap_labels([level or MISSING_LEVEL for level in levels], label_width)
        self.names = labels + pooled_labels
        self.coordinates = column.encode_with_levels(levels).astype(np.float64)
        self.discrete_coordinates = np.arange(len(self.names), dtype=np.float64)

    def compute_ticks(self, max_ticks: int) -> dict[float, str]:
        """Return a tick for every level regardless of `max_ticks`: labels cannot be inferred."""
        return {float(index): name for index, name in enumerate(self.names)}


def choose_scale(values: Floats) -> AxisScale:
    """Return a linear scale, or asinh if a long tail would put most `values` in one or two bins."""
    linear_scale = LinearScale(values)
    sample = drop_missing(values[sample_indices(len(values), _MAX_SAMPLE_SIZE)])
    nonzero = np.sort(sample[sample != 0])  # Zeros occupy one bin on any scale.
    if linear_scale.discrete_coordinates is not None or len(nonzero) < _MIN_ASINH_ROWS:
        return linear_scale
    if np.ptp(nonzero) <= _MAX_LINEAR_INTEGER_RANGE and (nonzero == nonzero.round()).all():
        return linear_scale
    deciles = np.array([percentile(nonzero, 10), percentile(nonzero, 90)])
    linear_coverage = np.ptp(deciles) / np.ptp(linear_scale.extent)
    if linear_coverage > _MAX_LINEAR_COVERAGE:
        return linear_scale
    linear_width = 10.0 ** round(math.log10(percentile(np.sort(np.abs(nonzero)), 10)))
    asinh_scale = AsinhScale(values, linear_width)
    asinh_coverage = np.ptp(np.arcsinh(deciles / linear_width)) / np.ptp(asinh_scale.extent)
    return asinh_scale if asinh_coverage > _MIN_COVERAGE_GAIN * linear_coverage else linear_scale


def _find_discrete_values(values: Floats) -> Floats | None:
    """Return the sorted distinct `values` if they are few and repeat, or else None."""
    if len(set(drop_missing(values[:1000]))) > _MAX_DISCRETE_VALUES:
        return None
    observed_values = drop_missing(values)
    unique_values = np.unique(observed_values)
    max_count = min(_MAX_DISCRETE_VALUES, len(observed_values) / 2)
    return unique_values if len(unique_values) <= max_count else None


def _select_spaced_ticks(candidates: Floats, max_intervals: float) -> list[float]:
    """Greedily select sorted `candidates` at least 1 / `max_intervals` of their range apart."""
    ticks: list[float] = []
    for candidate in candidates.tolist():
        if not ticks or candidate - ticks[-1] >= (candidates[-1] - candidates[0]) / max_intervals:
            ticks.append(candidate)
    return ticks
