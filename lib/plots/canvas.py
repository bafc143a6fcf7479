"""Figure output: to a file, to SVG bytes or to an interactive window."""

import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy import matplotlib.pyplot as plt

from ..utils.diagnostics import Diagnostics
from ..utils.files import write_file
from . import REQUESTED_BACKEND
from .style import apply_style

Drawing = Callable[[Figure], None]
Panel = Callable[[Axes], None]

_FILE_DPI = 130
_WINDOW_DPI = 92
_WINDOW_INCHES = (14, 7)  # 1288 by 644 pixels: with its toolbar it fits a 1366 by 768 screen.


def resize_figure(figure: Figure, width: float, height: float) -> None:
    """Set `figure` to `width` by `height` inches, or to at most _WINDOW_INCHES in a window."""
    if figure.canvas.manager:
        width, height = min(width, _WINDOW_INCHES[0]), min(height, _WINDOW_INCHES[1])
    figure.set_size_inches(width, height)


def draw_single_panel(figure: Figure, panel: Panel, width: float, height: float) -> None:
    """Resize `figure` to `width` by `height` inches, and draw `panel` as its only subplot."""
    resize_figure(figure, width, height)
    panel(figure.add_subplot())


@contextmanager
def _use_style(diagnostics: Diagnostics) -> Iterator[None]:
    """Apply the shared style and capture warnings. Report missing glyphs to `diagnostics`."""
    apply_style()
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        yield
    if any("Glyph" in str(warning.message) for warning in caught_warnings):
        diagnostics.add(
            "no font has some of the labels' characters; install one, such as Noto Sans CJK"
        )


def save_figure(drawing: Drawing, path: str, diagnostics: Diagnostics) -> None:
    """Write `drawing` to `path`, in the image format that its suffix names."""
    buffer = io.BytesIO()
    with rc_context(), _use_style(diagnostics):  # rc_context restores a notebook's rcParams.
        _create_figure(drawing).savefig(buffer, format=path.rpartition(".")[2].lower())
    write_file(path, [buffer.getvalue()])


def render_svg(drawing: Drawing) -> bytes:
    """Return `drawing` as SVG with text elements, so that browser fonts render any script."""
    buffer = io.BytesIO()
    with rc_context(), _use_style(Diagnostics()):
        rcParams["font.family"] = [*rcParams["font.family"], "sans-serif"]
        rcParams["svg.fonttype"] = "none"
        rcParams["svg.hashsalt"] = "dslr"  # A fixed salt and no date make the output reproducible.
        _create_figure(drawing).savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def _create_figure(drawing: Drawing) -> Figure:
    figure = Figure(layout="constrained", dpi=_FILE_DPI)
    drawing(figure)
    return figure


def open_window(
    drawing: Drawing, title: str, diagnostics: Diagnostics
) -> Callable[[], None] | None:
    """Draw `drawing` in a window named `title`.

    Return a function that shows the window and blocks until it is closed, or None if no
    interactive backend is available.
    """
    with _use_style(diagnostics):
        try:
            if REQUESTED_BACKEND:
                plt.switch_backend(REQUESTED_BACKEND)
            figure = plt.figure(title, layout="constrained", dpi=_WINDOW_DPI)
        except Exception as error:  # Each GUI toolkit raises different exception types.
            diagnostics.add(f"no window could be opened ({error}), so the figure is saved")
            return None
        if figure.canvas.required_interactive_framework is None:
            plt.close(figure)
            if not REQUESTED_BACKEND and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
                diagnostics.add(
                    "a window needs tkinter (python3-tk) or PyQt, so the figure is saved"
                )
            return None
        drawing(figure)
        figure.draw_without_rendering()
    warnings.filterwarnings("ignore", "Glyph")
    return plt.show
