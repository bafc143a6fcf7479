"""Reading a file, an archive or a pipe as UTF-8 blocks of complete lines."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO
lazy import gzip
lazy import shutil
lazy import tempfile
lazy import weakref
lazy import zipfile
lazy import zlib

from ...options.dialect import BACKSLASH, Dialect
from ...utils.errors import DslrError
from ...utils.text import format_list

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 16 << 20
_MIN_FIRST_BLOCK_LINES = 20  # The layout and the first rows are read from the first block.
_WIDE_LINE_BYTES = 800
_MAX_LINES_PER_CELL = 200


class ByteSource:
    """The bytes of the file `path`, or of standard input if `path` is "-".

    With `single_pass`, the caller makes a single pass, so a pipe is not buffered.
    """

    def __init__(self, path: str, dialect: Dialect, single_pass: bool) -> None:
        self.path, self.encoding = path, dialect.encoding
        self._has_backslash_escapes = dialect.quotes == BACKSLASH
        self.name = "standard input" if path == "-" else path
        self._buffer: IO[bytes] | None = None
        if not single_pass and (path == "-" or not os.path.isfile(path)):
            buffer = tempfile.SpooledTemporaryFile(BLOCK_BYTES)  # noqa: SIM115
            weakref.finalize(self, buffer.close)
            with self._open_stream() as stream:
                shutil.copyfileobj(stream, buffer)
            self._buffer = buffer

    def create_error(self, problem: str, line_number: int | None = None) -> DslrError:
        """Return an error for `problem` that names this source and `line_number`."""
        return DslrError(f"{self.name}{f', line {line_number}' if line_number else ''}: {problem}")

    @property
    def size(self) -> int:
        """The size on disk in bytes, or 0 if the source is not a regular file."""
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0

    def iter_blocks(self) -> Iterator[bytes]:
        """Yield blocks of LF-terminated lines, split outside quotes where quotes are balanced."""
        remainder, is_first_block = b"", True
        for chunk_index, chunk in enumerate(self._iter_utf8_chunks()):
            data = remainder + (chunk if chunk_index else chunk.removeprefix(codecs.BOM_UTF8))
            if b"\0" in chunk:
                raise self._create_binary_data_error()
            if self._has_backslash_escapes:
                data = data.replace(b'\\"', b'""')
            # A final CR may be the first half of a CR LF.
            pending_cr = b"\r" if data.endswith(b"\r") and chunk else b""
            if b"\r" in data:
                data = data.removesuffix(pending_cr).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            self._validate_line_length(data, len(remainder))
            if len(chunk) < BLOCK_BYTES:
                data += b"\n" * len(pending_cr)
                yield data if data.endswith(b"\n") else data + b"\n"
                return
            block_end = _find_last_row_end(data)
            is_extendable = is_first_block and len(data) < 2 * MAX_LINE_BYTES
            if is_extendable and _count_closed_lines(data, block_end) < _MIN_FIRST_BLOCK_LINES:
                block_end = 0
            remainder = data[block_end:] + pending_cr
            if block_end:
                is_first_block = False
                yield data[:block_end]

    def _validate_line_length(self, data: bytes, boundary: int) -> None:
        """Raise if the line of `data` that spans the offset `boundary` exceeds MAX_LINE_BYTES."""
        start, end = data.rfind(b"\n", 0, boundary) + 1, data.find(b"\n", boundary)
        if (len(data) if end < 0 else end) - start > MAX_LINE_BYTES:
            raise self.create_error(
                f"a line is longer than {MAX_LINE_BYTES >> 20} MB, which is the limit; shorten "
                "its longest cell, or check that the file is CSV"
            )

    def decode(self, block: bytes) -> str:
        """Decode `block` as UTF-8, or raise an error that suggests another --encoding."""
        try:
            return block.decode()
        except UnicodeError as error:
            raise self._create_encoding_error(block) from error

    def _iter_utf8_chunks(self) -> Iterator[bytes]:
        """Yield the content as UTF-8, in chunks of at least BLOCK_BYTES except at the end."""
        is_utf8 = codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
        with self._open_stream() as stream:
            decoder = codecs.getincrementaldecoder(self.encoding)()
            pending, read_size = b"", BLOCK_BYTES
            while True:
                raw = stream.read(read_size)
                is_last = len(raw) < read_size
                # pandas has a fixed cost per column and block. With 500 columns, blocks of twice
                # the size are read 25% faster.
                is_wide = raw.find(b"\n", 0, _WIDE_LINE_BYTES) < 0
                read_size = 2 * BLOCK_BYTES if is_wide else BLOCK_BYTES
                if not is_last:  # Ending at a line boundary avoids copies in iter_blocks.
                    raw = b"".join((raw, stream.readline(BLOCK_BYTES)))
                try:
                    pending += raw if is_utf8 else decoder.decode(raw, is_last).encode()
                except UnicodeError as error:
                    raise self._create_encoding_error(raw) from error
                if is_last or len(pending) >= BLOCK_BYTES:
                    yield pending
                    pending = b""
                if is_last:
                    yield b""  # Signals EOF if transcoding grew the last chunk to BLOCK_BYTES.
                    return

    @contextmanager
    def _open_stream(self) -> Iterator[IO[bytes] | io.BufferedIOBase]:
        error_types: tuple[type[Exception], ...] = (OSError, EOFError)
        try:
            with ExitStack() as stack:
                if self._buffer:
                    self._buffer.seek(0)
                    yield self._buffer
                elif self.path == "-":
                    yield sys.stdin.buffer
                elif self.path.lower().endswith(".gz"):
                    error_types += (zlib.error,)
                    yield stack.enter_context(gzip.open(self.path))
                elif self.path.lower().endswith(".zip"):
                    # An encrypted archive raises RuntimeError.
                    error_types += (zipfile.BadZipFile, zlib.error, RuntimeError)
                    archive = stack.enter_context(zipfile.ZipFile(self.path))
                    yield stack.enter_context(archive.open(self._select_member(archive.namelist())))
                else:
                    yield stack.enter_context(open(self.path, "rb"))
        except error_types as error:
            cause = getattr(error, "strerror", None) or error
            problem = f"cannot read {self.name}: {cause}; give the path of a CSV file"
            raise DslrError(problem) from error

    def _select_member(self, members: list[str]) -> str:
        """Return the only CSV or TSV file among a zip archive's `members`, or else its only file.

        Directories and macOS metadata are ignored.
        """
        files = [name for name in members if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
        candidates = [name for name in files if name.lower().endswith((".csv", ".tsv"))] or files
        if len(candidates) != 1:
            listing = format_list(candidates, 5) or "no file"
            raise self.create_error(f"the archive holds {listing}; unzip it, and give one CSV file")
        return candidates[0]

    def _create_binary_data_error(self) -> DslrError:
        return self.create_error(
            f"this is not {self.encoding.upper()} text (it has NUL bytes); for Excel's 'Unicode "
            "Text' pass --encoding utf-16; binary data must be named .xlsx, .parquet, .zip or .gz"
        )

    def _create_encoding_error(self, content: bytes) -> DslrError:
        codec_name = codecs.lookup(self.encoding).name
        if b"\0" in content and not codec_name.startswith(("utf-16", "utf-32")):
            return self._create_binary_data_error()
        advice = "for a CSV from Excel try --encoding cp1252"
        if codec_name == "cp1252":
            advice = "try --encoding utf-8, or --encoding latin1, which reads any byte"
        return self.create_error(f"this is not {self.encoding.upper()} text; {advice}")


def _count_closed_lines(data: bytes, end: int) -> int:
    """Return the number of lines in `data[:end]` that precede any unclosed quote."""
    if b'"' in data and data.count(b'"', 0, end) % 2:
        end = data.rfind(b'"', 0, end)
    return data.count(b"\n", 0, end)


def _find_last_row_end(data: bytes) -> int:
    """Return the offset after the last LF of `data` outside quotes, or else after its last LF."""
    last_line_end = data.rfind(b"\n") + 1
    if b'"' not in data:
        return last_line_end
    offset, quote_count = last_line_end, data.count(b'"', 0, last_line_end)
    for _ in range(_MAX_LINES_PER_CELL):
        if not offset:
            break
        if quote_count % 2 == 0:
            return offset
        line_start = data.rfind(b"\n", 0, offset - 1) + 1
        quote_count -= data.count(b'"', line_start, offset)
        offset = line_start
    return last_line_end
