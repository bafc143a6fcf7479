"""The command describe.py, installed as dslr-describe."""

from argparse import Namespace
from collections.abc import Sequence

from ..options import parsers
from ..options.columns import ColumnOptions
from ..options.dialect import Dialect
from ..utils.diagnostics import Diagnostics
from . import arguments, console
from .parser import COMMON_OPTIONS, Parser
lazy from ..analysis.description import (
    DescribeOptions,
    Description,
    describe_columns,
    read_grouped_columns,
)
lazy from ..reports import description_report as report
lazy from ..reports.table_one import format_table_one


def run_describe(args: Namespace) -> int:
    """Read the columns, and print their statistics."""
    options = arguments.build_options(
        DescribeOptions, args, columns=arguments.build_options(ColumnOptions, args)
    )
    diagnostics = Diagnostics()

    # 1. Read.
    source = arguments.open_file(args.dataset, arguments.build_options(Dialect, args), diagnostics)
    columns = read_grouped_columns(source, options, diagnostics)

    # 2. Compute, with `summarize_column` in stats.py, and 3. write.
    if args.format == "markdown":
        print(format_table_one(columns, options.ddof, diagnostics))
    else:
        _print_description(describe_columns(columns, options), args.format)
    console.print_diagnostics(diagnostics)
    return console.EXIT_OK


def _build_parser() -> Parser:
    parser = Parser(
        "DATASET",
        "Count, mean, standard deviation and quartiles of each numeric feature.",
        "datasets/dataset_train.csv",
        'datasets/dataset_train.csv --by "Hogwarts House" --features Charms,Flying',
    )
    arguments.add_dataset_argument(parser)
    add = parser.add_group(COMMON_OPTIONS)
    add("--extended", "add missing, unique, variance, range, IQR, skewness and kurtosis")
    add("--all", "add a table of the text columns", dest="includes_text")
    add("--by COLUMN", "describe each group of rows")
    add(
        "--ddof N",
        "Std divides by n - N (default: 1)",
        type=parsers.create_integer_parser(0),
        default=1,
    )
    arguments.add_format_option(add, "table", "csv", "json", "markdown")
    add = parser.add_group("columns")
    arguments.add_column_options(add)
    add("--target COLUMN", "exclude this label column")
    arguments.add_dialect_options(parser)
    return parser


def _print_description(description: Description, output_format: str) -> None:
    if output_format == "table":
        print(report.format_table(description, console.get_terminal_width()))
    elif output_format == "csv":
        console.write_stdout([report.format_csv(description)])
    else:
        print(report.format_json(description))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    return console.run_command(_build_parser(), run_describe, argv)
