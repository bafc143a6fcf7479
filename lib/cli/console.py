"""Console I/O: results to stdout, notes and progress to stderr, exceptions to exit codes."""

import argparse
import gc
import io
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NoReturn
lazy import shutil

from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import escape_unprintable
from .parser import Parser

EXIT_OK, EXIT_BELOW_TARGET, EXIT_BAD_INPUT, EXIT_INTERNAL_ERROR, EXIT_BROKEN_PIPE = 0, 1, 2, 70, 141
_EXIT_SIGNAL_BASE = 128  # Shells report termination by signal N as 128 + N.
_STATUS_DELAY_SECONDS, _STATUS_REFRESH_SECONDS = 1.0, 0.1
_ERASE_LINE = "\r\x1b[K"


class _TerminationSignal(BaseException):
    """Unwinds the stack like KeyboardInterrupt, so that temporary files are removed."""


def _raise_termination_signal(signal_number: int, _: object) -> NoReturn:
    raise _TerminationSignal(signal_number)


def run_command(
    parser: Parser, command: Callable[[argparse.Namespace], int], argv: Sequence[str] | None
) -> int:
    """Run `command` on the parsed `argv`, and return the exit code. An error prints one line."""
    _prepare_streams()
    _install_signal_handlers()
    has_parquet_argument = any(
        argument.lower().endswith(".parquet") or os.path.isdir(argument)
        for argument in argv or sys.argv
    )
    if "pandas" not in sys.modules and not has_parquet_argument:
        # pandas would import pyarrow even if it is unused, which costs 35 MB and 0.1 s.
        sys.modules.setdefault("pyarrow", None)  # type: ignore[arg-type]
    # Idle BLAS threads would otherwise busy-wait on the cores that the thread pool needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    gc.disable()  # Importing and parsing allocate many objects and little garbage.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # Results are checked for overflow.
            exit_code = command(parser.parse_args(argv))
        sys.stdout.flush()
        return exit_code
    except BrokenPipeError:
        _discard_stdout()
        return EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        return _terminate_by_signal(signal.SIGINT, parser.prog)
    except _TerminationSignal as termination:
        return _terminate_by_signal(termination.args[0], parser.prog)
    except Exception as error:
        message, exit_code = _describe_error(error)
    finally:
        gc.freeze()  # Skips the final garbage collection at exit.
        gc.enable()
    _print_stderr(f"{parser.prog}: error: {message}")
    return exit_code


def _install_signal_handlers() -> None:
    """Handle SIGTERM and SIGHUP. An ignored signal, such as SIGHUP under nohup, stays ignored."""
    for name in ("SIGTERM", "SIGHUP"):
        signal_number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if signal_number and signal.getsignal(signal_number) == signal.SIG_DFL:
            with suppress(ValueError):  # Only the main thread can set a handler.
                signal.signal(signal_number, _raise_termination_signal)


def _terminate_by_signal(signal_number: int, program: str) -> int:
    """Re-raise `signal_number`: a shell aborts a loop only if the signal killed the process."""
    with suppress(OSError):  # After SIGHUP there is no terminal to write to.
        _print_stderr(f"{program}: error: interrupted")
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
    return _EXIT_SIGNAL_BASE + signal_number  # PID 1 of a container ignores the signal.


def _describe_error(error: Exception) -> tuple[str, int]:
    """Return the one-line message and the exit code for `error`."""
    if isinstance(error, DslrError):
        return str(error), EXIT_BAD_INPUT
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows, or fewer columns (--features)", EXIT_BAD_INPUT
    if isinstance(error, ModuleNotFoundError):
        advice = "run make, then activate .venv: . .venv/bin/activate"
        return f"{error.name} is missing; {advice}", EXIT_BAD_INPUT
    if isinstance(error, OSError):
        _discard_stdout()
        return f"{error.filename or 'input or output'}: {error.strerror or error}", EXIT_BAD_INPUT
    if sys.flags.dev_mode:
        raise error
    return f"{error!r} is a bug in DSLR; `python -X dev` shows the traceback", EXIT_INTERNAL_ERROR


def _prepare_streams() -> None:
    """Replace each closed standard stream with the null device, and set stdout to UTF-8."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_diagnostics(diagnostics: Diagnostics) -> None:
    """Print each message of `diagnostics` to stderr, as a note."""
    for note in diagnostics:
        _print_stderr(f"note: {note}")


def write_stdout(chunks: Iterable[str]) -> None:
    """Write `chunks` to stdout. Control characters are escaped only if it is a terminal."""
    is_terminal = sys.stdout.isatty()
    for chunk in chunks:
        sys.stdout.write(
            "\n".join(map(escape_unprintable, chunk.split("\n"))) if is_terminal else chunk
        )


def get_terminal_width() -> int | None:
    """Return the terminal's column count, or None if stdout is not a terminal."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


class StatusLine:
    """A progress line on stderr, shown only on a terminal and after _STATUS_DELAY_SECONDS."""

    def __init__(self) -> None:
        self._next_update_time = (
            time.monotonic() + _STATUS_DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        )
        self._is_visible = False

    def __call__(self, text: str) -> None:
        if time.monotonic() >= self._next_update_time:
            self._next_update_time = time.monotonic() + _STATUS_REFRESH_SECONDS
            self._is_visible = True
            print(_ERASE_LINE + text, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Erase the line, if it is visible."""
        if self._is_visible:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _print_stderr(line: str) -> None:
    print(escape_unprintable(line), file=sys.stderr)


def _discard_stdout() -> None:
    """Redirect stdout to the null device, so that Python's flush at exit cannot fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
