"""Helpers that extract the text, points and legend of a saved matplotlib figure."""

import itertools

import pandas as pd
from matplotlib.colors import to_hex


def get_legend_colors(figure):
    legend = figure.legends[0] if figure.legends else figure.axes[0].get_legend()
    return {
        text.get_text(): to_hex(handle.get_color())
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }


def get_points(figure):
    """Return the coordinates (a, b) and legend class (y) of each point, in drawing order."""
    class_by_color = {color: name for name, color in get_legend_colors(figure).items()}
    rows = [
        (x, y, class_by_color[to_hex(line.get_color())])
        for line in figure.axes[0].lines
        for x, y in line.get_xydata()
    ]
    return pd.DataFrame(rows, columns=["a", "b", "y"])


def get_tick_labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def get_figure_text(get_drawn_texts):
    return " ".join(" ".join(text for text, _ in get_drawn_texts()[0]).split())


def assert_legible(get_drawn_texts):
    """Assert that every text is inside the figure and overlaps no other text."""
    texts, figure_box = get_drawn_texts()
    assert len(texts) > 5
    assert [
        text
        for text, box in texts
        if not (figure_box.contains(*box.min) and figure_box.contains(*box.max))
    ] == []
    assert [
        (text_a, text_b)
        for (text_a, box_a), (text_b, box_b) in itertools.combinations(texts, 2)
        if box_a.padded(-1).overlaps(box_b)
    ] == []
