"""Vectorized detection of row boundaries in a well-formed block, without parsing its fields."""

from codecs import BOM_UTF8
from dataclasses import dataclass

import numpy as np

from ...utils.arrays import Bools, Ints
from .layout import CsvLayout
from .strict import contains_complete_rows

_QUOTE, _LINE_FEED = b'"\n'


@dataclass(frozen=True)
class RawRows:
    """The unparsed rows of a block, indexable by row."""

    block: bytes
    ends: Ints  # The offset of the line feed that terminates each row.
    line_count: int  # Exceeds the row count if a quoted cell spans several lines.

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, row_index: int) -> bytes:
        start = self.ends[row_index - 1] + 1 if row_index else 0
        return self.block[start : self.ends[row_index]]

    @property
    def starts(self) -> Ints:
        return np.append(0, self.ends[:-1] + 1)

    def join_rows(self, row_indices: Ints) -> bytes:
        """Return the rows at `row_indices`, separated by line feeds."""
        return b"\n".join(self[index] for index in row_indices.tolist())


def find_rows(layout: CsvLayout, block: bytes) -> RawRows | None:
    """Return the rows of `block`, or None if it requires the strict parser.

    Every row must have `layout.field_count` fields, and quotes may only enclose entire cells.
    """
    if layout.separator == " " or not block or block.startswith(BOM_UTF8) or not _is_utf8(block):
        return None
    data = np.frombuffer(block, np.uint8)
    line_ends = np.flatnonzero(data == _LINE_FEED)
    is_separator = data == ord(layout.separator)
    ends_in_quotes = np.zeros(len(line_ends), dtype=bool)
    if b'"' in block:
        is_quoted = _compute_quoted_mask(data, ord(layout.separator))
        if is_quoted is None:
            return None
        is_separator &= ~is_quoted
        ends_in_quotes = is_quoted[line_ends]
    rows = RawRows(block, ends=line_ends[~ends_in_quotes], line_count=len(line_ends))
    if not _have_expected_fields(layout, rows, is_separator):
        return None
    multiline_indices = set(np.searchsorted(rows.ends, line_ends[ends_in_quotes]).tolist())
    for row_index in multiline_indices:
        if contains_complete_rows(layout, rows[row_index].decode().split("\n")):
            return None
    return rows


def _is_utf8(block: bytes) -> bool:
    return block.isascii() or block.decode(errors="replace").encode() == block


def _compute_quoted_mask(data: np.typing.NDArray[np.uint8], separator: int) -> Bools | None:
    """Return the mask of quoted bytes in `data`, or None if a quote is unpaired or mid-cell."""
    is_quote = data == _QUOTE
    quote_offsets = np.flatnonzero(is_quote)
    opening, closing = quote_offsets[::2], quote_offsets[1::2]
    if len(opening) != len(closing):
        return None
    # For a quote at offset 0, the index wraps to data[-1], which is a line feed.
    adjacent_bytes = data.take(np.concatenate([opening - 1, closing + 1]))
    if not np.isin(adjacent_bytes, [separator, _LINE_FEED, _QUOTE]).all():
        return None
    is_quoted: Bools = np.logical_xor.accumulate(is_quote)
    return is_quoted


def _have_expected_fields(layout: CsvLayout, rows: RawRows, is_separator: Bools) -> bool:
    """Return whether all `rows` have `layout.field_count` fields, with any extra ones empty."""
    starts = rows.starts
    count_dtype = np.min_scalar_type((rows.ends - starts).max())  # The narrowest is the fastest.
    separator_counts = np.add.reduceat(is_separator.view(np.uint8), starts, dtype=count_dtype)
    if (separator_counts != layout.field_count - 1).any():
        return False
    extra_field_count = layout.field_count - len(layout.names)
    trailing_offsets = rows.ends[:, None] - np.arange(1, extra_field_count + 1)
    return bool(is_separator[trailing_offsets].all())
