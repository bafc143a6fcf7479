"""Selection of the date parts that are associated with the target in one split."""

import numpy as np

from ..schema.schema import Schema
from ..utils.arrays import Floats, Ints, cross_tabulate
from ..utils.distributions import compute_independence_p_value
from .dataset import Dataset

NO_EFFECT = "no significant effect"
_ALPHA = 0.01
_PERIOD_COUNT = 4


def find_uninformative_date_parts(dataset: Dataset, schema: Schema) -> dict[str, str]:
    """Return the date parts of `schema` with no association in `dataset`, mapped to NO_EFFECT.

    The test is Pearson's χ² on counts divided by the design effect. Years are binned into periods.
    """
    inputs, labels = dataset.inputs, dataset.metadata.labels
    cluster_structure = dataset.metadata.cluster_structure
    design_effect_slope = cluster_structure.estimate_design_effect_slope(
        np.eye(len(labels.levels))[:, labels.codes]
    )
    dropped = {}
    for name in schema.date_parts:
        codes = (
            inputs.categories[name].codes
            if name in inputs.categories
            else _assign_periods(inputs.numbers[name])
        )
        shape = int(codes.max()) + 1, len(labels.levels)
        table = cross_tabulate(codes, labels.codes, shape, dataset.metadata.counts)
        table /= 1 + design_effect_slope * cluster_structure.estimate_icc(
            codes[None].astype(np.float64)
        )
        if compute_independence_p_value(table[table.any(axis=1)]) > _ALPHA:
            dropped[name] = NO_EFFECT
    return dropped


def _assign_periods(years: Floats) -> Ints:
    """Return each row's quartile index in `years`. Missing values form a fifth period."""
    sorted_years = np.sort(years[~np.isnan(years)])
    bin_edges = sorted_years[
        len(sorted_years) // _PERIOD_COUNT :: len(sorted_years) // _PERIOD_COUNT + 1
    ]
    return np.where(np.isnan(years), _PERIOD_COUNT, np.searchsorted(bin_edges, years))
