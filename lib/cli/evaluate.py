"""The command logreg_evaluate.py, installed as dslr-evaluate."""

from argparse import Namespace
from collections.abc import Sequence

from ..options.dialect import Dialect
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.files import is_same_file, validate_output_path
from . import arguments, console
from .parser import COMMON_OPTIONS, Parser
lazy from ..analysis.evaluation import EvaluateOptions, compare_evaluations, evaluate_predictions
lazy from ..plots import canvas, evaluation_figure
lazy from ..reports.evaluation_report import build_document, format_text
lazy from ..reports.formatting import join_paragraphs, to_json
lazy from ..reports.scores import format_verdict


def _build_parser() -> Parser:
    parser = Parser(
        "PREDICTIONS [TRUTH]",
        "Score predictions against the true labels, matching rows by id.",
        "houses.csv datasets/dataset_truth.csv --min-accuracy 0.98",
        "houses.csv datasets/dataset_truth.csv --plot evaluation.png",
    )
    parser.add_file_argument("predictions", "from logreg_predict.py, optionally with --proba")
    help_text = "ids and labels, or the whole labeled table (default: the labels in PREDICTIONS)"
    parser.add_file_argument("truth", help_text, nargs="?")
    add = parser.add_group(COMMON_OPTIONS)
    arguments.add_min_accuracy_option(add, "the accuracy")
    arguments.add_plot_option(
        add, "the confusion matrix and, given probabilities, their diagnostics"
    )
    arguments.add_cost_option(add, "scores the minimum-cost decisions")
    add("--against FILE", "compare with another model's predictions for the same rows")
    arguments.add_format_option(add, "table", "json")
    add = parser.add_group("columns")
    add("--target COLUMN", "the labels (default: named as in PREDICTIONS)")
    add("--id COLUMN", "the ids (default: named as in PREDICTIONS)")
    add("--positive LABEL", "the positive class label")
    add("--ordered", "ordinal classes: add the mean absolute error in class rank")
    arguments.add_cluster_options(add)
    arguments.add_dialect_options(parser, "reading TRUTH")
    return parser


def run_evaluate(args: Namespace) -> int:
    """Read the predictions and the true labels, and print the metrics."""
    dialect, diagnostics = arguments.build_options(Dialect, args), Diagnostics()
    if args.truth and is_same_file(args.predictions, args.truth):
        raise DslrError(
            "the predictions are also given as the truth; give the true labels second, or no "
            "second file if the predictions contain them"
        )
    if args.plot:
        validate_output_path(args.plot, [args.predictions, args.truth, args.against])

    truth = arguments.open_file(args.truth, dialect, diagnostics) if args.truth else None
    predictions = arguments.open_file(args.predictions, Dialect(), diagnostics)
    options = arguments.build_options(EvaluateOptions, args)
    evaluation, comparison = evaluate_predictions(predictions, truth, options, diagnostics), None
    if args.against:
        other_predictions = arguments.open_file(args.against, Dialect(), diagnostics)
        comparison = compare_evaluations(
            evaluation, evaluate_predictions(other_predictions, truth, options, Diagnostics())
        )
    if args.plot:
        canvas.save_figure(
            lambda figure: evaluation_figure.draw_evaluation(figure, evaluation),
            args.plot,
            diagnostics,
        )
    console.print_diagnostics(diagnostics)
    accuracy, min_accuracy = evaluation.assessment.scores.accuracy, args.min_accuracy
    has_passed = min_accuracy is None or accuracy >= min_accuracy
    if args.format == "json":
        document = build_document(evaluation, comparison)
        print(to_json(document | ({} if min_accuracy is None else {"passed": has_passed})))
    else:
        verdict = (
            ""
            if min_accuracy is None
            else format_verdict("accuracy", evaluation.assessment, min_accuracy)
        )
        report = format_text(evaluation, console.get_terminal_width(), comparison)
        print(join_paragraphs([report, verdict]))
    return console.EXIT_OK if has_passed else console.EXIT_BELOW_TARGET


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on `argv`, and return its exit code."""
    return console.run_command(_build_parser(), run_evaluate, argv)
