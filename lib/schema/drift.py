"""Detection of scale drift in a column at prediction, such as hours in place of minutes.

The drifted values may all lie within the training range, so a range check cannot detect them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..stats import drop_missing, mean
from ..utils.arrays import Floats, Ints, subsample_evenly
from ..utils.diagnostics import Diagnostics
from ..utils.text import quote_text

_MIN_ROWS, _BASELINE_SAMPLE_ROWS, _CHUNK_SAMPLE_ROWS = 100, 2000, 400
_LOG_RATIO_THRESHOLD = math.log(10)


@dataclass(frozen=True)
class DriftBaseline:
    """The training statistics of one column, for drift detection.

    Geometric means are proportional to the unit of measurement, and are robust to outliers.
    """

    center: float
    mean_log_magnitude: float  # The mean of log |x|, over the nonzero values.
    mean_log_deviation: float  # The same for x − center.

    @classmethod
    def from_column(cls, column: Floats) -> DriftBaseline | None:
        """Return the baseline of `column`, or None if it has under _MIN_ROWS usable values."""
        values = drop_missing(subsample_evenly(column, _BASELINE_SAMPLE_ROWS))
        center = mean(values)
        totals, counts = _sum_log_magnitudes(np.array([values, values - center]))
        if counts.min() < _MIN_ROWS:
            return None
        log_magnitude, log_deviation = (totals / counts).tolist()
        return cls(center, log_magnitude, log_deviation)


class DriftDetector:
    """Accumulates a sample of each chunk, and compares the whole file with `baselines`."""

    def __init__(self, baselines: Mapping[str, DriftBaseline]) -> None:
        self._baselines = baselines
        # Shape (2, columns): row 0 is for the magnitudes, and row 1 for the deviations.
        self._totals = np.zeros((2, len(baselines)))
        self._counts = np.zeros((2, len(baselines)))

    def add_chunk(self, columns: Mapping[str, Floats], row_count: int) -> None:
        """Accumulate a sample of `columns`, unless `row_count` is under _MIN_ROWS."""
        if row_count < _MIN_ROWS or not self._baselines:
            return
        values = np.array(
            [subsample_evenly(columns[name], _CHUNK_SAMPLE_ROWS) for name in self._baselines]
        )
        centers = np.array([[baseline.center] for baseline in self._baselines.values()])
        totals, counts = _sum_log_magnitudes(np.array([values, values - centers]))
        self._totals += totals
        self._counts += counts

    def report_drift(self, diagnostics: Diagnostics) -> None:
        """Add a note to `diagnostics` for each column whose scale changed by a factor over 10."""
        for index in np.flatnonzero(self._counts.min(axis=0) >= _MIN_ROWS):
            name = list(self._baselines)[index]
            log_magnitude, log_deviation = self._totals[:, index] / self._counts[:, index]
            magnitude_shift = log_magnitude - self._baselines[name].mean_log_magnitude
            deviation_shift = log_deviation - self._baselines[name].mean_log_deviation
            if abs(magnitude_shift) > _LOG_RATIO_THRESHOLD:
                direction = "larger" if magnitude_shift > 0 else "smaller"
                change = f"are about {_format_ratio(magnitude_shift)} {direction}"
            elif abs(deviation_shift) > _LOG_RATIO_THRESHOLD:
                direction = "further from" if deviation_shift > 0 else "nearer to"
                change = f"lie about {_format_ratio(deviation_shift)} {direction} the training mean"
            else:
                continue
            diagnostics.add(
                f"column {quote_text(name)}: its values {change} than in training; check its unit"
            )


def _sum_log_magnitudes(values: Floats) -> tuple[Floats, Ints]:
    """Return Σ log |x| over the finite nonzero `values`, and their count, along the last axis."""
    is_usable = np.isfinite(values) & (values != 0)
    logs = np.log(np.abs(np.where(is_usable, values, 1)))
    return logs.sum(axis=-1), is_usable.sum(axis=-1)


def _format_ratio(log_ratio: float) -> str:
    return f"{math.exp(min(abs(log_ratio), 700)):.3g} times"
