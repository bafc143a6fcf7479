"""The options of logreg_train.py. options/training.py validates their values."""

from ..options import parsers
from ..options.training import MISSING_STRATEGIES, MULTICLASS_STRATEGIES
from . import arguments
from .parser import COMMON_OPTIONS, Parser


def build_parser() -> Parser:
    """Return the argument parser of logreg_train.py."""
    parser = Parser(
        "DATASET... [-o FILE]",
        "Fit logistic regression and save its weights.",
        "datasets/dataset_train.csv",
        "datasets/dataset_train.csv --optimizer batch,minibatch,sgd --plot training.png",
        "datasets/matches.csv --target winner --cv 5 --summary",
    )
    parser.add_file_argument(
        "dataset", "CSV files, workbooks or Parquet, or - for standard input", nargs="+"
    )
    add = parser.add_group(COMMON_OPTIONS)
    add("-o --output FILE", "default: %(default)s", default="weights.json")
    arguments.add_target_option(add)
    add(
        "--optimizer A,B",
        "batch (for Hogwarts), minibatch, sgd, lbfgs or newton; several are compared",
    )
    arguments.add_plot_option(add, "the fitted model and gradient descent's loss curve")
    add("--cv K", "estimate the metrics by K-fold cross-validation")
    add("--flexible", "fit an additive model (GAM) with splines and pairwise interactions")
    add("--summary", "odds ratios; with --l2 0, intervals and tests")
    add("--report FILE", "write a self-contained HTML report", type=parsers.parse_report_path)

    add = parser.add_group("columns")
    selected_help = "'selected', the pair plot's choice (Hogwarts' default)"
    arguments.add_column_options(add, f"use only these; or 'all'; or {selected_help}")
    add("--derive NAME=EXPRESSION", "a feature such as 'x=log(b/a)'; repeatable", action="append")
    name_list_kwargs = {"type": parsers.parse_names, "action": "extend"}
    add("--text A,B", "use these columns' words or list items as features", **name_list_kwargs)
    add("--calendar A,B", "use these dates' year, month, weekday and hour", **name_list_kwargs)
    add(
        "--increasing A,B",
        "constrain P(positive class) to be non-decreasing in these",
        **name_list_kwargs,
    )
    add("--decreasing A,B", "constrain it to be non-increasing in these", **name_list_kwargs)
    add("--missing STRATEGY", f"imputation: {', '.join(MISSING_STRATEGIES)} (default: mean)")
    add("--id COLUMN", "the row id column")
    add("--positive LABEL", "the positive class label")

    add = parser.add_group("fitting")
    add("--l2 LAMBDA", "the L2 penalty (default: 1)")
    add("-C C", "the same, as 1/LAMBDA; a list such as 0.1,1,10 is tuned")
    add("--l1 LAMBDA", "the L1 penalty; alone, it turns L2 off")
    add("--pairs N", "the maximum number of interactions for --flexible; 0 gives splines only")
    add(
        "--multiclass STRATEGY",
        f"{', '.join(MULTICLASS_STRATEGIES)} (the last is the default for Hogwarts)",
    )
    add("--learning-rate RATE", "a constant learning rate (default: adaptive)")
    add("--iterations N", "iterations at a constant rate (default: 5000), or else an upper limit")
    add("--batch-size N", "rows per update (minibatch: 32; sgd: 1)")
    add("--epochs N", "passes of minibatch or sgd (default: by the row count)")
    add("--seed N", "the random seed for shuffles and splits (default: 0)")

    add = parser.add_group("validation")
    add("--holdout WINDOW", "score on held-out rows: 0.2, or with --date 2019-09-01 or 42d")
    add("--date COLUMN", "make every split chronological")
    add("--date-format FORMAT", "such as %%d/%%m/%%Y (default: detected)")
    add("--half-life DAYS", "halve a row's weight every DAYS of age; a list is tuned")
    add("--tune", "tune C and, with --date, the half-life")
    add("--validation WINDOW", "the validation period of dated tuning (default: 0.2)")
    arguments.add_min_accuracy_option(add, "the holdout's or else the cross-validated accuracy")
    add("--predictions FILE", "write the held-out or cross-validated predictions")
    add("--quiet", "print only the pass/fail result of --min-accuracy")

    add = parser.add_group("studies and decisions")
    add("--reference COLUMN=LEVEL", "the reference level; repeatable", action="append")
    add("--interact A,B", "add the interaction of A and B; repeatable", action="append")
    add("--effects", "--summary, with crude odds ratios and average marginal effects")
    add("--firth", "Firth's penalized likelihood, for separation or few events")
    add("--count COLUMN", "frequency weights: the number of observations per row")
    add("--weight COLUMN", "sample weights")
    arguments.add_cluster_options(add)
    arguments.add_cost_option(add, "saves the minimum-cost threshold")
    arguments.add_format_option(add, "table", "json", "csv", "markdown")

    add = parser.add_group("match results")
    add("--teams A,B", "with --date, rate the two sides from their earlier games")
    add("--scores A,B", "the two sides' scores: adds margins, and allows draws")
    add("--winner-first", "each row names the winner, and then the loser")
    add("--neutral COLUMN", "marks the games with no home side")
    add("--rate-by COLUMN", "also rate the teams on each surface or map")
    add("--odds A,B", "a bookmaker's decimal odds; with draws, HOME,DRAW,AWAY")
    add("--ratings FILE", "write every team's rating as CSV")
    arguments.add_dialect_options(parser)
    return parser
