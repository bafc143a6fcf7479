"""--interact: product terms between the values or level indicators of two features."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from ..encoders.categorical import CategoricalEncoder
from ..encoders.encoder import Encoder
from ..encoders.numeric import NumericEncoder, weighted_mean
from ..encoders.products import Factor, ProductEncoder
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import find_name, quote_text, suggest_name
from .dataset import Dataset

_MAX_PRODUCTS = 200


def build_product_encoders(
    requested_pairs: Sequence[tuple[str, str]], encoders: Sequence[Encoder], dataset: Dataset
) -> list[Encoder]:
    """Return the product encoders of `requested_pairs`, scaled on `dataset`.

    Each pair names two numeric or categorical `encoders`, and may add at most _MAX_PRODUCTS terms.
    """
    features = {
        encoder.name: encoder
        for encoder in encoders
        if isinstance(encoder, NumericEncoder | CategoricalEncoder)
    }
    pairs: dict[frozenset[str], list[str]] = {}  # A,B and B,A are one interaction.
    for requested_pair in requested_pairs:
        names = [_resolve_feature_name(name, list(features)) for name in requested_pair]
        if names[0] == names[1]:
            raise DslrError(
                f"--interact names {quote_text(names[0])} twice; --derive makes a square"
            )
        pairs.setdefault(frozenset(names), names)
    product_encoders: list[Encoder] = []
    for first, second in pairs.values():
        first_factors = _build_factors(features[first])
        second_factors = _build_factors(features[second])
        if (term_count := len(first_factors) * len(second_factors)) > _MAX_PRODUCTS:
            raise DslrError(
                f"--interact {quote_text(f'{first},{second}')} would add {term_count:,} terms, "
                f"and the limit is {_MAX_PRODUCTS}; merge levels, or replace --interact with "
                "--flexible"
            )
        product_encoders += [
            _fit_scale(ProductEncoder(*factors), dataset)
            for factors in product(first_factors, second_factors)
        ]
    return product_encoders


def _resolve_feature_name(requested_name: str, features: Sequence[str]) -> str:
    name = find_name(requested_name, features)
    if name is None:
        raise DslrError(
            f"no feature {quote_text(requested_name)} (--interact); "
            f"{suggest_name(requested_name, features)}"
        )
    return name


def _build_factors(feature: NumericEncoder | CategoricalEncoder) -> list[Factor]:
    """Return one factor for a numeric `feature`, or one for each non-reference level."""
    if isinstance(feature, NumericEncoder):
        return [Factor(feature.name, feature.fill_value, feature.center, clip=feature.clip)]
    return [
        Factor(
            feature.name, fill_value=feature.proportions[index], level=level, levels=feature.levels
        )
        for index, level in enumerate(feature.levels)
        if index != feature.reference
    ]


def _fit_scale(encoder: ProductEncoder, dataset: Dataset) -> ProductEncoder:
    """Scale `encoder` like the main effects: numeric factors by their std, indicators by 1."""
    weights, scale = dataset.metadata.scaling_weights, 1.0
    for factor in (encoder.first, encoder.second):
        if factor.levels is None:
            values = factor.compute_values(dataset.inputs)
            deviations = values - weighted_mean(values, weights)
            scale *= math.sqrt(weighted_mean(deviations**2, weights)) or 1.0
    product_mean = weighted_mean(encoder.encode(dataset.inputs, Diagnostics()), weights)
    return replace(encoder, scale=scale, column_mean=product_mean / scale)
