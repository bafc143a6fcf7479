"""Compare the test log loss of DSLR and peer models.

Usage: python -m benchmarks.compare [HOGWARTS_DIRECTORY] [--skip NAME]

Every model is fitted on the same training rows and scored once on the test rows. The datasets are
those in $DSLR_REFERENCE_DATA/suite if that variable is set, otherwise Hogwarts and the generated
matches.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import lib
from datasets.generate import COURSES
from lib import hogwarts

ROOT = Path(__file__).parent.parent
MIN_PROBABILITY = 1e-15

# Maps (x_train, y_train, x_test) to probabilities with shape (test rows, classes).
FitPredict = Callable[[pd.DataFrame, Any, pd.DataFrame], Any]


def create_dslr_predictor(**options: Any) -> FitPredict:
    """Return a function that fits DSLR with `options` and predicts the test probabilities."""
    return lambda x_train, y_train, x_test: lib.fit(
        x_train.assign(label=y_train), target="label", **options
    ).predict_proba(x_test)


def _build_pipeline(x_train: pd.DataFrame, numeric_transformer: Any, model: Any) -> Any:
    """Return a pipeline that one-hot encodes the non-numeric columns of `x_train` for `model`."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categorical_columns = list(x_train.select_dtypes(exclude="number"))
    return make_pipeline(
        make_column_transformer((one_hot, categorical_columns), remainder=numeric_transformer),
        model,
    )


def fit_predict_logistic(x_train: pd.DataFrame, y_train: Any, x_test: pd.DataFrame) -> Any:
    """Fit scikit-learn's logistic regression and return the probabilities for `x_test`."""
    numeric_transformer = make_pipeline(SimpleImputer(), StandardScaler())
    return (
        _build_pipeline(x_train, numeric_transformer, LogisticRegression(max_iter=1000))
        .fit(x_train, y_train)
        .predict_proba(x_test)
    )


def fit_predict_xgboost(x_train: pd.DataFrame, y_train: Any, x_test: pd.DataFrame) -> Any:
    """Tune XGBoost by 4-fold grid search and return the probabilities for `x_test`."""
    parameter_grid = {"max_depth": [1, 2, 4, 6], "n_estimators": [50, 100, 200, 400]}
    search = GridSearchCV(
        XGBClassifier(learning_rate=0.05, n_jobs=1), parameter_grid, cv=4, scoring="neg_log_loss"
    )
    return (
        _build_pipeline(x_train, "passthrough", search).fit(x_train, y_train).predict_proba(x_test)
    )


def fit_predict_ebm(x_train: pd.DataFrame, y_train: Any, x_test: pd.DataFrame) -> Any:
    """Fit an Explainable Boosting Machine and return the probabilities for `x_test`.

    It uses the defaults, except that it runs in this process so that its CPU time is counted.
    """
    return ExplainableBoostingClassifier(n_jobs=1).fit(x_train, y_train).predict_proba(x_test)


MODELS: dict[str, FitPredict] = {
    "default": create_dslr_predictor(),
    "scikit-learn": fit_predict_logistic,
    "--flexible": create_dslr_predictor(flexible=True),
    "EBM": fit_predict_ebm,
    "XGBoost": fit_predict_xgboost,
}


def iter_datasets(
    hogwarts_directory: Path,
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Yield the name, target column, training rows and test rows of each dataset.

    `hogwarts_directory` is read only if DSLR_REFERENCE_DATA is unset or empty.
    """
    if reference_directory := os.environ.get("DSLR_REFERENCE_DATA"):
        suite_directory = Path(reference_directory) / "suite"
        for name, target in pd.read_csv(suite_directory / "scores.csv")[
            ["name", "target"]
        ].to_numpy():
            yield (
                name,
                target,
                pd.read_csv(suite_directory / f"{name}_train.csv"),
                pd.read_csv(suite_directory / f"{name}_test.csv"),
            )
        return
    students = pd.read_csv(hogwarts_directory / "dataset_train.csv")[[hogwarts.TARGET, *COURSES]]
    matches = pd.read_csv(ROOT / "datasets/matches.csv").iloc[:, 4:]
    for name, target, table in (
        ("Hogwarts", hogwarts.TARGET, students),
        ("matches", "winner", matches),
    ):
        yield name, target, table[: len(table) * 3 // 4], table[len(table) * 3 // 4 :]


def main() -> None:
    """Print a Markdown table of the log loss per dataset and model, and each model's CPU time."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hogwarts_directory", nargs="?", type=Path, default=ROOT / "datasets")
    parser.add_argument("--skip", action="append", default=[], choices=MODELS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    cpu_seconds = {model_name: 0.0 for model_name in MODELS if model_name not in args.skip}
    print(f"| table | {' | '.join(cpu_seconds)} |\n|---{'|---' * len(cpu_seconds)}|")
    losses = []
    for dataset_name, target, train_table, test_table in iter_datasets(args.hogwarts_directory):
        y_train, classes = pd.factorize(train_table[target], sort=True)
        y_test, dataset_losses = pd.Index(classes).get_indexer(pd.Index(test_table[target])), []
        for model_name in cpu_seconds:
            start_time = time.process_time()
            probabilities = np.asarray(
                MODELS[model_name](
                    train_table.drop(columns=target), y_train, test_table.drop(columns=target)
                )
            )
            cpu_seconds[model_name] += time.process_time() - start_time
            dataset_losses.append(
                -np.log(
                    np.maximum(probabilities[np.arange(len(test_table)), y_test], MIN_PROBABILITY)
                ).mean()
            )
        losses.append(dataset_losses)
        print(
            f"| {dataset_name} | {' | '.join(f'{loss:.4f}' for loss in dataset_losses)} |",
            flush=True,
        )
    geometric_means = np.exp(np.log(losses).mean(axis=0))
    print(f"| geometric mean | {' | '.join(f'{mean:.4f}' for mean in geometric_means)} |")
    print(f"| CPU seconds | {' | '.join(f'{seconds:.0f}' for seconds in cpu_seconds.values())} |")


if __name__ == "__main__":
    main()
