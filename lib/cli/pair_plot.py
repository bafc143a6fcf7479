"""The command pair_plot.py, installed as dslr-pair-plot."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

from ..utils.diagnostics import Diagnostics
from . import console, plotting
lazy from ..plots.pair import draw_pair_plot
lazy from ..reports.exploration_report import format_selection_report


def run_pair_plot(args: Namespace) -> int:
    """Read the dataset, select the features, and draw the scatter plot matrix."""
    diagnostics = Diagnostics()
    exploration = plotting.read_exploration(args, diagnostics, {})
    dropped = exploration.dropped_features  # By the two tests in courses.py.
    report = format_selection_report(exploration, dropped)
    return plotting.write_results(
        args, diagnostics, report, partial(draw_pair_plot, exploration=exploration), "pair_plot.png"
    )


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    parser, _ = plotting.build_parser(
        "Which features should the model use?",
        "datasets/dataset_train.csv",
        "--features Astronomy,Herbology,Charms -o three.svg",
    )
    return console.run_command(parser, run_pair_plot, argv)
