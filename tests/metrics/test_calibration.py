"""Calibration statistics, gains, net benefit, and model comparison."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import write_csv
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from lib.metrics.assessment import LabeledPredictions
from lib.metrics.calibration import compute_calibration_statistics
from lib.metrics.comparison import compare_models
from lib.metrics.intervals import SamplingDesign


def write_predictions(name, p):
    table = pd.DataFrame({"id": range(len(p)), "y": (p > 0.5) * 1, "P(0)": 1 - p, "P(1)": p})
    return write_csv(table, name)


def generate_outcomes(row_count=1000, mean_log_odds=-1.0):
    rng = np.random.default_rng(0)
    z = rng.normal(mean_log_odds, 1, row_count)
    y = (rng.random(row_count) < expit(z)) * 1
    truth_path = write_csv(pd.DataFrame({"id": range(row_count), "y": y}), "truth.csv")
    return z, y, truth_path


def test_calibration_gains_and_net_benefit_match_reference_computations(dslr):
    z, y, truth_path = generate_outcomes()
    p = expit(2 * z + 0.3)
    report = dslr.run_json("evaluate", write_predictions("a.csv", p), truth_path)
    binomial, log_odds = sm.families.Binomial(), 2 * z + 0.3
    fits = {
        "slope": sm.GLM(y, sm.add_constant(log_odds), binomial),
        "intercept": sm.GLM(y, np.ones(1000), binomial, offset=log_odds),
    }
    for name, model in fits.items():
        expected, actual = model.fit(cov_type="HC0"), report["fitness"][name]
        assert actual["value"] == pytest.approx(expected.params[-1], abs=1e-6)
        assert actual["interval"] == pytest.approx(expected.conf_int()[-1], abs=1e-3)
    assert report["fitness"]["observed_over_expected"]["value"] == pytest.approx(y.sum() / p.sum())
    labels_by_decile = y[np.argsort(-p)].reshape(10, -1)
    assert [entry["rate"] for entry in report["gains"]] == pytest.approx(
        labels_by_decile.mean(axis=1)
    )
    assert report["gains"][1]["gain"] == pytest.approx(labels_by_decile[:2].sum() / y.sum())
    (benefit,) = (entry for entry in report["net_benefit"] if entry["threshold"] == 0.2)
    assert benefit["model"] == pytest.approx(((p >= 0.2) * np.where(y, 1, -0.25)).mean())
    assert benefit["always"] == pytest.approx(np.where(y, 1, -0.25).mean())


def test_model_comparison_reports_metric_differences_on_matched_rows(dslr):
    z, y, truth_path = generate_outcomes()
    first_p, second_p = expit(z), expit(z + np.random.default_rng(1).normal(size=1000))
    second_table = pd.read_csv(write_predictions("b.csv", second_p))[::-1]
    arguments = ["evaluate", write_predictions("a.csv", first_p), truth_path, "--against"]
    actual = dslr.run_json(*arguments, write_csv(second_table, "b.csv"))["against"]
    for name, metric in (("log_loss", log_loss), ("auc", roc_auc_score)):
        expected = metric(y, first_p) - metric(y, second_p)
        assert actual[name]["difference"]["value"] == pytest.approx(expected)
    assert "this model is better" in dslr(*arguments, "b.csv").out
    assert "--proba" in dslr.run_failing(*arguments, write_csv(second_table[["id", "y"]], "c.csv"))


def test_headline_reports_top_decile_gain_or_mean_cost(dslr):
    z, _, truth_path = generate_outcomes(3000, mean_log_odds=-4)
    arguments = ["evaluate", write_predictions("a.csv", expit(z)), truth_path]
    out = dslr(*arguments).out
    assert "The top decile captures" in out.splitlines()[0]
    assert "check their labels" not in out
    assert dslr(*arguments, "--cost", "20:1").out.startswith("Mean cost per row:")


def test_calibration_intervals_are_omitted_below_20_events(dslr):
    z, _, truth_path = generate_outcomes(40)
    out = dslr("evaluate", write_predictions("a.csv", expit(z)), truth_path).out
    assert "No intervals: a class has fewer than 20 rows" in out


@pytest.mark.parametrize(("cluster_count", "cluster_size"), [(150, 1), (60, 8)])
def test_calibration_and_comparison_intervals_have_nominal_coverage(cluster_count, cluster_size):
    """Both models are calibrated, and each observes one of two i.i.d. probability components."""
    rng, coverage_indicators = np.random.default_rng(0), []
    cluster_ids = np.repeat(np.arange(cluster_count), cluster_size)
    for _ in range(600):
        components = rng.uniform(0.02, 0.45, (2, cluster_count))[:, cluster_ids]
        uniform_noise = np.where(
            rng.random(cluster_count * cluster_size) < 0.7,
            rng.random(cluster_count)[cluster_ids],
            rng.random(cluster_count * cluster_size),
        )
        y = uniform_noise < components.sum(axis=0)
        first_p, second_p = components + 0.235
        sampling = SamplingDesign(groups=cluster_ids if cluster_size > 1 else None)
        calibration = compute_calibration_statistics(first_p, y, sampling)
        predictions = LabeledPredictions(
            "ab", y * 1, y * 1, np.array([1 - first_p, first_p]), groups=sampling.groups
        )
        comparison = compare_models(predictions, np.array([1 - second_p, second_p]), 1)
        estimates = [calibration.slope, calibration.intercept, calibration.observed_over_expected]
        estimates += [comparison.log_loss.difference, comparison.auc.difference]
        if not calibration.no_interval_reason:
            pairs = zip(estimates, (1, 0, 1, 0, 0), strict=True)
            coverage_indicators.append(
                [
                    estimate.interval[0] < true_value < estimate.interval[1]
                    for estimate, true_value in pairs
                ]
            )
    assert len(coverage_indicators) > 500
    assert np.mean(coverage_indicators, axis=0) == pytest.approx(0.95, abs=0.03)
