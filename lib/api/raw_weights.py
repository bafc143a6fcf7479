"""The weights of a linear model per raw unit of each column of X, for `coef_` and `intercept_`."""

from collections.abc import Sequence

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.encoder import Encoder
from ..encoders.numeric import UNBOUNDED, MissingIndicator, NumericEncoder
from ..model.predictor import Predictor
from ..utils.arrays import Floats
from ..utils.text import quote_text
from .arrays import UnavailableAttributeError

_INDICATOR_VALUES = {"false": 0, "true": 1, "0": 0, "1": 1}


def compute_raw_weights(model: Predictor, names: Sequence[str]) -> Floats:
    """Return θ, shape (k, 1 + d), such that θᵀx is the score of a complete row of columns `names`.

    An unused column gets 0. Raise UnavailableAttributeError if `model` is not linear in them.
    """
    column_indices = {name: index for index, name in enumerate(names, start=1)}
    raw_theta = np.zeros((len(model.theta), 1 + len(names)))
    raw_theta[:, 0] = model.theta[:, 0]
    for encoder, span in model.design:
        if isinstance(encoder, MissingIndicator):  # It is 0 in a complete row.
            continue
        line = _find_line(encoder)
        if line is None or encoder.name not in column_indices:
            raise UnavailableAttributeError(
                "coef_ and intercept_ need a model that is linear in the columns of X, and the "
                f"term {quote_text(encoder.name)} is not; see model_.summary(), or fit a numeric "
                "array without flexible, interact or derive"
            )
        raw_theta[:, [0, column_indices[encoder.name]]] += model.theta[:, span] @ line.T
    return raw_theta


def _find_line(encoder: Encoder) -> Floats | None:
    """Return the intercept and slope of each column of `encoder`, shape (2, width), if linear."""
    if isinstance(encoder, NumericEncoder) and encoder.clip == UNBOUNDED:
        return np.array([encoder.get_reference_row(), [1 / encoder.scale]])
    if isinstance(encoder, CategoricalEncoder):
        values = [_INDICATOR_VALUES.get(level.lower()) for level in encoder.levels]
        if values in ([0, 1], [1, 0]):
            at_zero, at_one = np.eye(2, encoder.width)[[values.index(0), values.index(1)]]
            return np.array([at_zero, at_one - at_zero])
    return None
