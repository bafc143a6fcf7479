"""Options and input handling that several commands share."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from .. import hogwarts
from ..options import parsers
from ..options.dialect import Dialect
from ..utils.diagnostics import Diagnostics
from .parser import OptionAdder, Parser
lazy from ..table import sources
lazy from ..table.table import Source


def build_options[T](options_class: type[T], args: Namespace, **overrides: Any) -> T:
    """Build the dataclass `options_class` from the same-named `args`, and `overrides`."""
    names = (field.name for field in fields(options_class))  # type: ignore[arg-type]
    return options_class(
        **{name: getattr(args, name) for name in names if name in args} | overrides
    )


def open_file(
    path: str, dialect: Dialect, diagnostics: Diagnostics, is_single_pass: bool = False
) -> Source:
    """Open `path`, with a note if it is generated data. `is_single_pass` lets a pipe stream."""
    return _warn_if_generated(sources.open_file(path, dialect, is_single_pass), diagnostics)


def open_files(paths: Sequence[str], dialect: Dialect, diagnostics: Diagnostics) -> Source:
    """Open `paths` as one source, with a note if it is generated data."""
    return _warn_if_generated(sources.open_files(paths, dialect), diagnostics)


def _warn_if_generated(source: Source, diagnostics: Diagnostics) -> Source:
    if source.checksum in hogwarts.GENERATED_CHECKSUMS:
        diagnostics.add(
            f"{source.head.origin.name} is {hogwarts.GENERATED_CHECKSUMS[source.checksum]}"
        )
    return source


def add_dataset_argument(parser: Parser) -> None:
    """Add the positional DATASET argument."""
    parser.add_file_argument("dataset", "CSV, a workbook, Parquet, or - for standard input")


def add_dialect_options(parser: Parser, title: str = "reading the file") -> None:
    """Add the options of `Dialect`, as the group `title`."""
    add = parser.add_group(title)
    add("--sheet NAME", "of a workbook (default: the first)")
    add("--encoding NAME", "default: utf-8")
    add("--sep CHAR", "the separator (default: detected)")
    add("--decimal CHAR", "'.' or ',' (default: detected)")
    add(
        "--na [COLUMN=]TEXT",
        "a missing-value marker, in all columns or in one; repeatable",
        action="append",
    )
    add("--skip N", "lines above the header (default: detected)")
    add("--header", "treat the first row as the header (default: detected)", default=None)
    add("--no-header", "name the columns c1, c2...", action="store_false", dest="header")
    add("--ragged", "accept rows that are too short or too long")
    add("--quotes MODE", 'trust (a quoted field may span whole rows) or backslash (\\" is a quote)')


def add_target_option(add: OptionAdder) -> None:
    """Add --target."""
    add("--target COLUMN", f"the class labels (default: {hogwarts.TARGET})")


def add_column_options(add: OptionAdder, features_help: str = "use only these columns") -> None:
    """Add the options of `ColumnOptions`. `features_help` is the help text of --features."""
    add("--features A,B", features_help, type=parsers.parse_names, action="extend")
    add("--drop A,B", "exclude these columns", type=parsers.parse_names, action="extend")
    add(
        "--categorical A,B",
        "treat these columns as categorical",
        type=parsers.parse_names,
        action="extend",
    )
    add(
        "--numeric A,B",
        "treat these columns as numeric",
        type=parsers.parse_names,
        action="extend",
    )
    add("--order COLUMN=A,B,C", "the order of its levels; repeatable", action="append")


def add_cluster_options(add: OptionAdder) -> None:
    """Add --group and --independent."""
    add("--group COLUMN", "the cluster id of each row, such as a patient id")
    add("--independent", "treat rows as independent, even if they or their ids repeat")


def add_format_option(add: OptionAdder, *formats: str) -> None:
    """Add --format. The first of `formats` is the default."""
    usage = f"--format {{{','.join(formats)}}}"
    add(usage, "default: %(default)s", choices=formats, default=formats[0])


def add_min_accuracy_option(add: OptionAdder, metric_name: str) -> None:
    """Add --min-accuracy, whose help names `metric_name`."""
    help_text = f"exit 1 if {metric_name} is below this, such as 0.98"
    add("--min-accuracy P", help_text, type=parsers.parse_proportion)


def add_cost_option(add: OptionAdder, effect_help: str) -> None:
    """Add --cost, whose help ends with `effect_help`."""
    help_text = (
        f"false negative and false positive costs, such as 10:1 (binary only); {effect_help}"
    )
    add("--cost FN:FP", help_text, type=parsers.parse_cost)


def add_plot_option(add: OptionAdder, figure_description: str) -> None:
    """Add --plot, whose help includes `figure_description`."""
    add(
        "--plot FILE",
        f"draw {figure_description} (PNG, SVG or PDF)",
        type=parsers.parse_figure_path,
    )
