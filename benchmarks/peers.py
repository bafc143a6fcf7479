"""Peer implementations of the DSLR commands: python peers.py JOB FILE [COLUMNS]

Each job imports only the libraries that it needs, because the measured time includes imports.
"""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

C_GRID = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
job, path, *column_arguments = sys.argv[1:]
if job == "polars":
    import polars as pl
    import polars.selectors as selectors

    print(pl.read_csv(path).select(selectors.numeric()).describe(interpolation="linear"))
    sys.exit()

import pandas as pd  # noqa: E402

table = pd.read_csv(path, sep=";", decimal=",") if "semicolons" in path else pd.read_csv(path)
target = "label" if "label" in table else "Hogwarts House"
feature_names = (
    column_arguments[0].split(",")
    if column_arguments
    else [name for name in table.columns if name != target]
)
model_path = Path(path).with_suffix(".pickle")


def build_pipeline(**options: Any) -> Any:
    """Return the unfitted pipeline for `job`; `options` are passed to LogisticRegression."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    preprocessor = make_pipeline(SimpleImputer(), StandardScaler())
    if categorical_columns := list(table[feature_names].select_dtypes(exclude="number")):
        from sklearn.compose import make_column_transformer
        from sklearn.preprocessing import OneHotEncoder

        one_hot = OneHotEncoder(handle_unknown="ignore")
        preprocessor = make_column_transformer(
            (one_hot, categorical_columns), remainder=preprocessor
        )
    if job in ("sgd", "minibatch"):
        from sklearn.linear_model import SGDClassifier

        classifier = SGDClassifier(loss="log_loss", alpha=1 / len(table), random_state=0)
    else:
        classifier = LogisticRegression(**options)
    is_hogwarts = target == "Hogwarts House" and job not in ("sgd", "minibatch")
    return make_pipeline(
        preprocessor, OneVsRestClassifier(classifier) if is_hogwarts else classifier
    )


def train_model() -> None:
    """Fit the pipeline and print its training accuracy. The `train` job also pickles it."""
    options_by_job: dict[str, dict[str, Any]] = {
        "newton": {"solver": "newton-cholesky"},
        "l1": {"solver": "saga", "l1_ratio": 1},
    }
    if job == "derive":
        table["product"] = table[feature_names[0]] * table[feature_names[1]]
        feature_names.append("product")
    model = build_pipeline(**options_by_job.get(job, {})).fit(table[feature_names], table[target])
    print(model.score(table[feature_names], table[target]))
    if job == "train":
        model_path.write_bytes(pickle.dumps(model))


def fit_glum() -> None:
    """Fit an L2-regularized binomial GLM with glum."""
    from glum import GeneralizedLinearRegressor

    x = table[feature_names].astype(
        dict.fromkeys(table[feature_names].select_dtypes(exclude="number"), "category")
    )
    model = GeneralizedLinearRegressor(family="binomial", alpha=1 / len(x), l1_ratio=0)
    print(model.fit(x, table[target] == table[target][0]).intercept_)


def fit_gradient_boosting() -> None:
    """Fit scikit-learn's histogram gradient boosting classifier."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    print(
        HistGradientBoostingClassifier(random_state=0)
        .fit(table[feature_names], table[target])
        .n_iter_
    )


def write_predictions() -> None:
    """Write the pickled model's predicted labels and, for the `proba` job, its probabilities."""
    model = pickle.loads(model_path.read_bytes())
    ids = table.get("Index", table.index)
    predictions = pd.DataFrame({"Index": ids, target: model.predict(table[feature_names])})
    if job == "proba":
        predictions[[f"P({name})" for name in model.classes_]] = model.predict_proba(
            table[feature_names]
        )
    predictions.to_csv(model_path.with_suffix(".peer"), index=False)


def evaluate_predictions() -> None:
    """Print the classification report, confusion matrix and log loss of DSLR's predictions."""
    from sklearn import metrics

    predictions = pd.read_csv(model_path.with_suffix(".predicted"))
    y_true, probabilities = table[target], predictions.filter(like="P(")
    print(metrics.classification_report(y_true, predictions[target]))
    print(
        metrics.confusion_matrix(y_true, predictions[target]),
        metrics.log_loss(y_true, probabilities),
    )


def print_statistics() -> None:
    """Print the descriptive statistics of the numeric columns."""
    numeric_table = table.select_dtypes("number")
    print(
        (numeric_table.groupby(table[target]) if job == "by" else numeric_table)
        .describe()
        .to_string()
    )
    if job == "extended":
        print(
            numeric_table.isna().sum(),
            numeric_table.nunique(),
            numeric_table.var(),
            numeric_table.skew(),
            numeric_table.kurt(),
        )


def run_cross_validation() -> None:
    """Run 5-fold cross-validation for the `cv` job, or a grid search over C_GRID for `tune`."""
    from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate

    folds, x, y = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        table[feature_names],
        table[target],
    )
    if job == "cv":
        scoring = ["accuracy", "neg_log_loss", "neg_brier_score"]
        print(
            cross_validate(build_pipeline(), x, y, cv=folds, scoring=scoring),
            build_pipeline().fit(x, y),
        )
    else:
        parameter_grid = {"onevsrestclassifier__estimator__alpha": [1 / c for c in C_GRID]}
        print(
            GridSearchCV(build_pipeline(), parameter_grid, cv=folds, scoring="neg_brier_score")
            .fit(x, y)
            .best_params_
        )


def print_model_summary() -> None:
    """Print the statsmodels summary of a binary or multinomial logit model."""
    import statsmodels.api as sm

    x = sm.add_constant(pd.get_dummies(table[feature_names], drop_first=True, dtype=float))
    class_codes = pd.factorize(table[target], sort=True)[0]
    print(
        (sm.Logit if class_codes.max() == 1 else sm.MNLogit)(class_codes, x)
        .fit(disp=False)
        .summary()
    )


def save_pair_plot() -> None:
    """Save a seaborn pair plot of `feature_names`, colored by class."""
    import seaborn as sns

    grid = sns.pairplot(table, vars=feature_names, hue=target, corner=True, diag_kind="hist")
    grid.savefig(model_path.with_suffix(".png"))


JOBS: dict[str, Callable[[], None]] = {
    **dict.fromkeys(("train", "lbfgs", "newton", "sgd", "minibatch", "l1", "derive"), train_model),
    **dict.fromkeys(("predict", "proba"), write_predictions),
    **dict.fromkeys(("describe", "by", "extended"), print_statistics),
    **dict.fromkeys(("cv", "tune"), run_cross_validation),
    "glum": fit_glum,
    "boosting": fit_gradient_boosting,
    "evaluate": evaluate_predictions,
    "summary": print_model_summary,
    "pair_plot": save_pair_plot,
    "read": lambda: None,
}
JOBS[job]()
