"""The options, input and output that the three plot commands share."""

import os
import signal
from argparse import Namespace

from .. import hogwarts
from ..options import parsers
from ..options.dialect import Dialect
from ..options.training import Options
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.files import validate_output_path
from ..utils.text import escape_unprintable
from . import arguments, console
from .parser import COMMON_OPTIONS, OptionAdder, Parser
lazy from ..analysis.exploration import Exploration, explore_dataset
lazy from ..plots import canvas
lazy from ..plots.canvas import Drawing


def build_parser(description: str, *examples: str) -> tuple[Parser, OptionAdder]:
    """Return a plot command's parser, and the adder of its common options."""
    parser = Parser("[DATASET] [-o FILE]", description, *examples)
    help_text = "a CSV file (default: ./dataset_train.csv, or else the bundled one)"
    parser.add_file_argument("dataset", help_text, nargs="?")
    add = parser.add_group(COMMON_OPTIONS)
    add(
        "-o --output FILE",
        "save a PNG, SVG or PDF, and open no window",
        type=parsers.parse_figure_path,
    )
    arguments.add_target_option(add)
    arguments.add_column_options(parser.add_group("columns"))
    arguments.add_dialect_options(parser)
    return parser, add


def read_exploration(
    args: Namespace,
    diagnostics: Diagnostics,
    features_by_flag: dict[str, str | None],
    only_numeric: bool = False,
    prefer_courses: bool = False,
) -> Exploration:
    """Read and explore `args.dataset`, or the default dataset.

    `features_by_flag` maps flags to the features that they name. If every flag names one, only
    those are read. Without --features, `prefer_courses` limits the Hogwarts data to its courses.
    """
    options = arguments.build_options(Options, args)
    dialect = arguments.build_options(Dialect, args)
    args.dataset = args.dataset or _find_default_dataset()
    if args.output:
        validate_output_path(args.output, [args.dataset])

    source = arguments.open_file(args.dataset, dialect, diagnostics)
    names = tuple(
        source.head.require_column(name, flag) for flag, name in features_by_flag.items() if name
    )
    if names and len(names) == len(features_by_flag):
        options = arguments.build_options(Options, args, features=names)
    only_courses = prefer_courses and options.defaults.is_assignment and not options.features
    return explore_dataset(
        source, options, diagnostics, names, only_numbers=only_numeric, only_courses=only_courses
    )


def _find_default_dataset() -> str:
    for directory in ("", "datasets", hogwarts.DATASET_DIRECTORY):
        if os.path.isfile(path := os.path.join(directory, hogwarts.TRAINING_FILE)):
            return path
    raise DslrError(
        f"there is no {hogwarts.TRAINING_FILE} in the current directory; give a CSV file"
    )


def write_results(
    args: Namespace, diagnostics: Diagnostics, report: str, drawing: Drawing, default_path: str
) -> int:
    """Print `report`, and show `drawing` in a window or save it.

    It is saved to `args.output` if that is set, or to `default_path` if no window can be opened.
    """
    title = f"{os.path.splitext(default_path)[0]}: {escape_unprintable(args.dataset)}"
    show_window = None if args.output else canvas.open_window(drawing, title, diagnostics)
    if show_window is None:
        path = args.output or default_path
        validate_output_path(path, [args.dataset])
        canvas.save_figure(drawing, path, diagnostics)
        report += f"\n\nRead {escape_unprintable(args.dataset)}\nSaved {escape_unprintable(path)}"
    console.print_diagnostics(diagnostics)
    print(report, flush=True)
    if show_window:
        # A Python handler would not run until the window's next event.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.SIG_DFL)
        show_window()
    return console.EXIT_OK
