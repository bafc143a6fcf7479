"""The command logreg_train.py, installed as dslr-train."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from .. import hogwarts
from ..destinations import Destinations
from ..options.dialect import Dialect
from ..options.training import Options
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.files import write_file
from . import arguments, console, train_arguments
lazy from ..model import weights_file
lazy from ..model.predictor import Predictor
lazy from ..pipeline import read_training_data, run_training
lazy from ..plots import canvas, loss
lazy from ..reports.formatting import to_csv, to_json, to_markdown
lazy from ..reports.journal_table import format_journal_table
lazy from ..reports.training_report import TrainingReport
lazy from ..solvers.fit import FailedFitError


def run_train(args: Namespace) -> int:
    """Read the dataset, fit the model, and write its weights and the report."""
    options, diagnostics = arguments.build_options(Options, args), Diagnostics()
    dialect = arguments.build_options(Dialect, args)
    destinations = _build_destinations(args, options)

    # 1. Read.
    source = arguments.open_files(args.dataset, dialect, diagnostics)
    data = read_training_data(source, options, diagnostics)

    # 2. Compute, with `train` in sorting_hat.py.
    with closing(console.StatusLine()) as status_line, _plot_failure(args, options, diagnostics):
        run = run_training(data, options, diagnostics, status_line)
        training_report = TrainingReport(run, diagnostics, args.command, status_line)
        report_text = _format_report(args, training_report, diagnostics)

    # 3. Write.
    is_generated_data = source.checksum in hogwarts.GENERATED_CHECKSUMS
    _save_weights(args.output, training_report.run.model, is_generated_data)
    destinations.write_reports(training_report, source, diagnostics)
    console.print_diagnostics(diagnostics)
    if report_text:
        console.write_stdout([report_text.removesuffix("\n") + "\n"])
    return console.EXIT_BELOW_TARGET if training_report.passed is False else console.EXIT_OK


def _build_destinations(args: Namespace, options: Options) -> Destinations:
    """Return the validated output paths of `args`."""
    if args.output == "-":
        raise DslrError("standard output is used for the report; give -o a file name")
    destinations = arguments.build_options(Destinations, args)
    destinations.validate_paths(options, args.dataset)
    return destinations


@contextmanager
def _plot_failure(args: Namespace, options: Options, diagnostics: Diagnostics) -> Iterator[None]:
    """If the fit fails, plot its loss curve to `args.plot`."""
    try:
        yield
    except FailedFitError as error:
        if args.plot and error.fit:
            drawing = partial(
                loss.draw_failure, fit=error.fit, target=options.target_name, classes=error.classes
            )
            canvas.save_figure(drawing, args.plot, diagnostics)
            error.args = (f"{error}; {args.plot} shows the loss",)
        raise


def _save_weights(path: str, model: Predictor, is_generated_data: bool) -> None:
    training = replace(model.training, is_generated_data=is_generated_data)
    write_file(path, [weights_file.dumps(replace(model, training=training))])


def _format_report(
    args: Namespace, training_report: TrainingReport, diagnostics: Diagnostics
) -> str:
    if args.quiet:
        return training_report.format_verdict()
    if args.format == "table":
        return training_report.format_text(
            args.summary or args.effects, args.output, console.get_terminal_width()
        )
    if args.format == "json":
        return to_json(
            training_report.to_document(args.summary or args.effects) | {"output": args.output}
        )
    if args.format == "markdown" and args.effects:
        diagnostics.extend(filter(None, [training_report.format_verdict()]))
        return format_journal_table(training_report.run.fit_result, training_report.inference)
    summary = training_report.summary
    diagnostics.extend(filter(None, [*summary.list_caveats(), training_report.format_verdict()]))
    return to_csv(summary.to_records()) if args.format == "csv" else to_markdown(summary.to_rows())


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    return console.run_command(train_arguments.build_parser(), run_train, argv)
