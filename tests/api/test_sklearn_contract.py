"""Classifier in place of LogisticRegression: parameters, attributes and meta-estimators."""

import inspect
import pickle
import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lib

pytestmark = pytest.mark.filterwarnings("ignore")

GRADES = ["low", "mid", "high"]


def generate_data(class_count=2, row_count=300):
    """Return columns of different scales, and imbalanced class indices that rise with a score."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, 4))
    scores = x @ [1.5, -1, 0.5, 0] + rng.logistic(size=row_count)
    return x * [1, 10, 0.1, 3] + [0, 50, -2, 1], np.digitize(scores, [1, -1][: class_count - 1])


def generate_grades():
    x, indices = generate_data(3)
    return x, indices, np.array(GRADES)[indices]


def create_reference(**parameters):
    return LogisticRegression(**{"tol": 1e-11, "max_iter": 20_000, "random_state": 0} | parameters)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"alpha": 20},
        {"alpha": 0},
        {"C": 0.1},
        {"C": np.inf},
        {"alpha": 10, "l1_ratio": 0.5, "solver": "saga"},
        {"C": 0.1, "l1_ratio": 1, "solver": "saga"},
        {"class_weight": "balanced", "alpha": 20},
        {"class_weight": {0: 0.1, 1: 0.5}, "alpha": 20},
    ],
    ids=str,
)
def test_pipeline_matches_logistic_regression_with_its_parameters(parameters, class_count):
    x, y = generate_data(class_count)
    reference = create_reference(**parameters)
    classifier = lib.Classifier(**reference.get_params())
    expected, actual = (
        make_pipeline(StandardScaler(), estimator).fit(x, y)
        for estimator in (reference, classifier)
    )
    assert actual.predict_log_proba(x) == pytest.approx(expected.predict_log_proba(x), abs=1e-4)
    assert classifier.coef_ == pytest.approx(reference.coef_, abs=1e-4)
    assert classifier.intercept_ == pytest.approx(reference.intercept_, abs=1e-4)
    assert classifier.n_iter_.shape == reference.n_iter_.shape


def test_balanced_class_weight_multiplies_sample_weight():
    x, y = generate_data(3)
    weights = np.random.default_rng(1).exponential(size=len(y))
    x = StandardScaler().fit_transform(x, sample_weight=weights)
    expected = create_reference(class_weight="balanced", alpha=20).fit(x, y, weights)
    actual = lib.Classifier(class_weight="balanced", alpha=20).fit(x, y, weights)
    assert actual.coef_ == pytest.approx(expected.coef_, abs=1e-5)


@pytest.mark.parametrize("options", [{"cv": 3}, {"holdout": 0.2}, {"flexible": True}, {"tune": 1}])
def test_class_weight_combines_with_training_options(options):
    x, y = generate_data()
    weighted = lib.Classifier(class_weight={0: 10}, **options).fit(x, y)
    assert (weighted.predict(x) == 0).sum() > 1.5 * (y == 0).sum()
    assert weighted.model_.report


@pytest.mark.parametrize(
    ("parameters", "equivalent"),
    [
        ({"penalty": None}, {"l2": 0}),
        ({"penalty": "l1", "C": 0.1}, {"l1": 10}),
        ({"penalty": "l2", "l1_ratio": 0.5}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.25, "alpha": 8}, {"l1": 2, "l2": 6}),
        ({"random_state": 3, "holdout": 0.3}, {"seed": 3, "holdout": 0.3}),
        ({"max_iter": 1, "tol": 1, "n_jobs": -1, "verbose": 1, "warm_start": True}, {}),
    ],
    ids=str,
)
def test_parameters_translate_to_options(parameters, equivalent):
    x, y = generate_data()
    expected = lib.Classifier(**equivalent).fit(x, y).coef_
    assert lib.Classifier(**parameters).fit(x, y).coef_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"fit_intercept": False}, "fit_intercept=False is not supported"),
        ({"intercept_scaling": 2}, "intercept_scaling is not supported"),
        ({"alpha": 2, "C": 2}, "alpha and C set the same penalty"),
        ({"alpha": 2, "l1": 2}, "set the same penalties"),
        ({"l1_ratio": 2}, "from 0 to 1"),
        ({"l1_ratio": 1, "C": [1, 2]}, "single strength"),
        ({"solver": "adam"}, "expected one of auto, lbfgs"),
        ({"random_state": 1, "seed": 2}, "same seed"),
        ({"class_weight": "equal"}, 'must be "balanced" or'),
        ({"class_weight": {0: -1}}, "class-weight: expected"),
        ({"class_weight": {"0": 2}}, "has '0', which y lacks; use the classes 0, 1"),
        ({"class_weight": "balanced", "firth": True}, "omit class_weight"),
    ],
    ids=str,
)
def test_invalid_parameters_raise_one_line(parameters, message):
    with pytest.raises(ValueError, match=message) as error:
        lib.Classifier(**parameters).fit(*generate_data())
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("function", [lib.Classifier, lib.fit])
def test_help_describes_every_option(function):
    described = re.findall(r"^ +(\w+(?:, \w+)*)(?: {2,}|\n +)\S", function.__doc__, re.MULTILINE)
    names = {name for group in described for name in group.split(", ")}
    assert names == inspect.signature(function).parameters.keys() - {"data"}


@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {}),
        (2, {"positive": 0}),
        (2, {"drop": "x1", "missing": "indicator"}),
        (3, {"order": {"y": [2, 0, 1]}}),
        (3, {"multiclass": "one-vs-all"}),
    ],
)
def test_decision_function_is_linear_in_raw_units(class_count, options):
    x, y = generate_data(class_count)
    incomplete = x.copy()
    incomplete[::7, 2] = np.nan
    classifier = lib.Classifier(**options).fit(incomplete, y)
    expected = (x @ classifier.coef_.T + classifier.intercept_).squeeze()
    assert classifier.decision_function(x) == pytest.approx(expected)
    assert classifier.score(x, y) > 0.55


def test_coefficients_cover_indicator_and_unused_columns_of_a_frame():
    x, y = generate_data()
    frame = pd.DataFrame({"id": range(300), "a": x[:, 0], "flag": x[:, 1] > 50, "one": 1})
    classifier = lib.Classifier().fit(frame, y)
    expected = frame.to_numpy(float) @ classifier.coef_[0] + classifier.intercept_
    assert classifier.decision_function(frame) == pytest.approx(expected)
    assert (classifier.coef_[0] != 0).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    "options", [{"flexible": True}, {"interact": ["x0", "x1"]}, {"derive": {"d": "x0*x1"}}]
)
def test_nonlinear_and_unfitted_classifiers_have_no_coefficients(options):
    classifier = lib.Classifier(**options)
    assert not any(hasattr(classifier, name) for name in ("coef_", "n_iter_", "model_"))
    with pytest.raises(AttributeError, match="linear in the columns of X"):
        _ = classifier.fit(*generate_data()).coef_


@pytest.mark.parametrize("declaration", ["pandas", "polars", "option"])
def test_ordinal_fit_uses_the_declared_order_and_sorts_its_outputs(declaration):
    x, indices, labels = generate_grades()
    y = {
        "pandas": pd.Series(pd.Categorical(labels, GRADES, ordered=True)),
        "polars": pl.Series(labels.tolist(), dtype=pl.Enum(GRADES)),
        "option": labels,
    }[declaration]
    order = {"grade": GRADES} if declaration == "option" else None
    classifier = lib.Classifier(multiclass="ordinal", order=order).fit(x, y)
    reference = lib.Classifier(multiclass="ordinal").fit(x, indices)
    p = reference.predict_proba(x)
    assert classifier.classes_.tolist() == sorted(GRADES)
    assert classifier.model_.classes == GRADES
    assert classifier.predict_proba(x) == pytest.approx(p[:, [2, 0, 1]])
    assert classifier.decision_function(x) == pytest.approx(np.log(p[:, [2, 0, 1]]))
    assert (classifier.predict(x) == np.array(GRADES)[reference.predict(x)]).all()
    scorer = get_scorer("neg_log_loss")
    assert scorer(classifier, x, labels) == pytest.approx(scorer(reference, x, indices))
    cumulative = p.cumsum(axis=1)[:, :-1]
    log_odds = x @ classifier.coef_.T + classifier.intercept_
    assert log_odds == pytest.approx(np.log((1 - cumulative) / cumulative))


def test_ordinal_fit_rejects_classes_without_an_order():
    x, _, labels = generate_grades()
    with pytest.raises(ValueError, match="no natural order; pass an ordered Categorical"):
        lib.Classifier(multiclass="ordinal").fit(x, labels)


def test_cross_val_predict_keeps_the_order_option():
    x, indices, labels = generate_grades()
    folds = [(np.arange(200), np.arange(200, 300)), (np.arange(100, 300), np.arange(200))]
    expected, actual = (
        cross_val_predict(
            lib.Classifier(multiclass="ordinal", order=order),
            x,
            y,
            cv=folds,
            method="predict_proba",
        )
        for order, y in ((None, indices), ({"grade": GRADES}, pd.Series(labels, name="grade")))
    )
    assert actual == pytest.approx(expected[:, [2, 0, 1]])


@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba", "decision_function"])
def test_cross_val_predict_with_positive_matches_logistic_regression(method):
    x, indices = generate_data()
    y = np.array(["churn", "stay"])[indices]
    expected, actual = (
        cross_val_predict(make_pipeline(StandardScaler(), estimator), x, y, cv=3, method=method)
        for estimator in (create_reference(), lib.Classifier(positive="churn"))
    )
    assert actual == pytest.approx(expected, abs=1e-5)


def test_rfe_and_calibration_match_logistic_regression():
    x, y = generate_data(3)
    estimators = create_reference(alpha=0), lib.Classifier(alpha=0)
    expected, actual = (RFE(estimator, n_features_to_select=1) for estimator in estimators)
    assert actual.fit(x, y).ranking_.tolist() == expected.fit(x, y).ranking_.tolist()
    expected, actual = (CalibratedClassifierCV(estimator, cv=3) for estimator in estimators)
    p = expected.fit(x, y).predict_proba(x)
    assert actual.fit(x, y).predict_proba(x) == pytest.approx(p, abs=1e-4)


def test_search_warns_only_in_the_final_fit():
    x, y = generate_data()
    x[:, 3] = y  # Target leakage, which fit reports.
    x[::9, 0] = np.nan  # Imputation, which prediction reports.

    def record_warnings(estimator):
        with warnings.catch_warnings(record=True, action="always") as records:
            estimator.fit(x, y)
        return [str(record.message) for record in records]

    expected = record_warnings(lib.Classifier())
    assert "leakage" in expected[0]
    assert record_warnings(GridSearchCV(lib.Classifier(), {"alpha": [1, 2]}, cv=3)) == expected


def test_metadata_routing_matches_logistic_regression():
    x, y = generate_data()
    weights = np.where(y, 0.2, 3.0)

    def score_folds(estimator, name="sample_weight"):
        return cross_validate(estimator, x, y, cv=3, params={name: weights})["test_score"]

    with sklearn.config_context(enable_metadata_routing=True):
        expected_scores = score_folds(create_reference(alpha=0))  # Requested by default.
        assert score_folds(lib.Classifier(alpha=0)) == pytest.approx(expected_scores)
        with pytest.raises(UnsetMetadataPassedError):
            score_folds(lib.Classifier().set_fit_request(sample_weight=None))
        for fit_request, score_request, name in [
            (True, True, "sample_weight"),
            (True, False, "sample_weight"),
            (False, "w", "w"),
        ]:
            expected, actual = (
                estimator.set_fit_request(sample_weight=fit_request).set_score_request(
                    sample_weight=score_request
                )
                for estimator in (create_reference(alpha=0), lib.Classifier(alpha=0))
            )
            content = pickle.dumps(clone(actual))
            assert b"sklearn" not in content
            scores = score_folds(pickle.loads(content), name)
            assert scores == pytest.approx(score_folds(expected, name))
    with pytest.raises(ValueError, match="must be True, False, None or an identifier"):
        lib.Classifier().set_fit_request(sample_weight=weights.size)


def test_state_with_unsorted_classes_and_fewer_parameters_loads():
    x, _, labels = generate_grades()
    classifier = lib.Classifier(multiclass="ordinal", order={"y": GRADES}).fit(x, labels)
    state = classifier.__getstate__() | {"classes_": np.array(GRADES)}
    del state["_class_order"], state["class_weight"]
    loaded = lib.Classifier.__new__(lib.Classifier)
    loaded.__setstate__(state)
    assert repr(loaded) == repr(classifier)
    assert (loaded.predict(x) == classifier.predict(x)).all()
    assert (loaded.predict_proba(x) == classifier.predict_proba(x)).all()
