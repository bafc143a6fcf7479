"""The encoders of a model, their column layout, and construction of the design matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..schema.schema import FeatureFrame
from ..utils.arrays import Bools, Floats
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import quote_text
from .csr_block import CsrBlock
from .encoder import VARIABLE_ENTRY_COUNT, Encoder, Entries
from .matrix import DesignMatrix

MAX_NUMERIC_FEATURES = 2000
MAX_TERMS = 50_000


def validate_limit(count: int, plural_noun: str, limit: int, scope: str = "") -> None:
    """Raise DslrError if `count` exceeds `limit`. `plural_noun` and `scope` word the message."""
    if count > limit:
        problem = f"there are {count:,} {plural_noun}, and {scope}the limit is {limit:,}"
        raise DslrError(f"{problem}; use --features or --drop")


@dataclass(frozen=True)
class Design:
    """A model's encoders. Iteration yields each with its columns; column 0 is the intercept."""

    encoders: Sequence[Encoder]

    @cached_property
    def spans(self) -> list[slice]:
        """Each encoder's columns: dense encoders first, then sparse ones by width, text last."""

        def get_sort_key(index: int) -> tuple[bool, bool, int]:
            encoder = self.encoders[index]
            return (
                encoder.entries_per_row == VARIABLE_ENTRY_COUNT,
                encoder.entries_per_row != 0,
                encoder.width,
            )

        spans = [slice(0)] * len(self.encoders)
        start = 1
        for index in sorted(range(len(self.encoders)), key=get_sort_key):
            spans[index] = slice(start, start + self.encoders[index].width)
            start = spans[index].stop
        return spans

    @cached_property
    def width(self) -> int:
        return 1 + sum(encoder.width for encoder in self.encoders)

    def __iter__(self) -> Iterator[tuple[Encoder, slice]]:
        return zip(self.encoders, self.spans, strict=True)

    def select_encoders[T: Encoder](self, encoder_type: type[T]) -> list[tuple[T, slice]]:
        """Return the encoders of `encoder_type`, each with its columns."""
        return [(encoder, span) for encoder, span in self if isinstance(encoder, encoder_type)]

    def find_encoder[T: Encoder](self, encoder_type: type[T], name: str) -> tuple[T, slice] | None:
        """Return the encoder of `encoder_type` that is called `name`, with its columns."""
        return next(
            (term for term in self.select_encoders(encoder_type) if term[0].name == name), None
        )

    def validate_training_limits(self) -> None:
        """Like `validate_limits`, and also raise if there are too many dense columns to fit."""
        dense_count = sum(not encoder.entries_per_row for encoder in self.encoders)
        validate_limit(dense_count, "numeric features", MAX_NUMERIC_FEATURES)
        self.validate_limits()

    def validate_limits(self) -> None:
        """Raise DslrError if there are too many terms, or duplicate terms."""
        term_counts = Counter(term for encoder in self.encoders for term in encoder.terms)
        validate_limit(term_counts.total(), "terms", MAX_TERMS)
        if len(term_counts) < term_counts.total():
            name = term_counts.most_common(1)[0][0]
            raise DslrError(f"two terms would be named {quote_text(name)}; rename a column")

    def get_fixed_mask(self, is_penalized: bool) -> Bools:
        """Return the mask, shape (width,), of the weights that are fixed at 0 during the fit."""
        is_fixed = np.zeros(self.width, dtype=bool)
        for encoder, span in self:
            is_fixed[span][encoder.get_fixed_columns(is_penalized)] = True
        return is_fixed

    def complete_weights(self, theta: Floats) -> Floats:
        """Return a copy of `theta` with each encoder's dependent weights computed."""
        theta = theta.copy()
        for encoder, span in self:
            encoder.complete_weights(theta[:, span])
        return theta

    def iter_contributions(self, x: DesignMatrix, theta: Floats) -> Iterator[Floats]:
        """Yield each encoder's contribution to the scores of `x`, shape (k, n).

        Contributions are relative to the mean training row.
        """
        for encoder, span in self:
            yield (
                x.compute_contributions(theta, span)
                - (theta[:, span] @ encoder.get_mean_row())[:, None]
            )

    def compute_baseline_scores(self, theta: Floats) -> Floats:
        """Return the scores of the mean training row under `theta`, shape (k,)."""
        scores = theta[:, 0].copy()
        for encoder, span in self:
            scores += theta[:, span] @ encoder.get_mean_row()
        return scores

    def build_matrix(
        self, inputs: FeatureFrame, diagnostics: Diagnostics, *, release_inputs: bool = False
    ) -> DesignMatrix:
        """Encode `inputs` as a design matrix, and add any warnings to `diagnostics`.

        `release_inputs` frees each column of `inputs` after its last use, to reduce peak memory.
        """
        sorted_encoders = sorted(self, key=lambda pair: pair[1].start)
        entry_spans = [
            span for encoder, span in sorted_encoders for _ in range(encoder.entries_per_row)
        ]
        dense_count = sum(not encoder.entries_per_row for encoder in self.encoders)
        dense = np.empty((1 + dense_count, inputs.row_count))
        dense[0] = 1
        code_dtype = np.int16 if self.width < 2**15 else np.int32
        codes = np.empty((len(entry_spans), inputs.row_count), code_dtype)
        values, csr_blocks = None, []
        next_entry = 0
        last_consumer = {
            column: encoder for encoder, _ in sorted_encoders for column in encoder.input_levels
        }
        for encoder, span in sorted_encoders:
            encoded = encoder.encode(inputs, diagnostics)
            if isinstance(encoded, Entries):
                entry_slice = slice(next_entry, next_entry + encoder.entries_per_row)
                next_entry = entry_slice.stop
                codes[entry_slice] = encoded.codes + span.start
                if encoded.values is not None:
                    values = np.ones(codes.shape) if values is None else values
                    values[entry_slice] = encoded.values
            elif isinstance(encoded, CsrBlock):
                csr_blocks.append(replace(encoded, span=span))
            else:
                dense[span.start] = encoded
            for column in encoder.input_levels:
                if release_inputs and last_consumer[column] is encoder:
                    inputs.release_column(column)
        return DesignMatrix(dense.T, codes, values, entry_spans, csr_blocks)
