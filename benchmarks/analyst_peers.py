"""Peer implementations for analyst.py: python -m benchmarks.analyst_peers JOB FILE

JOB is the name of a function in this module. Each function imports only the libraries that it
needs, because the measured time includes imports.
"""

import pickle
import sys
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

OUTPUT_DIRECTORY = Path(__file__).parent / "output"
NUMERIC_FEATURES = ["age", "income", "spend", "calls", "months"]
CATEGORICAL_FEATURES = ["plan", "channel", "region"]
FEATURES = NUMERIC_FEATURES + CATEGORICAL_FEATURES


def build_pipeline(
    categorical_features: list[str] = CATEGORICAL_FEATURES,
    numeric_features: list[str] = NUMERIC_FEATURES,
) -> Any:
    """Return an unfitted logistic regression pipeline.

    It one-hot encodes `categorical_features`, and imputes and standardizes `numeric_features`.
    """
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric_transformer = make_pipeline(SimpleImputer(), StandardScaler())
    preprocessor = make_column_transformer(
        (numeric_transformer, numeric_features), (OneHotEncoder(), categorical_features)
    )
    return make_pipeline(preprocessor, LogisticRegression())


def fit_model(table: pd.DataFrame) -> Any:
    """Return the default pipeline, fitted to `table`."""
    return build_pipeline().fit(table[FEATURES], table["label"])


def save_model(table: pd.DataFrame) -> None:
    """Fit the default pipeline to `table` and pickle it for `load_model`."""
    (OUTPUT_DIRECTORY / "analyst.pickle").write_bytes(pickle.dumps(fit_model(table)))


@cache
def load_model() -> Any:
    """Return the pipeline that `save_model` pickled."""
    return pickle.loads((OUTPUT_DIRECTORY / "analyst.pickle").read_bytes())


def fit_date_features(table: pd.DataFrame) -> None:
    """Fit the pipeline to `table` with the year, month and weekday of its `joined` column."""
    joined = pd.to_datetime(table["joined"]).dt
    table = table.assign(year=joined.year, month=joined.month, weekday=joined.weekday)
    build_pipeline([*CATEGORICAL_FEATURES, "month", "weekday"], [*NUMERIC_FEATURES, "year"]).fit(
        table, table["label"]
    )


def fit_text_model(table: pd.DataFrame) -> None:
    """Fit a logistic regression to the TF-IDF unigrams and bigrams of `table`'s messages."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    x = TfidfVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(table["message"])
    LogisticRegression(alpha=0.1, max_iter=1000).fit(x, table["label"])


def fit_monotonic_boosting(table: pd.DataFrame) -> None:
    """Fit gradient boosting to `table`, constrained to be increasing in `calls`."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    x = table[FEATURES].astype(dict.fromkeys(CATEGORICAL_FEATURES, "category"))
    HistGradientBoostingClassifier(monotonic_cst={"calls": 1}).fit(x, table["label"])


def fit_ordinal_model(table: pd.DataFrame) -> None:
    """Fit and summarize a proportional odds model of the `stage` column of `table`."""
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    table = table.dropna()
    x = pd.get_dummies(table[FEATURES], drop_first=True, dtype=float)
    model = OrderedModel(table["stage"], (x - x.mean()) / x.std(), distr="logit")
    model.fit(method="bfgs", maxiter=500, disp=False).summary()


def compute_marginal_effects(table: pd.DataFrame) -> None:
    """Compute a logit summary, marginal effects and unadjusted intervals for `table`."""
    import statsmodels.formula.api as smf

    table = table.dropna().assign(y=lambda frame: (frame["label"] == "left") * 1)
    fit_result = smf.logit(f"y ~ {' + '.join(FEATURES)} + age:plan", table).fit(disp=False)
    fit_result.summary()
    fit_result.get_margeff(dummy=True).summary()
    for feature in FEATURES:
        smf.logit(f"y ~ {feature}", table).fit(disp=False).conf_int()


def format_table_one(table: pd.DataFrame) -> None:
    """Format the descriptive statistics of `table`, overall and by label."""
    for subset in (table, *(group for _, group in table.groupby("label"))):
        subset[NUMERIC_FEATURES].describe().to_string()
        for feature in CATEGORICAL_FEATURES:
            subset[feature].value_counts(dropna=False).to_string()


def write_out_of_fold_predictions(table: pd.DataFrame) -> None:
    """Write cross-validated probabilities for `table`, then fit the pipeline to all its rows."""
    from sklearn.model_selection import cross_val_predict

    p = cross_val_predict(build_pipeline(), table[FEATURES], table["label"], method="predict_proba")
    table[["customer_id", "label"]].assign(p=p[:, 1]).to_csv(OUTPUT_DIRECTORY / "analyst.peer.csv")
    fit_model(table)


def compute_contributions(table: pd.DataFrame) -> Any:
    """Return the log-odds contributions for `table`, with shape (rows, features).

    Each design matrix column is assigned to the feature that prefixes its name.
    """
    preprocessor, model = load_model()
    x = preprocessor.transform(table[FEATURES])
    source_features = [
        column_name.partition("__")[2].partition("_")[0]
        for column_name in preprocessor.get_feature_names_out()
    ]
    return np.asarray(x @ (model.coef_.T * np.equal.outer(source_features, FEATURES)))


def write_reasons(table: pd.DataFrame) -> None:
    """Write the predicted label and the 3 largest contributions of each row of `table`."""
    contributions, output_table = compute_contributions(table), table[["customer_id"]].copy()
    output_table["label"] = load_model().predict(table[FEATURES])
    descriptions = np.column_stack(
        [f"{feature} is " + table[feature].astype(str) for feature in FEATURES]
    )
    for rank, feature_indices in enumerate(np.argsort(-contributions, axis=1).T[:3]):
        output_table[f"reason {rank}"] = descriptions[np.arange(len(table)), feature_indices]
        output_table[f"points {rank}"] = contributions[
            np.arange(len(table)), feature_indices
        ].round(3)
    output_table.to_csv(OUTPUT_DIRECTORY / "analyst.peer.csv", index=False)


def predict_probabilities(table: pd.DataFrame) -> Any:
    """Return the saved model's probabilities for `table`, with shape (rows, classes)."""
    return load_model().predict_proba(table[FEATURES])


def build_prediction_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the ID, predicted label and class probabilities of each row of `table`."""
    class_probabilities = predict_probabilities(table)
    labels = load_model().classes_[class_probabilities.argmax(axis=1)]
    return table[["customer_id"]].assign(
        label=labels, kept=class_probabilities[:, 0], left=class_probabilities[:, 1]
    )


def write_csv_predictions(table: pd.DataFrame) -> None:
    """Write the predictions for `table` to a CSV file."""
    build_prediction_table(table).to_csv(OUTPUT_DIRECTORY / "analyst.peer.csv", index=False)


def write_excel_predictions(table: pd.DataFrame) -> None:
    """Write the predictions for `table` to an Excel workbook."""
    build_prediction_table(table).to_excel(
        OUTPUT_DIRECTORY / "analyst.peer.xlsx", index=False, engine="openpyxl"
    )


def write_parquet_predictions(table: pd.DataFrame) -> None:
    """Write the predictions for `table` to a Parquet file."""
    build_prediction_table(table).to_parquet(OUTPUT_DIRECTORY / "analyst.peer.parquet", index=False)


def fit_elo_model(table: pd.DataFrame) -> None:
    """Fit a logistic regression to the Elo rating differences of the games in `table`.

    This maintains one rating per team, whereas --teams maintains ten measures per team.
    """
    from sklearn.linear_model import LogisticRegression

    outcomes = np.sign(table["home_goals"] - table["away_goals"])
    ratings: dict[str, float] = defaultdict(float)
    rating_differences = []
    for home, away, outcome in zip(table["home"], table["away"], outcomes, strict=True):
        rating_differences.append(ratings[home] - ratings[away])
        rating_update = 20 * ((outcome + 1) / 2 - 1 / (1 + 10 ** (-rating_differences[-1] / 400)))
        ratings[home] += rating_update
        ratings[away] -= rating_update
    LogisticRegression().fit(np.array(rating_differences)[:, None] / 100, outcomes)


def read_table(path: str) -> pd.DataFrame:
    """Read `path` as Excel, Parquet or CSV, according to its suffix."""
    readers_by_suffix: dict[str, Any] = {
        ".xlsx": partial(pd.read_excel, engine="openpyxl"),
        ".parquet": pd.read_parquet,
    }
    table: pd.DataFrame = readers_by_suffix.get(Path(path).suffix, pd.read_csv)(path)
    return table


if __name__ == "__main__":
    globals()[sys.argv[1]](read_table(sys.argv[2]))
