"""A column of multi-select answers as features: one 0/1 indicator for each item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..table.table import Table
from ..utils.arrays import Floats, Ints, expand_row_indices
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.text import quote_text
from .documents import MIN_DISPLAYED_CLUSTERS, TokenizedColumn, Tokenizer, count_clusters_per_code


@dataclass(frozen=True)
class MultiSelect:
    """A multi-select `column`, and the `items` that get an indicator."""

    column: str
    items: Sequence[str]

    @property
    def names(self) -> list[str]:
        """The feature names of `items`."""
        return [f"{self.column}={item}" for item in self.items]

    @classmethod
    def fit(cls, table: Table, column: str, cluster_ids: Ints | None) -> MultiSelect:
        """Select the items of `column` that enough clusters use for a report to name them."""
        answers = _tokenize_column(table, column)
        row_indices = expand_row_indices(answers.row_starts)
        codes, cluster_counts = count_clusters_per_code(
            answers.codes, row_indices if cluster_ids is None else cluster_ids[row_indices]
        )
        return cls(
            column,
            sorted(
                answers.tokens[code] for code in codes[cluster_counts >= MIN_DISPLAYED_CLUSTERS]
            ),
        )

    def read_indicators(
        self, table: Table, diagnostics: Diagnostics
    ) -> tuple[dict[str, Floats], dict[str, int]]:
        """Return each item's indicator by feature name, and the count of each item in `table`."""
        answers = _tokenize_column(table, table.require_column(self.column, "the model needs it"))
        counts = np.bincount(answers.codes, minlength=len(answers.tokens)).tolist()
        item_counts = {item: n for item, n in zip(answers.tokens, counts, strict=True) if n}
        if unknown_items := sorted(item_counts.keys() - set(self.items)):
            diagnostics.add(
                f"column {quote_text(self.column)}: {EXAMPLES_PLACEHOLDER} ignored, as rare "
                "or absent in training",
                examples=map(quote_text, unknown_items),
                redaction="some items were",
            )
        index_by_item = {item: index for index, item in enumerate(self.items)}
        indices = np.array([index_by_item.get(token, -1) for token in answers.tokens])
        # The extra last row collects the unknown items.
        indicators = np.zeros((len(self.items) + 1, len(table)))
        indicators[indices[answers.codes], expand_row_indices(answers.row_starts)] = 1
        return dict(zip(self.names, indicators[:-1], strict=True)), item_counts


def _tokenize_column(table: Table, column: str) -> TokenizedColumn:
    return TokenizedColumn.from_text(table.read_text_by_cell(column), Tokenizer(is_list=True))
