"""Bag-of-words encoding of free text, with a column for each unigram and bigram.

A row has a token's term weight in that token's column, and is then normalized to unit L2 norm.
The initial term weight is the idf, log((1 + n) / (1 + document frequency)) + 1. That is tf-idf with
a term frequency of 0 or 1 (Salton and Buckley, Information Processing and Management 24, 1988).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..schema.documents import (
    MIN_DISPLAYED_CLUSTERS,
    MIN_SAVED_CLUSTERS,
    TOKENIZER_VERSION,
    Tokenizer,
    count_clusters_per_code,
    format_token,
)
from ..schema.schema import FeatureFrame
from ..utils import sql
from ..utils.arrays import Floats, Ints, cross_tabulate, expand_row_indices, sort_unique
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.json_fields import Document, get_field, get_list_field, require_field
from ..utils.text import format_column_list, quote_text
from .csr_block import CsrBlock
from .encoder import VARIABLE_ENTRY_COUNT, Encoder

MAX_VOCABULARY_SIZE = 20_000
_BIGRAM_WEIGHT = 0.5  # A bigram is largely redundant with its two unigrams.
_LOG_RATIO_OFFSET = 0.1  # Keeps every term weight positive.
_MAX_REASON_TOKENS = 3


class _VocabularyIndex(NamedTuple):
    """Maps tokens to columns. The bigram of the unigrams in columns a and b has key a·width + b."""

    columns: dict[str, int]
    bigram_keys: Ints  # Sorted, and ending in a sentinel that matches no bigram.
    bigram_columns: Ints


@dataclass(frozen=True)
class TextEncoder(Encoder):
    """One column per token of `vocabulary`, scaled by its entry in `term_weights`."""

    role = "words"
    entries_per_row = VARIABLE_ENTRY_COUNT
    name: str
    tokenizer: Tokenizer
    vocabulary: Sequence[str]
    term_weights: Sequence[float]
    displayable: frozenset[str]  # The tokens that occur in enough clusters to appear in reports.

    @classmethod
    def fit(
        cls,
        name: str,
        inputs: FeatureFrame,
        tokenizer: Tokenizer,
        max_tokens: int,
        cluster_ids: Ints | None,
    ) -> TextEncoder:
        """Return the encoder of the `max_tokens` most frequent tokens of column `name`.

        A token must occur in MIN_SAVED_CLUSTERS of the `cluster_ids`, or rows if they are None.
        """
        documents = inputs.documents[name]
        row_indices = expand_row_indices(documents.row_starts)
        max_unigrams = max_tokens if tokenizer.is_list else 3 * max_tokens // 4
        unigrams = _select_tokens(
            documents.codes, row_indices, cluster_ids, max_unigrams, documents.tokens
        )
        vocabulary = [documents.tokens[code] for code in unigrams.codes.tolist()]
        row_counts, cluster_counts = unigrams.row_counts, unigrams.cluster_counts
        unigram_count = len(vocabulary)
        if not tokenizer.is_list:
            columns = np.full(len(documents.tokens), -1)
            columns[unigrams.codes] = np.arange(unigram_count)
            keys, bigram_row_indices = _find_bigrams(
                columns[documents.codes], row_indices, unigram_count
            )
            bigrams = _select_tokens(
                keys, bigram_row_indices, cluster_ids, max_tokens - unigram_count
            )
            first_codes, second_codes = np.divmod(bigrams.codes, max(unigram_count, 1))
            vocabulary += [
                f"{vocabulary[a]} {vocabulary[b]}"
                for a, b in zip(first_codes, second_codes, strict=True)
            ]
            row_counts = np.append(row_counts, bigrams.row_counts)
            cluster_counts = np.append(cluster_counts, bigrams.cluster_counts)
        idf = np.log((1 + inputs.row_count) / (1 + row_counts)) + 1
        idf[unigram_count:] *= _BIGRAM_WEIGHT
        displayable = frozenset(compress(vocabulary, cluster_counts >= MIN_DISPLAYED_CLUSTERS))
        return cls(name, tokenizer, vocabulary, idf.tolist(), displayable)

    @property
    def is_list(self) -> bool:
        """Whether the tokens are list items, which form no bigrams."""
        return self.tokenizer.is_list

    def fit_term_weights(self, inputs: FeatureFrame, classes: Ints) -> TextEncoder:
        """Return the encoder with larger term weights for tokens that discriminate `classes`.

        Those tokens are then penalized less. The measure is the naive Bayes log-count ratio (Wang
        and Manning, Baselines and Bigrams, ACL 2012) between the classes in which a token is most
        and least frequent.
        """
        block = self.encode(inputs, Diagnostics())
        shape = int(classes.max()) + 1, self.width
        counts = 1 + cross_tabulate(
            classes[expand_row_indices(block.row_starts)], block.codes, shape
        )
        log_proportions = np.log(counts / counts.sum(axis=1, keepdims=True))
        log_count_ratios = log_proportions.max(axis=0) - log_proportions.min(axis=0)
        term_weights = np.sqrt(log_count_ratios + _LOG_RATIO_OFFSET) * self.term_weights
        return replace(self, term_weights=term_weights.tolist())

    @property
    def input_levels(self) -> dict[str, None]:
        return {}

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.width:,} {'items' if self.is_list else 'words and bigrams'})"

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> CsrBlock:
        documents, index = inputs.documents[self.name], self._vocabulary_index
        token_columns = np.array([index.columns.get(token, -1) for token in documents.tokens])
        columns = token_columns[documents.codes]
        row_indices = expand_row_indices(documents.row_starts)
        keys, bigram_row_indices = _find_bigrams(columns, row_indices, self.width)
        key_indices = np.searchsorted(index.bigram_keys, keys)
        is_bigram, is_unigram = index.bigram_keys[key_indices] == keys, columns >= 0
        unigram_cells = row_indices[is_unigram] * self.width + columns[is_unigram]
        bigram_cells = (
            bigram_row_indices[is_bigram] * self.width
            + index.bigram_columns[key_indices[is_bigram]]
        )
        cell_indices: Ints = np.concatenate([unigram_cells, bigram_cells])
        row_indices, columns = np.divmod(sort_unique(cell_indices), self.width)
        values = np.array(self.term_weights).take(columns)
        values /= np.sqrt(np.bincount(row_indices, values**2)).take(row_indices)
        row_starts = np.searchsorted(row_indices, np.arange(inputs.row_count + 1))
        return CsrBlock(row_starts, columns, values, span=slice(0, self.width))

    def _format_influential_tokens(
        self, inputs: FeatureFrame, weights: Floats, classes: Ints
    ) -> list[str]:
        """Return, for each row, the tokens that contribute most to the score of its class.

        Only tokens whose contribution has the sign of the row's total are listed.
        """
        block = self.encode(inputs, Diagnostics())
        row_indices = expand_row_indices(block.row_starts)
        contributions = weights[classes[row_indices], block.codes] * block.values
        aligned_contributions = (
            contributions
            * np.sign(np.bincount(row_indices, contributions, inputs.row_count))[row_indices]
        )
        order = np.lexsort((-aligned_contributions, row_indices))
        ranks_in_row = np.arange(len(order)) - block.row_starts[row_indices]
        is_selected = (ranks_in_row < _MAX_REASON_TOKENS) & (aligned_contributions[order] > 0)
        tokens_by_row: list[list[str]] = [[] for _ in range(inputs.row_count)]
        for row_index, code in zip(
            row_indices[is_selected].tolist(), block.codes[order[is_selected]].tolist(), strict=True
        ):
            tokens_by_row[row_index].append(f"'{format_token(self.vocabulary[code])}'")
        return [", ".join(tokens) or "no known word" for tokens in tokens_by_row]

    def find_top_tokens(self, weights: Floats, max_tokens: int) -> tuple[list[str], list[str]]:
        """Return the displayable tokens with the most positive and the most negative `weights`.

        Each list has up to `max_tokens` tokens, by descending magnitude.
        """
        order = np.argsort(-weights, kind="stable").tolist()
        order = [code for code in order if self.vocabulary[code] in self.displayable]
        positive_tokens = [
            self.vocabulary[code] for code in order[:max_tokens] if weights[code] > 0
        ]
        negative_tokens = [
            self.vocabulary[code] for code in order[::-1][:max_tokens] if weights[code] < 0
        ]
        return positive_tokens, negative_tokens

    def describe_rows(self, inputs: FeatureFrame, weights: Floats, classes: Ints) -> list[str]:
        return [
            f"{self.name} has {tokens}"
            for tokens in self._format_influential_tokens(inputs, weights, classes)
        ]

    def explain_value(self, inputs: FeatureFrame, weights: Floats) -> tuple[str, bool]:
        return self._format_influential_tokens(inputs, weights[None], np.zeros(1, dtype=np.intp))[
            0
        ], False

    def get_first_value(self, inputs: FeatureFrame) -> tuple[str, bool]:
        return "words", False

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        return [self.name] * inputs.row_count

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        raise DslrError(
            f"standard SQL cannot split {quote_text(self.name)} into words or items; train with "
            f"--drop {format_column_list([self.name])}"
        )

    def to_document(self) -> Document:
        term_weights = dict(zip(self.vocabulary, self.term_weights, strict=True))
        return {
            "name": self.name,
            "as_list": self.is_list,
            "tokenizer": self.tokenizer.version,
            "emphases": term_weights,
            "displayable": sorted(self.displayable),
        }

    @classmethod
    def from_document(cls, document: Document) -> TextEncoder:
        weight_by_token = get_field(document, "emphases", dict)
        term_weights = [get_field(weight_by_token, token, float) for token in weight_by_token]
        require_field(term_weights and min(term_weights) > 0, "emphases")
        require_field(1 <= get_field(document, "tokenizer", int) <= TOKENIZER_VERSION, "tokenizer")
        tokenizer = Tokenizer(get_field(document, "as_list", bool), document["tokenizer"])
        displayable = frozenset(get_list_field(document, "displayable", str))
        return cls(
            get_field(document, "name", str),
            tokenizer,
            list(weight_by_token),
            term_weights,
            displayable,
        )

    def serialize_weights(self, weights: Floats) -> Document:
        return {self.name: dict(zip(self.vocabulary, weights.tolist(), strict=True))}

    def deserialize_weights(self, document: Document) -> list[float]:
        weight_by_token = get_field(document, self.name, dict)
        return [get_field(weight_by_token, token, float) for token in self.vocabulary]

    @cached_property
    def _vocabulary_index(self) -> _VocabularyIndex:
        columns = {token: column for column, token in enumerate(self.vocabulary)}
        column_by_key = {}
        for token, column in columns.items():
            first, _, second = token.partition(" ")
            if not self.is_list and first in columns and second in columns:
                column_by_key[columns[first] * self.width + columns[second]] = column
        keys = sorted(column_by_key)
        sentinel_key = self.width**2
        return _VocabularyIndex(
            columns, np.array([*keys, sentinel_key]), np.array([*map(column_by_key.get, keys), 0])
        )


def _find_bigrams(codes: Ints, row_indices: Ints, vocabulary_size: int) -> tuple[Ints, Ints]:
    """Return the key and row index of each two adjacent known words. Unknown words have code −1."""
    is_known = codes >= 0
    is_same_row = row_indices[:-1] == row_indices[1:]
    is_bigram = is_same_row & is_known[:-1] & is_known[1:]
    keys = codes[:-1] * vocabulary_size + codes[1:]
    return keys[is_bigram], row_indices[:-1][is_bigram]


class _TokenCounts(NamedTuple):
    codes: Ints
    row_counts: Ints
    cluster_counts: Ints


def _select_tokens(
    codes: Ints,
    row_indices: Ints,
    cluster_ids: Ints | None,
    max_count: int,
    spellings: Sequence[str] | None = None,
) -> _TokenCounts:
    """Return up to `max_count` of the most frequent `codes` that occur in several clusters.

    Token i is in row `row_indices[i]`. Without `cluster_ids`, each row is a cluster. Ties are
    ordered by `spellings`, if given, so that the result is independent of the row order.
    """
    tokens, row_counts = count_clusters_per_code(codes, row_indices)
    cluster_counts = (
        row_counts
        if cluster_ids is None
        else count_clusters_per_code(codes, cluster_ids[row_indices])[1]
    )
    selected = np.flatnonzero(cluster_counts >= MIN_SAVED_CLUSTERS)
    if spellings is not None:
        selected_spellings = [spellings[code] for code in tokens[selected].tolist()]
        selected = selected[sorted(range(len(selected)), key=selected_spellings.__getitem__)]
    selected = selected[np.argsort(-row_counts[selected], kind="stable")[:max_count]]
    return _TokenCounts(tokens[selected], row_counts[selected], cluster_counts[selected])
