"""The public functions `fit`, `load` and `describe`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..analysis.description import describe_columns, read_grouped_columns
from ..destinations import Destinations
from ..model import weights_file
from ..options.training import Options
from ..pipeline import TrainingData, read_training_data, run_training
from ..reports import description_report
from ..reports.training_report import TrainingReport
from ..table.frame import DataFrameSource
from ..table.table import Source
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from .data import Data, emit_diagnostics_as_warnings, get_paths, open_source
from .keywords import (
    DescribeKeywords,
    FitKeywords,
    Path,
    declare_keywords,
    extract_options,
    format_path,
    parse_keywords,
)
from .model import Model


@declare_keywords(FitKeywords)
def fit(data: Data, **options: Any) -> Model:
    """Fit a logistic regression to `data`, and return the Model.

    `data` is a pandas or polars DataFrame, a path, or a list of paths. The keyword options are
    those of logreg_train.py with _ for -; docs/commands.md specifies each.

        Target:
            target          the label column (default: "Hogwarts House")
            positive        the positive class label
            multiclass      "softmax", "ordinal" or "one-vs-all"
            reference       {column: reference level or class}
            cost            (false negative cost, false positive cost); sets the threshold
        Features:
            features        the columns to use, "all", or "selected" for feature selection
            drop            the columns to exclude
            categorical     the columns to treat as categorical
            numeric         the columns to treat as numeric
            order           {column: its levels in order}
            derive          {name: expression} of derived features
            text            the columns to tokenize
            calendar        the date columns to split into year, month, weekday and hour
            interact        the pairs of features that get product terms
            increasing      the features constrained to a non-decreasing effect
            decreasing      the features constrained to a non-increasing effect
            missing         "mean" (default), "zero", "drop" or "indicator"
        Rows:
            id              the identifier column
            weight          the sample weight column
            count           the frequency weight column
            group           the cluster ID column
            independent     disable cluster detection
            date            the date column that makes every split chronological
            date_format     its strptime format (default: detected)
            half_life       the days in which a row's weight halves; a list is tuned
        Model:
            l2              the L2 penalty (default: 1); 0 is maximum likelihood
            C               1 / l2; a list is tuned
            l1              the L1 penalty; alone, it disables L2
            firth           use Firth's bias-reduced fit
            flexible        fit an additive model (GAM) with splines and pairwise interactions
            pairs           the maximum number of those interactions
        Optimization:
            optimizer       "batch", "minibatch", "sgd", "lbfgs" or "newton"
            learning_rate   a fixed step size (default: automatic)
            iterations      the number of fixed steps, or the limit on automatic ones
            batch_size      the rows per step of "minibatch"
            epochs          the passes of "minibatch" or "sgd"
            seed            the seed of shuffles and splits
        Validation:
            cv              the number of cross-validation folds
            holdout         a proportion; with `date`, also a start date or a duration
            tune            search for C and, with `date`, the half-life
            validation      the window of dated rows that tuning is scored on
            min_accuracy    warn if the out-of-sample accuracy is lower
        Match results:
            teams           the two team columns; with `date`, adds rating features
            scores          the two score columns
            winner_first    the first team column always holds the winner
            neutral         the column that marks neutral venues
            rate_by         a column, such as the surface, whose levels get separate ratings
            odds            the columns of a bookmaker's decimal odds
        Output (no file is written by default):
            output          the path of the weights file
            plot            the path of the training figure
            report          the path of the HTML report
            predictions     the path of the out-of-sample predictions
            ratings         the path of the team ratings
            effects         add crude odds ratios and average marginal effects to the summary
            summary         accepted and ignored: every Model has a summary
        Reading:
            encoding        the text encoding
            sep, decimal    the field and decimal separators (default: detected)
            na              the missing-value sentinels, or {column: sentinels}
            skip            the number of lines above the header (default: detected)
            header          whether the first row holds column names (default: detected)
            ragged          accept rows with too few or too many fields
            quotes          "trust" or "backslash", for nonstandard quoting
            sheet           the worksheet of a workbook (default: the first)

    Invalid input raises DslrError. Warnings are emitted as DslrWarning.
    """
    keywords = parse_keywords(FitKeywords, options)
    destinations, paths = extract_options(Destinations, keywords), get_paths(data)
    destinations.validate_paths(keywords, paths)
    with emit_diagnostics_as_warnings() as diagnostics:
        source = open_source(data, keywords)
        training_options = extract_options(Options, keywords)
        training_report = train_model(
            read_source(source, training_options, diagnostics),
            training_options,
            diagnostics,
            _format_call(paths, options),
        )
        predictor = training_report.run.model
        as_text = isinstance(source, DataFrameSource) and source.has_string_dtype(
            predictor.schema.target
        )
        model = Model(predictor, training_report, as_text)
        if destinations.output:
            model.save(destinations.output)
        destinations.write_reports(training_report, source, diagnostics)
    return model


def read_source(source: Source, options: Options, diagnostics: Diagnostics) -> TrainingData:
    """Return the training data of `source` under `options`. Warnings go to `diagnostics`."""
    if not len(source.head):
        raise DslrError("the DataFrame has no rows; training needs labeled rows")
    return read_training_data(source, options, diagnostics)


def train_model(
    data: TrainingData, options: Options, diagnostics: Diagnostics, call: str
) -> TrainingReport:
    """Train on `data` with `options`, and return the report, which records `call` as its origin.

    Warnings, including a missed `min_accuracy`, are added to `diagnostics`.
    """
    training_report = TrainingReport(run_training(data, options, diagnostics), diagnostics, call)
    if training_report.passed is False:
        diagnostics.add(training_report.format_verdict())
    return training_report


def _format_call(paths: list[str], options: Mapping[str, Any]) -> str:
    data = repr(paths[0] if len(paths) == 1 else paths) if paths else "frame"
    keywords = (f"{name}={value!r}" for name, value in options.items())
    return f"dslr.fit({', '.join([data, *keywords])})"


def load(path: Path) -> Model:
    """Return the Model in the weights file at `path`, written by `Model.save` or logreg_train.py.

    The file has no training rows, so the model's summary has no confidence intervals.
    """
    return Model(weights_file.load_model(format_path(path)))


@declare_keywords(DescribeKeywords)
def describe(data: Data, **options: Any) -> pd.DataFrame:
    """Return the descriptive statistics of `data`, with one row per statistic, as in describe.py.

    `data` is a pandas or polars DataFrame, a path, or a list of paths. The keyword options are:

        by              a column to group by; the index is then (group, statistic)
        target          the label column, which is excluded
        ddof            the standard deviation divides by n - ddof
        extended        add missing, unique, variance, range, IQR, skewness and kurtosis
        all             also describe the text columns
        features        the only columns to describe
        drop            the columns to exclude
        categorical     the columns to treat as categorical
        numeric         the columns to treat as numeric
        order           {column: its levels in order}

    The reading options `encoding`, `sep`, `decimal`, `na`, `skip`, `header`, `ragged`, `quotes` and
    `sheet` are those of `fit`.
    """
    keywords = parse_keywords(DescribeKeywords, options)
    with emit_diagnostics_as_warnings() as diagnostics:
        columns = read_grouped_columns(
            open_source(data, keywords), keywords.describe_options, diagnostics
        )
        description = describe_columns(columns, keywords.describe_options)
    tables = {
        group: pd.DataFrame(statistics)
        for group, statistics in description_report.merge_statistics(description).items()
    }
    return pd.concat(tables, names=[description.by, None]) if description.by else tables[""]
