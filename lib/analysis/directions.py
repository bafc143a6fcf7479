"""The direction of a variable's effect on the prediction of the whole model.

It is read from individual conditional expectation curves (Goldstein et al., JCGS 24, 2015): each
sampled row is scored over a grid of the variable, through derived columns and interactions.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.splines import SplineEncoder
from ..model.counterfactuals import Intervention, find_free_variables
from ..stats import drop_missing, mean
from ..training.dataset import Dataset
from ..training.fit_result import FitResult
from ..training.score_test import compute_score_statistic
from ..utils.arrays import Floats, sort_unique
from ..utils.distributions import Z_95

_GRID_QUANTILES = np.linspace(0, 1, 21)
_NEGLIGIBLE_CHANGE = 1e-6  # In log-odds.
_MAX_OPPOSITE_RATIO = 0.2  # Tolerated change against the trend, relative to the change along it.
_MIN_LEVEL_ROWS, _MIN_LEVEL_PROPORTION = 30, 0.005  # For a level to be named as an extreme.
_MAX_COMPARED_LEVELS = 40
_REVERSAL_Z = 2.576  # A two-sided significance level of 1%.


class Trend(Enum):
    """How the score changes as a variable increases, or BY_LEVEL for a categorical variable."""

    INCREASING = auto()
    DECREASING = auto()
    NON_MONOTONIC = auto()
    HETEROGENEOUS = auto()  # The direction differs between rows.
    BY_LEVEL = auto()


@dataclass(frozen=True)
class Direction:
    """The effect of `variable` on the score, with the other variables held fixed."""

    variable: str
    trend: Trend
    is_exact: bool = True  # False if the model has minor changes against the trend.
    reverses_on_adjustment: bool = False  # The crude association has the opposite sign.
    extreme_levels: tuple[str, str] = ("", "")  # For BY_LEVEL: the lowest and the highest.
    compares_all_levels: bool = True


def find_directions(fit_result: FitResult, term_names: Iterable[str]) -> dict[str, list[Direction]]:
    """Return the directions of the variables behind each of the model's terms in `term_names`.

    A model with several scores has no single direction, and ratings duplicate each other.
    """
    model, sample = fit_result.model, fit_result.problem.sample
    if len(model.theta) > 1 or model.schema.history or sample is None:
        return {}
    encoders = {encoder.name: encoder for encoder in model.design.encoders}
    variables_by_term = {
        name: [
            variable
            for feature in encoders[name].input_levels
            for variable in find_free_variables(model.schema, feature)
        ]
        for name in term_names
    }
    variables = {variable for names in variables_by_term.values() for variable in names}
    directions = {variable: _find_direction(fit_result, sample, variable) for variable in variables}
    return {
        name: list(filter(None, map(directions.get, names)))
        for name, names in variables_by_term.items()
    }


def _find_direction(fit_result: FitResult, sample: Dataset, variable: str) -> Direction | None:
    intervention = Intervention(fit_result.model, sample.inputs, variable)
    if term := fit_result.model.design.find_encoder(CategoricalEncoder, variable):
        encoder, span = term
        levels = _select_levels(fit_result, encoder, fit_result.model.theta[0, span])
        return _compare_levels(fit_result, sample, intervention, encoder, levels)
    return _find_numeric_direction(fit_result, sample, intervention, variable)


def _find_numeric_direction(
    fit_result: FitResult, sample: Dataset, intervention: Intervention, variable: str
) -> Direction | None:
    sorted_values = np.sort(drop_missing(intervention.observed_values))
    if not len(sorted_values) or sorted_values[0] == sorted_values[-1]:
        return None
    grid = sort_unique(sorted_values[(_GRID_QUANTILES * (len(sorted_values) - 1)).astype(np.intp)])
    counterfactuals = [intervention.set_number(value) for value in grid]
    is_defined = np.all([counterfactual.is_defined for counterfactual in counterfactuals], axis=0)
    if not is_defined.any():
        return None
    # Shape (grid, n).
    curves = np.array(
        [counterfactual.contributions[0, is_defined] for counterfactual in counterfactuals]
    )

    margins = _compute_band_margins(fit_result, variable, grid)
    increases, decreases = (
        _compute_significant_increases(sign * curves, margins) for sign in (1, -1)
    )
    sign = 1 if mean(increases) >= mean(decreases) else -1
    dominant, opposite = (increases, decreases) if sign > 0 else (decreases, increases)
    if mean(dominant) <= _NEGLIGIBLE_CHANGE:
        return None
    is_opposed = opposite > _MAX_OPPOSITE_RATIO * mean(dominant)
    if (is_opposed & (dominant > _MAX_OPPOSITE_RATIO * opposite)).all():
        return Direction(variable, Trend.NON_MONOTONIC)
    half_length = len(grid) // 2
    net_changes = (curves[-half_length:] - curves[:half_length]).sum(axis=0)
    if is_opposed.any() or (sign * net_changes < -_NEGLIGIBLE_CHANGE).any():
        return Direction(variable, Trend.HETEROGENEOUS)
    return Direction(
        variable,
        Trend.INCREASING if sign > 0 else Trend.DECREASING,
        is_exact=bool((sign * np.diff(curves, axis=0) >= -_NEGLIGIBLE_CHANGE).all()),
        reverses_on_adjustment=_has_negative_crude_association(
            fit_result, sample, sign * intervention.observed_values
        ),
    )


def _compute_band_margins(fit_result: FitResult, variable: str, grid: Floats) -> Floats:
    """Return the half-widths of a spline's 95% band on `grid`, shape (grid, 1), or else zeros."""
    if term := fit_result.model.design.find_encoder(SplineEncoder, variable):
        standard_errors = fit_result.term_statistics[variable].posterior_stds[0, :-1]
        return Z_95 * np.interp(grid, term[0].knots, standard_errors)[:, None]
    return np.zeros((len(grid), 1))


def _compute_significant_increases(curves: Floats, margins: Floats) -> Floats:
    """Return each row's largest excess of the band's lower bound over an earlier upper bound."""
    min_upper_bounds = np.minimum.accumulate(curves + margins)
    increases: Floats = np.maximum((curves - margins - min_upper_bounds).max(axis=0), 0)
    return increases


def _select_levels(
    fit_result: FitResult, encoder: CategoricalEncoder, weights: Floats
) -> list[str]:
    """Return the common levels or, of many, those with the most extreme main effects."""
    proportions = np.array(encoder.proportions)
    row_counts = proportions * fit_result.metadata.observation_count
    is_common = (proportions >= _MIN_LEVEL_PROPORTION) & (row_counts >= _MIN_LEVEL_ROWS)
    ranked = [index for index in np.argsort(weights[:-1]).tolist() if is_common[index]]
    del ranked[_MAX_COMPARED_LEVELS // 2 : -_MAX_COMPARED_LEVELS // 2]
    return [encoder.levels[index] for index in ranked]


def _compare_levels(
    fit_result: FitResult,
    sample: Dataset,
    intervention: Intervention,
    encoder: CategoricalEncoder,
    levels: list[str],
) -> Direction | None:
    if len(levels) < 2:
        return None
    scores = np.array([intervention.set_level(level).contributions[0] for level in levels])
    totals = scores.sum(axis=1)
    lowest, highest = int(totals.argmin()), int(totals.argmax())
    violation = max((scores - scores[highest]).max(), (scores[lowest] - scores).max())
    if violation > _NEGLIGIBLE_CHANGE:
        return Direction(encoder.name, Trend.HETEROGENEOUS)
    if mean(scores[highest] - scores[lowest]) <= _NEGLIGIBLE_CHANGE:
        return None

    column = sample.inputs.categories[encoder.name]
    extremes = levels[lowest], levels[highest]
    is_highest = np.where(column.is_in(extremes), column.is_in(extremes[1:]), np.nan)
    return Direction(
        encoder.name,
        Trend.BY_LEVEL,
        reverses_on_adjustment=_has_negative_crude_association(fit_result, sample, is_highest),
        extreme_levels=extremes,
        compares_all_levels=len(levels) == len(encoder.levels),
    )


def _has_negative_crude_association(fit_result: FitResult, sample: Dataset, values: Floats) -> bool:
    """Return whether `values` alone are significantly lower in the class that the score favors."""
    labels, positive = sample.metadata.labels.codes, fit_result.model.loss.positive
    outcome = (labels if positive is None else labels == positive).astype(np.float64)
    return compute_score_statistic(values, outcome, sample.metadata) < -_REVERSAL_Z
