"""Validation uses the row weights, against scikit-learn and direct computations."""

import numpy as np
import pytest
from conftest import generate_table, read_metadata
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, brier_score_loss

from lib.metrics import classification
from lib.metrics.intervals import SamplingDesign
from lib.metrics.rare_class import find_rare_class
from lib.model_selection.scoring import compute_base_rates
from lib.model_selection.splits import iter_folds


def generate_weighted_table():
    table = generate_table(300).dropna().reset_index(drop=True)[["a", "y"]]
    return table.assign(w=np.where(table["y"] == "k1", 4.0, 1.0))


def test_calibration_weights_the_observed_rate():
    p, y_true = np.array([0.15, 0.15, 0.85, 0.85]), np.array([True, False, True, False])
    bins = classification.compute_calibration_bins(
        p, y_true, SamplingDesign(np.array([1.0, 3.0, 9.0, 1.0]))
    )
    assert [calibration_bin.observed for calibration_bin in bins] == pytest.approx([0.25, 0.9])


@pytest.mark.usefixtures("dslr")
def test_base_rates_are_the_weighted_class_proportions():
    table = generate_weighted_table()
    metadata = read_metadata(table, weight="w")
    expected = table.groupby("y")["w"].sum() / table["w"].sum()
    assert compute_base_rates(metadata, metadata).ravel() == pytest.approx(expected.to_numpy())


def test_tuning_scores_each_candidate_by_its_weighted_brier_score(dslr):
    table = generate_weighted_table()
    report = dslr.train(table, "--weight", "w", "--l2", "1e-5,1e-6")
    x, y, w = table[["a"]].to_numpy(), (table["y"] == "k1").to_numpy(), table["w"].to_numpy()
    scores = []
    for train, test in iter_folds(read_metadata(table, weight="w"), 5, 0):
        model = LogisticRegression(alpha=1e-6, tol=1e-10).fit(x[train], y[train], w[train])
        p = model.predict_proba(x[test])[:, 1]
        scores.append(brier_score_loss(y[test], p, sample_weight=w[test]))
    actual = [candidate["brier"] for candidate in report["tuning"]["grid"]]
    assert actual == pytest.approx([np.mean(scores)] * 2, rel=1e-3)


def test_training_accuracy_uses_the_row_weights(dslr):
    table = generate_weighted_table()
    report = dslr.train(table, "--weight", "w")
    predicted = dslr.predict_table("data.csv")["y"]
    expected = accuracy_score(table["y"], predicted, sample_weight=table["w"])
    assert report["accuracy"] == pytest.approx(expected)


def test_rare_class_matches_weighted_precision_and_recall():
    y, predicted, weights = (
        np.array([0, 0, 1, 1]),
        np.array([0, 1, 0, 1]),
        np.array([94, 2, 1, 3.0]),
    )
    actual = find_rare_class(
        "ab", classification.compute_confusion_matrix(y, predicted, 2, weights)
    )
    assert (actual.label, actual.recall, actual.precision) == ("b", 3 / 4, 3 / 5)
