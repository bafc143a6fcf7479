"""Validation of output paths, and atomic file writes."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import DslrError

# Suffixes that imply a file format.
_FORMAT_SUFFIXES = (
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".feather", ".json", ".tsv", ".html"),
    *(".gz", ".zip", ".pkl", ".pickle", ".npy", ".png", ".svg", ".pdf"),
)


def validate_suffix(path: str, content_suffix: str) -> None:
    """Raise DslrError if the suffix of `path` implies a format other than `content_suffix`."""
    suffix = Path(path).suffix.lower()
    if suffix in _FORMAT_SUFFIXES and suffix != content_suffix:
        raise _create_write_error(
            path, f"the content is {content_suffix[1:].upper()}, not {suffix}"
        )


def validate_output_path(path: str, other_paths: Collection[str | None]) -> None:
    """Raise DslrError if `path` is not writable, or is one of `other_paths` or inside one."""
    if path == "-" or (_is_stream(path) and not os.path.isfile(path)):
        return
    target = Path(os.path.realpath(path))
    if any(other_path and is_same_file(path, other_path) for other_path in other_paths):
        reason = "this command also uses that file"
    elif _is_stream(path):
        return
    elif any(Path(os.path.realpath(other)) in target.parents for other in other_paths if other):
        reason = "it is inside an input directory"
    elif target.is_dir() or path.endswith(os.sep):
        reason = "it is a directory"
    elif not target.parent.is_dir():
        reason = "its directory does not exist"
    elif not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        reason = "permission denied"
    else:
        return
    raise _create_write_error(path, reason)


def _create_write_error(path: str, reason: str | None) -> DslrError:
    return DslrError(f"cannot write {path}: {reason}; choose another output path")


def write_file(path: str, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to `path` atomically."""
    with open_atomic(path) as stream:
        stream.writelines(chunks)


@contextmanager
def open_atomic(path: str) -> Iterator[IO[bytes]]:
    """Open `path` for an atomic write: it keeps its old content unless the block completes.

    A device or a pipe is written directly.
    """
    try:
        with open(path, "ab") if _is_stream(path) else _open_temporary(path) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _create_write_error(path, error.strerror) from error


@contextmanager
def _open_temporary(path: str) -> Iterator[IO[bytes]]:
    """Open a temporary file in the directory of `path`, and rename it to `path` on success."""
    target = Path(os.path.realpath(path))
    temporary_path = target.with_name(f".dslr-{os.urandom(6).hex()}.tmp")
    try:
        with temporary_path.open("xb") as stream:
            if target.exists():
                _copy_owner_and_mode(target, temporary_path)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_owner_and_mode(source_path: Path, destination_path: Path) -> None:
    file_status = source_path.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # chown may need root, and some file systems have no owners.
            os.chown(destination_path, -1, file_status.st_gid)
            os.chown(destination_path, file_status.st_uid, -1)
    destination_path.chmod(file_status.st_mode)


def _is_stream(path: str) -> bool:
    """Return whether `path` is a device or a pipe, which a rename would destroy."""
    is_special_file = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special_file or path.startswith(("/dev/std", "/dev/fd/"))


def is_same_file(output_path: str, other_path: str) -> bool:
    """Return whether `output_path` and `other_path` are one file. `other_path` "-" is stdin."""
    try:
        file_status = os.fstat(sys.stdin.fileno()) if other_path == "-" else os.stat(other_path)
        return os.path.samestat(os.stat(output_path), file_status)
    except OSError:  # One of the files does not exist yet.
        return os.path.realpath(output_path) == os.path.realpath(other_path)
