import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sklearn_metrics

from lib.metrics import classification
from lib.metrics.assessment import LabeledPredictions, assess_predictions
from lib.metrics.intervals import SamplingDesign, compute_wilson_interval


@pytest.mark.parametrize("seed", range(12))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    class_count = 2 + seed % 3
    counts = rng.integers(1, 5, (class_count, 200))  # Few values, to produce tied p.
    p, y = counts / counts.sum(axis=0), rng.integers(class_count, size=200)
    predicted = p.argmax(axis=0)
    w = rng.random(200) if seed % 2 else None
    predictions, weight_options = (
        LabeledPredictions("abcd"[:class_count], y, predicted, p, w),
        {"sample_weight": w},
    )
    scores = assess_predictions(
        predictions, np.full((class_count, 1), 1 / class_count), 1 if class_count == 2 else None
    ).scores
    assert scores.accuracy == pytest.approx(
        sklearn_metrics.accuracy_score(y, predicted, **weight_options)
    )
    assert scores.log_loss == pytest.approx(sklearn_metrics.log_loss(y, p.T, **weight_options))
    brier_scores = [
        sklearn_metrics.brier_score_loss(y == index, p[index], **weight_options)
        for index in range(class_count)
    ]
    assert scores.brier == pytest.approx(brier_scores[1] if class_count == 2 else sum(brier_scores))
    for actual, metric in (
        (scores.auc, sklearn_metrics.roc_auc_score),
        (scores.average_precision, sklearn_metrics.average_precision_score),
    ):
        assert actual == (
            pytest.approx(metric(y, p[1], **weight_options)) if class_count == 2 else None
        )
    matrix = classification.compute_confusion_matrix(y, predicted, class_count)
    assert (matrix == sklearn_metrics.confusion_matrix(y, predicted)).all()
    assert np.allclose(
        classification.compute_precision_recall_f1(matrix),
        sklearn_metrics.precision_recall_fscore_support(y, predicted, average=None)[:3],
    )


def test_calibration_bins_match_scikit_learn():
    from sklearn.calibration import calibration_curve

    p, uniform_noise = np.random.default_rng(0).random((2, 500))
    bins = classification.compute_calibration_bins(p, uniform_noise < p, SamplingDesign())
    assert np.allclose(
        [(calibration_bin.observed, calibration_bin.predicted) for calibration_bin in bins],
        np.transpose(calibration_curve(uniform_noise < p, p, n_bins=10, strategy="uniform")),
    )
    assert [calibration_bin.row_count for calibration_bin in bins] == np.histogram(p, 10, (0, 1))[
        0
    ].tolist()


@pytest.mark.parametrize("success_count", [0, 7, 396, 400])
def test_wilson_interval_matches_scipy(success_count):
    expected = stats.binomtest(success_count, 400).proportion_ci(method="wilson")
    assert compute_wilson_interval(success_count / 400, 400) == pytest.approx(tuple(expected))


def test_auc_interval_matches_delong():
    rng = np.random.default_rng(0)
    y = rng.random(120) < 0.3
    p = (rng.normal(size=120) + y).round(1)
    concordance = (np.sign(p[y, None] - p[~y]) + 1) / 2
    variance = (
        concordance.mean(axis=1).var(ddof=1) / y.sum()
        + concordance.mean(axis=0).var(ddof=1) / (~y).sum()
    )
    expected = stats.norm.interval(0.95, concordance.mean(), variance**0.5)
    assert classification.Ranking(y, p).compute_auc_interval(SamplingDesign()) == pytest.approx(
        expected
    )


def test_calibration_uses_quantile_bins_for_concentrated_probabilities():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 40, 2000)
    bins = classification.compute_calibration_bins(p, rng.random(2000) < p, SamplingDesign())
    assert [calibration_bin.row_count for calibration_bin in bins] == [200] * 10
    assert [calibration_bin.predicted for calibration_bin in bins] == pytest.approx(
        np.sort(p).reshape(10, -1).mean(axis=1)
    )
