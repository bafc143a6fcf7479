"""Bar charts of a linear model's largest standardized coefficients and token coefficients."""

import numpy as np
from matplotlib.axes import Axes

from ..encoders.text import TextEncoder
from ..model.predictor import Predictor
from ..schema.documents import format_token
from . import palette, style
from .labels import wrap_label, wrap_labels

_MAX_TERMS = 15
_MAX_BARS_PER_TERM = 6  # With more classes, markers replace the bars.


def get_class_colors(model: Predictor, classes: list[str]) -> list[str]:
    """Return the color of each of `classes`: the text color if `model` has only one score."""
    color_by_class = dict(zip(model.classes, palette.choose_colors(model.classes), strict=True))
    return [style.TEXT_COLOR if len(model.theta) == 1 else color_by_class[name] for name in classes]


def draw_top_tokens(axes: Axes, model: Predictor, column_name: str, max_tokens: int) -> None:
    """Draw the most positive and most negative token coefficients of the text `column_name`.

    Each sign gets half of `max_tokens`. The class is the one whose coefficients for this column
    have the largest L1 norm.
    """
    encoder, span = next(
        term for term in model.design.select_encoders(TextEncoder) if term[0].name == column_name
    )
    class_index = int(np.abs(model.theta[:, span]).sum(axis=1).argmax())
    weights, colors = model.theta[class_index, span], get_class_colors(model, model.modeled_classes)
    positive_tokens, negative_tokens = encoder.find_top_tokens(weights, max_tokens // 2)
    tokens = positive_tokens + negative_tokens[::-1]
    weight_by_token = dict(zip(encoder.vocabulary, weights, strict=True))
    bar_color = colors[class_index] if len(colors) > 1 else style.MUTED_COLOR
    axes.barh(range(len(tokens)), [weight_by_token[token] for token in tokens], color=bar_color)
    axes.axvline(0, color=style.MUTED_COLOR, linewidth=0.8)
    _label_rows(axes, list(map(format_token, tokens)))
    axes.set_xlabel(f"Coefficient for {wrap_label(describe_scored_class(model, class_index), 24)}")


def describe_scored_class(model: Predictor, class_index: int = 0) -> str:
    """Return the class that a higher score in row `class_index` of `model.theta` favors."""
    return model.positive or (
        model.modeled_classes[class_index] if len(model.theta) > 1 else "a higher class"
    )


def draw_coefficients(axes: Axes, model: Predictor) -> None:
    """Draw the largest standardized coefficients of `model`.

    If it has text columns, draw the top tokens of the first one instead.
    """
    for name in model.schema.tokenizers:
        draw_top_tokens(axes, model, name, max_tokens=20)
        axes.set_title(f"Top tokens in {wrap_label(name, 40)}")
        return
    specs = [
        (spec, span) for encoder, span in model.design for spec in encoder.list_coefficient_specs()
    ]
    columns = [span.start + spec.column for spec, span in specs]
    weights = model.theta[:, columns] * [spec.standard_deviation / spec.unit for spec, _ in specs]
    top_indices = np.argsort(-np.abs(weights).max(axis=0), kind="stable")[:_MAX_TERMS]
    y, colors = np.arange(len(top_indices)), get_class_colors(model, model.modeled_classes)
    for class_index, color in enumerate(colors):
        if len(colors) > _MAX_BARS_PER_TERM:
            marker = palette.choose_markers(len(colors))[class_index]
            axes.plot(weights[class_index, top_indices], y, marker, color=color, markersize=4)
        else:
            height = 0.8 / len(colors)
            centers = y - 0.4 + (class_index + 0.5) * height
            bar_color = color if len(colors) > 1 else style.MUTED_COLOR
            axes.barh(centers, weights[class_index, top_indices], height, color=bar_color)
    axes.axvline(0, color=style.MUTED_COLOR, linewidth=0.8)
    _label_rows(axes, [specs[index][0].term for index in top_indices])
    unit = (
        f"Log-odds of {wrap_label(describe_scored_class(model), 24)}"
        if len(colors) == 1
        else "Score"
    )
    suffix = f" (largest {len(top_indices)} of {len(specs)})" * (len(top_indices) < len(specs))
    axes.set(title=f"Standardized coefficients{suffix}", xlabel=f"{unit} per standard deviation")


def _label_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(
        range(len(names)), wrap_labels(names, 30, max_lines=2 if len(names) <= _MAX_TERMS else 1)
    )
    padding = max(4 - len(names), 0) / 2  # Keeps a single bar from filling the panel.
    axes.set_ylim(len(names) - 0.4 + padding, -0.6 - padding)
