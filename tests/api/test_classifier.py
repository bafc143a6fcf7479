"""The scikit-learn compatibility of dslr.Classifier, and the signatures of the Python API."""

import inspect
import pickle
import pydoc
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import ROOT, compute_sklearn_probabilities, generate_table, standardize_with_sklearn
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import lib
from lib.cli.train_arguments import build_parser

pytestmark = pytest.mark.filterwarnings("ignore")

EXPECTED_FAILURES = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{layout}_data" for layout in ("dense", "sparse")],
    "the check passes a list of splits as cv, but Classifier's cv is a fold count",
)


@estimator_checks.parametrize_with_checks(
    [lib.Classifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_classifier_passes_sklearn_estimator_checks(estimator, check):
    check(estimator)


class ClassifierWithoutCv(lib.Classifier):
    def get_params(self, deep=True):
        return {name: value for name, value in super().get_params().items() if name != "cv"}


@pytest.mark.parametrize("check_name", EXPECTED_FAILURES)
def test_expected_failures_pass_without_the_cv_parameter(check_name):
    getattr(estimator_checks, check_name)("Classifier", ClassifierWithoutCv())


def generate_features_and_labels(classes=2):
    table = generate_table(classes=classes)
    return table.drop(columns="y"), table["y"]


@pytest.mark.parametrize("classes", [2, 3])
def test_fit_on_categorical_and_missing_values_matches_sklearn(classes):
    x, y = generate_features_and_labels(classes)
    classifier = lib.Classifier(C=0.5).fit(x, y)
    expected = compute_sklearn_probabilities(standardize_with_sklearn(x), y, c=0.5)
    assert classifier.predict_proba(x[x.columns[::-1]]) == pytest.approx(expected, abs=1e-6)
    assert (classifier.predict(x) == classifier.classes_[expected.argmax(axis=1)]).all()
    assert classifier.score(x, y) == pytest.approx(classifier.model_.report["accuracy"])
    assert classifier.feature_names_in_.tolist() == list(x)


def test_integer_sample_weights_equal_repeated_rows():
    x, y = generate_features_and_labels(classes=3)
    counts = np.arange(300) % 4
    repeated_index = x.index.repeat(counts)
    expected = lib.Classifier().fit(x.loc[repeated_index], y[repeated_index]).predict_proba(x)
    assert np.allclose(lib.Classifier().fit(x, y, sample_weight=counts).predict_proba(x), expected)


def test_classifier_supports_pipeline_and_grid_search():
    x, y = generate_features_and_labels()
    column_transformer = make_column_transformer(("drop", ["c"]), remainder="passthrough")
    pipeline = make_pipeline(
        column_transformer.set_output(transform="pandas"), lib.Classifier(flexible=True)
    )
    assert is_classifier(pipeline)
    assert cross_val_score(pipeline, x, y, cv=3, scoring="roc_auc").min() > 0.6
    search = GridSearchCV(lib.Classifier(), {"C": [1e-6, 1]}, scoring="neg_log_loss", n_jobs=2)
    assert search.fit(x, y).best_params_ == {"C": 1}
    assert repr(clone(search.best_estimator_)) == "Classifier(C=1)"


def test_fit_treats_all_array_columns_as_numeric():
    rng = np.random.default_rng(0)
    indicator = np.where(rng.random(300) < 0.5, 1, np.nan)
    x = np.column_stack([np.arange(300), np.ones(300), indicator, rng.normal(size=300)])
    x[7, 3] = 1e9
    model = lib.Classifier().fit(x, rng.integers(2, size=300)).model_
    assert model.summary().index.tolist()[1:] == ["x0", "x1", "x2", "x3"]


def test_decision_function_is_independent_of_the_positive_class():
    x, y = generate_features_and_labels()
    default, flipped = (lib.Classifier(positive=label).fit(x, y) for label in ("k1", "k0"))
    assert flipped.decision_function(x) == pytest.approx(default.decision_function(x), abs=1e-6)


@pytest.mark.parametrize("labels", [["NA", "null"], [10, 9], [True, False], ["b", "B"]])
def test_predict_returns_the_original_labels(labels):
    x = np.arange(60.0)[:, None]
    y = np.array([labels[0]] * 58 + [labels[1]] * 2)
    classifier = lib.Classifier(C=100).fit(x, y)
    assert classifier.classes_.tolist() == sorted(labels)
    assert classifier.predict(x[[0, 59]]).tolist() == labels


def test_polars_input_matches_pandas_input():
    table = generate_table().assign(n=pd.array([None, 1, 2] * 100, dtype="Int64"))
    polars_table = pl.from_pandas(table).with_columns(
        pl.col("kind").cast(pl.Enum(["red", "green", "blue"]))
    )
    expected = lib.fit(table, target="y").predict_proba(table)
    model = lib.fit(polars_table, target="y")
    assert np.allclose(model.predict_proba(polars_table), expected)
    assert model.summary()["reference"]["kind=red"]
    assert np.allclose(
        lib.Classifier().fit(polars_table.drop("y"), polars_table["y"]).predict_proba(polars_table),
        expected,
    )


def test_fit_signature_exposes_every_cli_option_with_its_type():
    cli_only_options = {"command", "dataset", "format", "quiet"}
    options = set(vars(build_parser().parse_args(["data.csv"]))) - cli_only_options
    parameters = inspect.signature(lib.fit).parameters
    assert set(parameters) - {"data"} == options
    assert (parameters["cv"].annotation, parameters["seed"].default) == (int, 0)
    assert "flexible: bool = False" in pydoc.render_doc(lib.Classifier, renderer=pydoc.plaintext)
    with pytest.raises(lib.DslrError, match="did you mean 'flexible'"):
        lib.Classifier(flexibel=True)


def test_report_is_lazy_and_pickle_excludes_training_rows(monkeypatch):
    table = generate_table(20_000)
    with monkeypatch.context() as patched:
        patched.setattr("lib.reports.training_report.find_nonlinear_features", None)
        model = lib.fit(table, target="y")
    content = pickle.dumps(model)
    assert len(content) < 30_000
    assert (pickle.loads(content).report, repr(pickle.loads(content))) == (
        model.report,
        repr(model),
    )


def test_classifier_fits_without_sklearn_installed():
    program = (
        "import sys; sys.modules['sklearn'] = None; import lib;"
        "assert lib.Classifier().fit([[0], [1], [2], [3]], list('aabb')).predict([[9]]) == ['b']"
    )
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], cwd=ROOT, check=True)


@pytest.mark.parametrize("scale", [0.01, 1, 50])
def test_linear_fit_with_sample_weight_matches_sklearn(scale):
    from sklearn.preprocessing import StandardScaler

    x, y = generate_features_and_labels()
    x = x.drop(columns="kind").fillna(0).to_numpy()
    weights = scale * np.random.default_rng(0).exponential(size=300)
    standardized = StandardScaler().fit(x, sample_weight=weights).transform(x)
    expected = compute_sklearn_probabilities(standardized, y, sample_weight=weights)
    actual = lib.Classifier().fit(x, y, sample_weight=weights).predict_proba(x)
    assert actual == pytest.approx(expected, abs=1e-6)


def test_integer_sample_weights_do_not_increase_the_sample_size():
    x, y = generate_features_and_labels()
    integers = np.random.default_rng(0).integers(20, 200, 300).astype(float)
    perturbed = integers + 1e-7 * (np.arange(300) == 0)

    flexible = [
        lib.Classifier(flexible=True).fit(x, y, weights) for weights in (integers, perturbed)
    ]
    assert flexible[0].predict_proba(x) == pytest.approx(flexible[1].predict_proba(x), abs=1e-4)

    linear = lib.Classifier(l2=0, missing="mean")
    weighted = linear.fit(x, y, integers).model_.summary()["std_error"].dropna()
    unweighted = linear.fit(x, y).model_.summary()["std_error"].dropna()
    assert (weighted / unweighted).between(0.8, 1.5).all()
