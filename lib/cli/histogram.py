"""The command histogram.py, installed as dslr-histogram."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from ..utils.diagnostics import Diagnostics
from . import console, plotting
from .parser import Parser
lazy from ..plots.histogram import draw_histograms
lazy from ..reports.exploration_report import format_homogeneity_report


def _build_parser() -> Parser:
    parser, add = plotting.build_parser(
        "Which feature has the same distribution in every class?",
        "datasets/dataset_train.csv",
        "--feature Flying -o flying.png",
    )
    add("--feature NAME", "draw only this feature")
    return parser


def run_histogram(args: Namespace) -> int:
    """Read the dataset, test each feature for homogeneity, and draw the distributions."""
    diagnostics = Diagnostics()
    exploration = plotting.read_exploration(
        args, diagnostics, {"--feature": args.feature}, prefer_courses=True
    )
    homogeneous = exploration.find_homogeneous_features()  # With `is_homogeneous` in courses.py.
    report = format_homogeneity_report(exploration, homogeneous)
    return plotting.write_results(
        args,
        diagnostics,
        report,
        partial(draw_histograms, exploration=exploration),
        "histogram.png",
    )


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    return console.run_command(_build_parser(), run_histogram, argv)
