"""The evaluation figure: confusion matrix, and cost, calibration, ROC and precision-recall."""

import math
from functools import partial

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..analysis.evaluation import Evaluation
from ..metrics.decision import compute_cost_curve
from ..reports.scores import format_headline
from . import performance, style
from .canvas import Panel, resize_figure
from .labels import wrap_labels

_MAX_ANNOTATED_CLASSES = 12


def draw_evaluation(figure: Figure, evaluation: Evaluation) -> None:
    """Draw the confusion matrix of `evaluation`, and each curve that its probabilities allow."""
    assessment, matrix = evaluation.assessment, evaluation.confusion
    panels: list[Panel] = [partial(_draw_confusion_matrix, evaluation=evaluation)]
    if curve := compute_cost_curve(assessment):
        panels.append(partial(performance.draw_costs, curve=curve))
    if assessment.calibration_bins:
        panels.append(
            partial(performance.draw_reliability, assessment=assessment, title="Reliability")
        )
    if assessment.ranking and assessment.auc_interval:
        panels.append(partial(performance.draw_roc, assessment=assessment))
        panels.append(partial(performance.draw_precision_recall, assessment=assessment))
    column_count = 3 if len(panels) > 4 else min(len(panels), 2)
    row_count = math.ceil(len(panels) / column_count)
    panel_inches = min(5.3 + len(matrix) / 10, 14) - (column_count == 3)
    width = max((panel_inches + 0.8) * column_count, 8)
    resize_figure(figure, width, panel_inches * row_count**0.85)
    for index, panel in enumerate(panels, start=1):
        panel(figure.add_subplot(row_count, column_count, index))
    accuracy = f"{assessment.scores.accuracy:.2%}; null model {assessment.baseline.accuracy:.2%}"
    subtitle = f"{np.trace(matrix):,} of {matrix.sum():,} correct ({accuracy})"
    style.add_headline(figure, format_headline(assessment), subtitle=subtitle)


def _draw_confusion_matrix(axes: Axes, evaluation: Evaluation) -> None:
    """Shade each cell by its proportion of the actual class, so that rare errors stay light."""
    matrix, class_count = evaluation.confusion, len(evaluation.classes)
    proportions = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    is_correct = np.eye(class_count, dtype=bool)
    is_annotated = class_count <= _MAX_ANNOTATED_CLASSES
    annotation = {"annot": matrix if is_annotated else False, "fmt": ",d"}
    options = {"ax": axes, "xticklabels": False, "yticklabels": False, "vmin": 0, "vmax": 1}
    options |= annotation
    blues = sns.blend_palette(["#eef4fa", "#14508c"], as_cmap=True)
    reds = sns.blend_palette(["#fbe4e1", "#b3261e"], as_cmap=True)
    colorbar = {
        "label": "Errors, as a proportion of the actual class",
        "format": PercentFormatter(1),
    }
    sns.heatmap(proportions, mask=~is_correct, cmap=blues, cbar=False, **options)
    sns.heatmap(
        proportions, mask=is_correct | (matrix == 0), cmap=reds, cbar_kws=colorbar, **options
    )
    labels = wrap_labels(evaluation.classes, 14, max_lines=2 if is_annotated else 1)
    label_width = max(len(line) for label in labels for line in label.split("\n"))
    centers, font_size = np.arange(class_count) + 0.5, 9 if class_count < 30 else 6.5
    rotation = 0 if class_count * label_width <= 42 else 90
    axes.set_xticks(centers, labels, rotation=rotation, fontsize=font_size)
    axes.set_yticks(centers, labels, rotation=0, fontsize=font_size)
    axes.spines[:].set(visible=True, color=style.GRID_COLOR)
    title = "Confusion matrix\n(blue: correct; red: incorrect; blank: no rows)"
    axes.set(title=title, xlabel="Predicted", ylabel="Actual")
