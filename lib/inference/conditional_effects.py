"""Conditional (simple) effects: an interaction's first feature at each value of its second."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..encoders.numeric import NumericEncoder
from ..encoders.products import ProductEncoder
from ..stats import percentile
from ..table.categorical import MISSING_LEVEL
from ..training.fit_result import FitResult
from ..utils.arrays import sample_indices
from .coefficients import LinearContrast

CONDITION_SEPARATOR = " where "
_MAX_MODERATOR_VALUES = 3
_MAX_SAMPLE_SIZE = 200_000


def list_conditional_terms(
    fit_result: FitResult, terms: Sequence[LinearContrast]
) -> list[LinearContrast]:
    """Return a contrast for each interaction of `fit_result` at each value of its moderator.

    The moderator is the second feature. Each contrast is the first feature's main effect, from
    `terms`, plus the product weights multiplied by the moderator's value.
    """
    main_effects = {term.name: term for term in terms}
    interactions: dict[tuple[str, str], list[tuple[ProductEncoder, int]]] = {}
    for encoder, span in fit_result.model.design.select_encoders(ProductEncoder):
        key = encoder.first.term, encoder.second.column
        interactions.setdefault(key, []).append((encoder, span.start))
    conditional_terms = []
    for (focal_term, moderator), products in interactions.items():
        levels = products[0][0].second.levels
        conditions: Sequence[str | float] = levels or _select_moderator_values(
            fit_result, moderator
        )
        for condition in conditions:
            term = main_effects[focal_term]
            for product, column in products:
                value = condition == product.second.level if levels else condition
                term = term.add_column(column, float(value) / product.scale)
            assert term.spec
            label = f"{condition:g}" if isinstance(condition, float) else condition or MISSING_LEVEL
            name = f"{focal_term}{CONDITION_SEPARATOR}{moderator}={label}"
            conditional_terms.append(replace(term, name=name, spec=term.spec._replace(level=None)))
    return conditional_terms


def _select_moderator_values(fit_result: FitResult, name: str) -> list[float]:
    """Return the distinct values of numeric feature `name`, or its quartiles if it has over 3."""
    encoder, span = next(
        item
        for item in fit_result.model.design.select_encoders(NumericEncoder)
        if item[0].name == name
    )
    column = fit_result.objective.x.dense[:, span.start]
    standardized = np.sort(column[sample_indices(len(column), _MAX_SAMPLE_SIZE)])
    raw_values = (standardized * encoder.scale + encoder.center).round(9)
    values = np.unique(raw_values).tolist()
    if name in fit_result.problem.imputed_counts and len(values) == _MAX_MODERATOR_VALUES:
        values = [values[0], values[-1]]  # The middle value is the imputed mean.
    if len(values) > _MAX_MODERATOR_VALUES:
        values = [float(f"{percentile(raw_values, percent):.4g}") for percent in (25, 50, 75)]
    return list(dict.fromkeys(value + 0.0 for value in values))
