"""Term importance: the mean absolute log-odds contribution of each term."""

from typing import NamedTuple

import numpy as np

from ..encoders.design import Design
from ..solvers.objective import Objective
from ..utils.arrays import Floats, sample_indices

_MAX_ROWS = 50_000


class Importance(NamedTuple):
    """The importance of one term, and the range of its contributions."""

    importance: float  # Averaged over rows and classes, in log-odds.
    relative: float  # As a proportion of the sum over all terms.
    low: float  # The minimum contribution.
    high: float  # The maximum contribution.


def compute_importances(
    design: Design, objective: Objective, theta: Floats
) -> dict[str, Importance]:
    """Return the importance of each encoder of `design` by name, in descending order.

    It is computed with the weights `theta` on up to _MAX_ROWS rows of `objective`.
    """
    sample = objective.select_rows(sample_indices(len(objective.x), _MAX_ROWS))
    importances = {}
    for encoder, contributions in zip(
        design.encoders, design.iter_contributions(sample.x, theta), strict=True
    ):
        total = float(sample.apply_weights(np.abs(contributions)).sum())
        mean_magnitude = total / (sample.m * len(contributions))
        importances[encoder.name] = Importance(
            mean_magnitude, 0.0, float(contributions.min()), float(contributions.max())
        )
    total_importance = sum(term.importance for term in importances.values()) or 1
    ranked = sorted(importances.items(), key=lambda item: -item[1].importance)
    return {
        name: term._replace(relative=term.importance / total_importance) for name, term in ranked
    }
