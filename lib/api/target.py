"""The argument y of Classifier: its classes, their order, and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..options import parsers
from ..options.training import Options
from ..table.arrays import create_label_column
from ..table.categorical import CategoricalArray, has_natural_order, sort_levels
from ..table.table import Column
from ..training.dataset import SampleMetadata
from ..utils.arrays import Ints
from ..utils.errors import DslrError
from ..utils.text import find_name, format_list, normalize_text, quote_text
from .arrays import encode_labels
from .data import to_pandas
from .sklearn_parameters import ClassWeight


@dataclass(frozen=True)
class Target:
    """`y` as its sorted `classes`, their `labels` as text, and each row's index in `codes`."""

    name: str | None
    classes: NDArray[Any]
    labels: list[str]
    codes: Ints
    declared_order: list[str]  # The labels in the order of an ordered Categorical, or else empty.

    @classmethod
    def from_input(cls, y: Any, row_count: int) -> Target:
        """Validate and convert `y`, which must have `row_count` labels."""
        if hasattr(y, "to_frame") and not isinstance(y, pd.Series | pd.Index):  # A polars Series.
            frame = to_pandas(y.to_frame())
            y = y if frame is None else frame.iloc[:, 0]
        classes, codes = encode_labels(y, row_count)
        labels = [normalize_text(str(label)) for label in classes]
        dtype, declared_order = getattr(y, "dtype", None), []
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            ranks = dtype.categories.get_indexer(pd.Index(classes))
            declared_order = [labels[index] for index in np.argsort(ranks)]
        name = getattr(y, "name", None)
        return cls(str(name) if name else None, classes, labels, codes, declared_order)

    def build_options(self, options: Options, feature_names: list[str]) -> dict[str, Any]:
        """Return the options `target`, `order` and `positive`, adapted to this y.

        cross_val_predict and StackingClassifier replace y with an unnamed array of the indices of
        its sorted classes. `order` and `positive` then still refer to the original labels.
        """
        orders = dict(options.columns.order)
        is_ordinal = options.multiclass == "ordinal"
        other_names = [name for name in orders if is_ordinal and not find_name(name, feature_names)]
        name = normalize_text(options.target or self.name or next(iter(other_names), "y"))
        name = make_unique_name(name, feature_names)
        overrides: dict[str, Any] = {"target": name}
        order_key = find_name(name, orders)
        is_index_array = self.name is None and self.classes.dtype.kind == "i"
        if order_key and is_index_array:
            levels = parsers.parse_option("order", parsers.parse_names, orders[order_key])
            if not set(self.labels) <= set(levels):
                is_numeric = all(level.lstrip("-").isdecimal() for level in levels)
                sorted_levels = sorted(levels, key=int) if is_numeric else sorted(levels)
                orders[order_key] = ",".join(str(sorted_levels.index(level)) for level in levels)
                overrides["order"] = orders
        # Without these options, the positive class affects no prediction.
        needs_positive = options.cost or options.increasing or options.decreasing
        is_encoded = is_index_array and self.labels == ["0", "1"]
        if is_encoded and options.positive not in self.labels and not needs_positive:
            overrides["positive"] = None
        if is_ordinal and not order_key:
            self._validate_class_order(name)
        return overrides

    def to_column(self, is_ordinal: bool) -> Column:
        """Return y as a column whose levels are in the order of the fit."""
        order = self.declared_order or (sort_levels(self.labels) if is_ordinal else self.labels)
        labels = CategoricalArray(self.codes, self.labels)
        if order != self.labels:
            labels = CategoricalArray(labels.encode_with_levels(order), order)
        return create_label_column(labels)

    def find_class_indices(self, labels: Sequence[str]) -> list[int]:
        """Return the index in `classes` of each of `labels`."""
        return [self.labels.index(label) for label in labels]

    def apply_class_weight(
        self, class_weight: ClassWeight, metadata: SampleMetadata
    ) -> SampleMetadata:
        """Return `metadata` with its weights multiplied by scikit-learn's `class_weight`."""
        if not class_weight:
            return metadata
        if isinstance(class_weight, str):
            totals = metadata.labels.sum_by_level(metadata.sample_weights)
            return metadata.apply_class_weights(
                totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
            )
        classes = self.classes.tolist()
        unknown_keys = [repr(key) for key in class_weight if key not in classes]
        # A fold may lack a class, so extra keys are valid if every class has one.
        if unknown_keys and not all(label in class_weight for label in classes):
            raise DslrError(
                f"class_weight has {format_list(unknown_keys, 5)}, which y lacks; use the classes "
                f"{format_list(map(repr, classes), 5)}"
            )
        weights = np.array([class_weight.get(label, 1.0) for label in classes])
        return metadata.apply_class_weights(
            weights[self.find_class_indices(metadata.labels.levels)]
        )

    def _validate_class_order(self, name: str) -> None:
        if len(self.labels) > 2 and not (self.declared_order or has_natural_order(self.labels)):
            raise DslrError(
                "the classes of y have no natural order; pass an ordered Categorical, or list them "
                f"from the lowest to the highest in order={{{quote_text(name)}: [...]}}"
            )


def make_unique_name(name: str, names: list[str]) -> str:
    """Return `name`, with underscores appended until it matches none of `names`."""
    return make_unique_name(f"{name}_", names) if find_name(name, names) else name
