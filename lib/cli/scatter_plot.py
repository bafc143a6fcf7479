"""The command scatter_plot.py, installed as dslr-scatter-plot."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from ..utils.diagnostics import Diagnostics
from ..utils.text import escape_unprintable, find_name
from . import console, plotting
from .parser import Parser
lazy from ..plots.scatter import draw_scatter_plot
lazy from ..reports import exploration_report


def _build_parser() -> Parser:
    parser, add = plotting.build_parser(
        "Which two features are the most similar?",
        "datasets/dataset_train.csv",
        "-x Astronomy -y Herbology --boundary",
    )
    add("-x NAME", "the x-axis feature; alone, it is paired with the most similar one")
    add("-y NAME", "the y-axis feature")
    add("--boundary", "shade the decision regions of a two-feature model (default: best pair)")
    return parser


def run_scatter_plot(args: Namespace) -> int:
    """Read the dataset, select a pair of features, and draw their scatter plot."""
    diagnostics = Diagnostics()
    features_by_flag = {"-x": args.x, "-y": args.y}
    exploration = plotting.read_exploration(
        args, diagnostics, features_by_flag, only_numeric=args.boundary
    )

    x, y = (name and find_name(name, exploration.schema.features) for name in (args.x, args.y))
    boundary = exploration.find_best_boundary(x, y) if args.boundary else None
    if boundary:
        pair = boundary.pair
        title = exploration_report.format_boundary_conclusion(boundary, bool(x or y))
        report = (
            f"{escape_unprintable(title)}\n{exploration_report.format_boundary_accuracy(boundary)}"
        )
    else:
        pair, *other_pairs = exploration.find_similar_pairs(x, y)
        title = exploration_report.format_similarity_conclusion(pair, chosen_by_user=bool(x or y))
        report = exploration_report.format_similarity_report(title, other_pairs)
    drawing = partial(
        draw_scatter_plot, exploration=exploration, pair=pair, title=title, boundary=boundary
    )
    return plotting.write_results(args, diagnostics, report, drawing, "scatter_plot.png")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    return console.run_command(_build_parser(), run_scatter_plot, argv)
