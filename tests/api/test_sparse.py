"""Classifier on SciPy sparse matrices."""

import pickle
import pickletools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import lib

pytestmark = pytest.mark.filterwarnings("ignore")


def generate_data(class_count=2):
    """Return a matrix with empty rows, an empty column and a frequent one, and class indices."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 8)) * (rng.random((400, 8)) < [0.2, 0.3, 0, 0.9, 0.1, 0.2, 0.2, 0.2])
    x[:3] = x[-3:] = 0
    scores = x @ rng.normal(size=8) * 2 + rng.logistic(size=400)
    return sparse.csr_array(x * [1, 3, 1, 2, 0.5, 1, 1, 1]), np.digitize(
        scores, [1, -1][: class_count - 1]
    )


def create_reference(**parameters):
    return LogisticRegression(**{"tol": 1e-11, "max_iter": 20_000, "random_state": 0} | parameters)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"alpha": 0},
        {"alpha": 5, "l1_ratio": 0.5, "solver": "saga"},
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_sparse_fit_matches_logistic_regression(parameters, class_count):
    x, y = generate_data(class_count)
    weights = np.arange(400) % 3 / 2
    expected = create_reference(**parameters).fit(x, y, weights)
    actual = lib.Classifier(**parameters).fit(x, y, weights)
    assert actual.coef_ == pytest.approx(expected.coef_, abs=1e-4)
    assert actual.intercept_ == pytest.approx(expected.intercept_, abs=1e-4)
    for features in (x, x.toarray(), pd.DataFrame(x.toarray())):
        assert actual.predict_proba(features) == pytest.approx(expected.predict_proba(x), abs=1e-4)


@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {"positive": 0, "cost": (5, 1)}),
        (2, {"optimizer": "newton"}),
        (3, {"multiclass": "ordinal", "order": {"y": [2, 1, 0]}}),
        (3, {"multiclass": "one-vs-all"}),
    ],
)
def test_unpenalized_sparse_and_dense_fits_agree(class_count, options):
    x, y = generate_data(class_count)
    expected, actual = (lib.Classifier(l2=0, **options).fit(data, y) for data in (x.toarray(), x))
    assert actual.coef_ == pytest.approx(expected.coef_, abs=1e-5)
    assert actual.predict_proba(x) == pytest.approx(expected.predict_proba(x), abs=1e-6)
    assert (actual.predict(x) == expected.predict(x)).all()


def test_dense_model_scores_a_sparse_matrix_in_chunks(monkeypatch):
    monkeypatch.setattr("lib.api.features._MAX_CHUNK_CELLS", 500)
    x, y = generate_data()
    classifier = lib.Classifier().fit(x.toarray(), y)
    assert classifier.predict_proba(x) == pytest.approx(classifier.predict_proba(x.toarray()))


@pytest.mark.parametrize("alpha", [0, 1])
def test_fit_converges_on_large_offsets_and_scales(alpha):
    x, y = generate_data()
    rng = np.random.default_rng(1)
    year, amount = rng.integers(2000, 2020, 400), rng.random(400) * (rng.random(400) < 0.2) * 1e12
    x = sparse.hstack([x, np.column_stack([year, amount, np.full(400, 0.1)])])
    classifier = lib.Classifier(alpha=alpha).fit(x, y)
    gradient = x.T @ (classifier.predict_proba(x)[:, 1] - y) + alpha * classifier.coef_[0]
    assert gradient / np.maximum(abs(x.toarray()).max(axis=0), 1) == pytest.approx(0, abs=1e-5)


def test_duplicate_entries_are_summed_without_changing_the_input():
    x, y = generate_data()
    duplicated = sparse.csr_array((np.repeat(x.data / 2, 2), np.repeat(x.indices, 2), 2 * x.indptr))
    expected = lib.Classifier().fit(x, y).coef_
    assert lib.Classifier().fit(duplicated, y).coef_ == pytest.approx(expected)
    assert len(duplicated.data) == 2 * x.nnz


def test_pipeline_after_one_hot_encoder_matches_logistic_regression():
    rng = np.random.default_rng(0)
    x = rng.integers(0, [3, 10, 80], size=(500, 3))
    y = np.where(x[:, 0] + x[:, 1] % 2 + rng.logistic(size=500) > 1.5, "yes", "no")
    expected, actual = (
        make_pipeline(OneHotEncoder(), estimator).fit(x, y).predict_proba(x)
        for estimator in (create_reference(), lib.Classifier())
    )
    assert actual == pytest.approx(expected, abs=1e-5)


def test_tfidf_with_50000_columns_is_never_densified():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    words = np.column_stack([rng.integers(2, 50_000, (2000, 20)), y ^ (rng.random(2000) < 0.2)])
    documents = [" ".join(f"w{word}" for word in row) for row in words]
    vectorizer = TfidfVectorizer(vocabulary=[f"w{word}" for word in range(50_000)])
    x = vectorizer.fit_transform(documents)
    tracemalloc.start()
    try:
        classifier = lib.Classifier().fit(x, y)
        p = pickle.loads(pickle.dumps(classifier)).predict_proba(x)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 40e6  # The dense matrix takes 800 MB.
    assert p == pytest.approx(create_reference().fit(x, y).predict_proba(x), abs=1e-5)


def test_sparse_model_saves_loads_and_summarizes(tmp_path):
    x, y = generate_data(3)
    x = sparse.hstack([x, sparse.eye_array(400, 2100)])  # More columns than a dense fit allows.
    classifier = lib.Classifier().fit(x, y)
    classifier.model_.save(tmp_path / "weights.json")
    frame = pd.DataFrame(x.toarray()[:5]).add_prefix("x")
    p = lib.load(tmp_path / "weights.json").predict_proba(frame)
    assert p.to_numpy() == pytest.approx(classifier.predict_proba(x)[:5])
    coefficient = classifier.model_.summary().loc[("1", "x3"), "coefficient"]
    assert coefficient == pytest.approx(classifier.coef_[1, 3] - classifier.coef_[0, 3])


def test_pickle_holds_plain_data_and_refit_replaces_the_model():
    x, y = generate_data()
    classifier = lib.Classifier().fit(x, y)
    assert "x7" in classifier.model_.to_html()
    strings = {str(value) for _, value, _ in pickletools.genops(pickle.dumps(classifier))}
    modules = {text for text in strings if text.startswith(("lib.", "scipy", "sklearn"))}
    assert modules == {"lib.api.classifier", "lib.api.sparse_model"}
    assert len(classifier.fit(x[:, :2], y).model_.summary()) == 3
    assert classifier.fit(x.toarray(), y).coef_.shape == (1, 8)


def test_matrix_beyond_the_weights_file_limit_has_coefficients_but_no_model():
    x, y = generate_data()
    classifier = lib.Classifier().fit(sparse.hstack([x, sparse.csr_array((400, 60_000))]), y)
    assert classifier.coef_.shape == (1, 60_008)
    with pytest.raises(lib.DslrError, match="for model_ the limit is 50,000; use coef_"):
        _ = classifier.model_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flexible": True}, "flexible does not apply to a sparse X"),
        ({"cv": 3}, "cv does not apply to a sparse X"),
        ({"C": [1, 2]}, "one penalty and one optimizer"),
        ({"alpha": 0}, "separable"),
    ],
)
def test_unsupported_sparse_fit_is_rejected(options, message):
    x, y = generate_data()
    with pytest.raises(ValueError, match=message):
        lib.Classifier(**options).fit(sparse.hstack([x, y[:, None]]), y)


def test_non_finite_value_is_located():
    x, y = generate_data()
    classifier, invalid = lib.Classifier().fit(x, y), x.toarray()
    invalid[9, 4] = np.nan
    with pytest.raises(ValueError, match="NaN or inf in row 9, column 4"):
        classifier.predict(invalid)
    with pytest.raises(ValueError, match="NaN or inf in row 9, column 4"):
        classifier.fit(sparse.csr_array(invalid), y)
