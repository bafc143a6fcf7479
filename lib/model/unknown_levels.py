"""Rejection of a file in which an influential feature has only unknown levels.

Every row would get that feature's training average, so the predictions would ignore the feature.
"""

from collections import Counter

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.text import TextEncoder
from ..schema.schema import FeatureFrame
from ..table.categorical import CategoricalArray
from ..table.table import Origin
from ..utils.text import format_list, quote_text
from .predictor import Predictor

_MIN_ROWS = 50  # In a smaller file, all rows may plausibly have one new level.
_MIN_MEAN_CONTRIBUTION = 0.1  # In log-odds.
_MAX_EXAMPLES = 3


class UnknownLevelCheck:
    """Accumulates over the chunks of one file, so that the result is independent of their size."""

    _origin: Origin

    def __init__(self, model: Predictor) -> None:
        self._model = model
        schema = model.schema
        self._unmatched_levels = {
            name: frozenset(levels) - {""}
            for name, levels in schema.features.items()
            if levels is not None and name not in schema.date_parts
        }
        self._item_features = {
            multi_select.column: multi_select.names for multi_select in schema.multi_selects
        }
        for multi_select in schema.multi_selects:
            self._unmatched_levels[multi_select.column] = frozenset(multi_select.items)
        for encoder, _ in model.design.select_encoders(TextEncoder):
            self._unmatched_levels[encoder.name] = frozenset(encoder.vocabulary)
        self._row_counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    @property
    def may_fail(self) -> bool:
        """Whether some feature has had values, but no known level so far."""
        return any(self._row_counts[name] for name in self._unmatched_levels)

    def update(self, inputs: FeatureFrame, origin: Origin) -> None:
        """Count the non-missing values in `inputs` of each feature that has had no known level."""
        self._origin = origin
        for name, known_levels in list(self._unmatched_levels.items()):
            counts = _count_levels(inputs, name)
            counts.pop("", None)
            if not known_levels.isdisjoint(counts):
                del self._unmatched_levels[name]
            elif counts:
                self._row_counts[name] += sum(counts.values())
                self._examples.setdefault(name, list(counts)[:_MAX_EXAMPLES])

    def validate(self) -> None:
        """Raise if an influential feature had _MIN_ROWS values, and none was a known level."""
        for name, known_levels in self._unmatched_levels.items():
            if self._row_counts[name] >= _MIN_ROWS and self._is_influential(name):
                actual = format_list(map(quote_text, self._examples[name]))
                expected = format_list(map(quote_text, sorted(known_levels)), _MAX_EXAMPLES)
                raise self._origin.create_error(
                    f"column {quote_text(name)} holds values such as {actual} and "
                    f"none of its training levels ({expected}); write them as in training or, if "
                    "they are all new, pass --allow-unknown-levels to score them as the average"
                )

    def _is_influential(self, name: str) -> bool:
        """Return whether `name` has a non-categorical term, or one with a non-negligible effect."""
        features = set(self._item_features.get(name, [name]))
        for encoder, span in self._model.design:
            if features.isdisjoint([encoder.name, *encoder.input_levels]):
                continue
            if not isinstance(encoder, CategoricalEncoder):
                return True
            weights, proportions = self._model.theta[:, span], encoder.get_mean_row()
            contributions = weights - (weights @ proportions)[:, None]
            if (np.abs(contributions) @ proportions).max() >= _MIN_MEAN_CONTRIBUTION:
                return True
        return False


def _count_levels(inputs: FeatureFrame, name: str) -> dict[str, int]:
    """Return the occurrences of each level, item or word of column `name`."""
    if name in inputs.categories:
        return inputs.categories[name].count_levels()
    if name in inputs.item_counts:
        return dict(inputs.item_counts[name])
    documents = inputs.documents[name]
    return CategoricalArray(documents.codes, documents.tokens).count_levels()
