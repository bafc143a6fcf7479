"""The command logreg_predict.py, installed as dslr-predict."""

import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from .. import hogwarts
from ..model.sql_dialects import SQL_DIALECTS
from ..options import parsers
from ..options.dialect import Dialect
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.files import validate_output_path, validate_suffix, write_file
from ..utils.text import escape_unprintable, pluralize
from . import arguments, console
from .parser import COMMON_OPTIONS, Parser
lazy from ..analysis.explanation import explain_row
lazy from ..model import weights_file
lazy from ..model.prediction import (
    PredictionInput,
    merge_saved_dialect,
    override_date_format,
    predict_chunks,
)
lazy from ..model.predictions_file import SheetBuilder
lazy from ..model.predictor import Predictor
lazy from ..model.sql import to_sql
lazy from ..reports.explanation_report import format_json, format_text
lazy from ..table.sheet import CsvWriter, SheetWriter, open_sheet_writer, validate_sheet_path


def run_predict(args: Namespace) -> int:
    """Read the weights and the rows, predict, and write the classes, one chunk at a time."""
    # 1. Read.
    model = override_date_format(weights_file.load_model(args.weights), args.date_format)
    diagnostics = Diagnostics()
    output_path = _choose_output_path(args, model)
    prediction_input = _open_input(args, model, diagnostics)

    # 2. Compute, with `predict` in sorting_hat.py.
    chunks = predict_chunks(
        model,
        prediction_input.iter_chunks(),
        diagnostics,
        args.threshold,
        allow_unknown_levels=args.allow_unknown_levels,
    )

    # 3. Write.
    sheet_builder = SheetBuilder(model, prediction_input, args.proba, args.reasons)
    with _open_writer(output_path) as write_sheet:
        for chunk in chunks:
            write_sheet(sheet_builder.build_sheet(chunk))
    if output_path != "-":
        count_text = pluralize(sheet_builder.row_count, "prediction")
        print(f"Wrote {count_text} to {escape_unprintable(output_path)}")
    diagnostics.extend(prediction_input.source.diagnostics)
    console.print_diagnostics(diagnostics)
    return console.EXIT_OK


def _build_parser() -> Parser:
    parser = Parser(
        "DATASET [WEIGHTS] [-o FILE]",
        "Predict each row's class with saved weights.",
        "datasets/dataset_test.csv weights.json",
        "datasets/dataset_test.csv --proba -o -",
        "datasets/dataset_test.csv --explain 7",
    )
    arguments.add_dataset_argument(parser)
    weights_help = "default: weights.json; may come first"
    parser.add_file_argument("weights", weights_help, nargs="?", default="weights.json")
    add = parser.add_group(COMMON_OPTIONS)
    add(
        "-o --output FILE",
        "CSV, .xlsx, .parquet or - (default: houses.csv for Hogwarts, else predictions.csv)",
    )
    add("--proba", "add each class's probability")
    add("--explain ID", "explain this row's prediction, and write no file")
    add(
        "--reasons N",
        "add each row's N largest log-odds contributions",
        type=parsers.create_integer_parser(1),
    )
    add("--keep A,B", "copy these columns to the output", type=parsers.parse_names, action="extend")
    add = parser.add_group("more options")
    add("--sql TABLE", "print a SELECT that scores that table; give only WEIGHTS")
    dialect_help = f"the engine of --sql: {', '.join(SQL_DIALECTS)} (default: standard SQL)"
    add("--dialect NAME", dialect_help, type=parsers.create_choice_parser(*SQL_DIALECTS))
    threshold_help = (
        "the decision threshold of the positive class (binary only; default: as trained)"
    )
    add("--threshold P", threshold_help, type=parsers.parse_probability)
    add("--id COLUMN", "the row id column")
    add("--date-format FORMAT", "the format of this file's dates, if not as in training")
    add("--allow-unknown-levels", "accept a categorical column with only unknown levels")
    arguments.add_format_option(add, "table", "json")
    arguments.add_dialect_options(parser)
    return parser


def _is_json(path: str) -> bool:
    """Return whether `path` is JSON: by its content if it is a regular file, else by its suffix."""
    if not os.path.isfile(path):
        return path.lower().endswith(".json")
    with open(path, "rb") as stream:
        return stream.read(64).lstrip().startswith(b"{")


def _dispatch_command(args: Namespace) -> int:
    """Run --sql, --explain or the prediction. DATASET and WEIGHTS may be in either order."""
    _validate_arguments(args)
    if args.sql is not None:
        return _print_sql(args)
    if _is_json(args.dataset):
        if _is_json(args.weights):
            raise DslrError(f"{args.dataset} is JSON, not a dataset; give a CSV file to predict")
        args.dataset, args.weights = args.weights, args.dataset
    return run_predict(args) if args.explain is None else _print_explanation(args)


def _choose_output_path(args: Namespace, model: Predictor) -> str:
    is_hogwarts = hogwarts.is_target(model.schema.target)
    path: str = args.output or (hogwarts.PREDICTIONS_FILE if is_hogwarts else "predictions.csv")
    validate_output_path(path, [args.dataset, args.weights])
    validate_sheet_path(path)
    return path


def _open_input(args: Namespace, model: Predictor, diagnostics: Diagnostics) -> PredictionInput:
    dialect = merge_saved_dialect(model, arguments.build_options(Dialect, args))
    source = arguments.open_file(args.dataset, dialect, diagnostics, is_single_pass=True)
    if model.training.is_generated_data and source.checksum not in hogwarts.GENERATED_CHECKSUMS:
        diagnostics.add(
            f"{args.weights} was trained on generated data; train on your own file first"
        )
    return PredictionInput(model, source, args.id, args.keep or (), diagnostics)


def _open_writer(path: str) -> AbstractContextManager[SheetWriter]:
    if path == "-":
        return nullcontext(CsvWriter(lambda text: console.write_stdout([text])))
    return open_sheet_writer(path)


def _print_explanation(args: Namespace) -> int:
    model = override_date_format(weights_file.load_model(args.weights), args.date_format)
    diagnostics = Diagnostics()
    prediction_input = _open_input(args, model, diagnostics)
    explanation = explain_row(model, prediction_input, args.explain, args.threshold, diagnostics)
    print(format_json(explanation) if args.format == "json" else format_text(explanation, model))
    diagnostics.extend(prediction_input.source.diagnostics)
    console.print_diagnostics(diagnostics)
    return console.EXIT_OK


def _validate_arguments(args: Namespace) -> None:
    has_output_option = (
        args.output or args.proba or args.reasons or args.keep or args.sql is not None
    )
    if args.explain is not None and has_output_option:
        raise DslrError(
            "--explain writes no predictions; leave out -o, --proba, --reasons, --keep and --sql"
        )
    if args.explain is None and args.format == "json":
        raise DslrError("--format json is for --explain; -o names the format of predictions")
    if args.dialect and args.sql is None:
        raise DslrError("--dialect is for --sql; add --sql TABLE, or leave it out")
    if args.sql is not None and args.reasons:
        raise DslrError("--sql gives the columns of --proba; leave --reasons out")
    if args.sql is not None and not _is_json(args.dataset):
        raise DslrError("--sql reads no dataset; give only the weights file")


def _print_sql(args: Namespace) -> int:
    output_path = args.output or "-"
    validate_output_path(output_path, [args.dataset])
    validate_suffix(output_path, ".sql")
    model = weights_file.load_model(args.dataset)
    query = to_sql(
        model,
        args.sql,
        id_column=args.id,
        keep=args.keep or (),
        threshold=args.threshold,
        dialect=args.dialect,
    )
    if output_path == "-":
        console.write_stdout([query, "\n"])
    else:
        write_file(output_path, [query.encode(errors="replace"), b"\n"])
        print(f"Wrote the query to {escape_unprintable(output_path)}")
    return console.EXIT_OK


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    return console.run_command(_build_parser(), _dispatch_command, argv)
