"""Monte Carlo estimates of the coverage of each 95% interval, on data with known parameters.

Usage: python -m benchmarks.coverage. The tests run the same simulations with fewer trials.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lib import DslrError, DslrWarning
from lib.api import fit
from lib.encoders.splines import SplineEncoder
from lib.logistic import sigmoid
from lib.metrics.assessment import LabeledPredictions, assess_predictions
from lib.metrics.classification import Ranking
from lib.options.dialect import Dialect
from lib.options.training import Options
from lib.pipeline import read_training_data, run_training
from lib.table.frame import DataFrameSource
from lib.utils.arrays import Floats
from lib.utils.diagnostics import Diagnostics
from lib.utils.distributions import Z_95

Random = np.random.Generator
# Generates one dataset and maps each interval's name to its coverage in [0, 1], or to None if the
# interval is not estimable.
Trial = Callable[[Random], dict[str, float | None]]
_POPULATION_SIZE = 200_000


@dataclass(frozen=True)
class Coverage:
    """The coverage of one interval, and the proportion of trials where it was not estimable."""

    coverage_rate: float  # Among the trials where the interval was estimable.
    not_estimable_rate: float


def estimate_coverage(trial: Trial, trial_count: int, seed: int = 0) -> dict[str, Coverage]:
    """Run `trial` `trial_count` times from `seed` and return the coverage of each interval."""
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DslrWarning)
        results = pd.DataFrame([trial(rng) for _ in range(trial_count)], dtype=float)
    return {
        str(name): Coverage(float(column.mean()), float(column.isna().mean()))
        for name, column in results.items()
    }


def _compute_coverage_indicator(interval: Any, true_value: float) -> float:
    """Return 1.0 if `interval` contains `true_value`, otherwise 0.0."""
    return float(interval[0] <= true_value <= interval[1])


def _generate_patients(
    rng: Random, cluster_count: int, cluster_size: int, slope: float, intercept: float = 0
) -> pd.DataFrame:
    """Generate `cluster_size` rows for each of `cluster_count` patients.

    `trait` is constant within a patient and `dose` varies by row. A row takes its patient's noise
    term with probability 0.7. The noise is still marginally logistic, so the true coefficients are
    `slope` for `trait` and 0.5 for `dose`.
    """
    patient_ids = np.repeat(np.arange(cluster_count), cluster_size)
    trait, dose = rng.normal(size=cluster_count)[patient_ids], rng.normal(size=len(patient_ids))
    uses_cluster_noise = rng.random(len(patient_ids)) < 0.7
    noise = np.where(
        uses_cluster_noise,
        rng.logistic(size=cluster_count)[patient_ids],
        rng.logistic(size=len(dose)),
    )
    z = intercept + slope * trait + 0.5 * dose
    columns = {"trait": trait, "dose": dose, "z": z, "y": (z + noise > 0) * 1}
    return pd.DataFrame({"ward": patient_ids, **columns})


def create_metric_trial(
    cluster_count: int, cluster_size: int, slope: float, intercept: float = 0
) -> Trial:
    """Return a trial of the accuracy, AUC and calibration intervals of a fixed model.

    The model is the true one, scored on `cluster_count` new patients of `cluster_size` rows.
    """
    population = _generate_patients(np.random.default_rng(1), _POPULATION_SIZE, 1, slope, intercept)
    z, y = population["z"].to_numpy(), population["y"].to_numpy()
    true_accuracy, true_auc = float(((z > 0) == y).mean()), Ranking(y == 1, z).compute_auc()

    def run_trial(rng: Random) -> dict[str, float | None]:
        table = _generate_patients(rng, cluster_count, cluster_size, slope, intercept)
        p = sigmoid(table["z"].to_numpy())
        cluster_ids = table["ward"].to_numpy() if cluster_size > 1 else None
        predictions = LabeledPredictions(
            ["0", "1"], table["y"].to_numpy(), (p > 0.5) * 1, np.array([1 - p, p])
        )
        predictions = LabeledPredictions(
            predictions.classes,
            predictions.y,
            predictions.predicted,
            predictions.p,
            groups=cluster_ids,
        )
        assessment = assess_predictions(
            predictions, np.full((2, 1), 0.5), positive=1, has_explicit_positive=True
        )
        bin_coverage = [
            _compute_coverage_indicator(calibration_bin.interval, calibration_bin.predicted)
            for calibration_bin in assessment.calibration_bins
        ]
        return {
            "accuracy": _compute_coverage_indicator(assessment.accuracy_interval, true_accuracy),
            "AUC": _compute_coverage_indicator(assessment.auc_interval, true_auc)
            if assessment.auc_interval
            else None,
            "calibration": float(np.mean(bin_coverage)),
        }

    return run_trial


def run_cross_validation_trial(
    cluster_count: int, cluster_size: int, slope: float, rng: Random
) -> dict[str, float | None]:
    """Check the cross-validation intervals against the final model's metrics on new patients.

    If `slope` is 0, the model's only feature is independent of the target.
    """
    table = _generate_patients(rng, cluster_count, cluster_size, slope)
    model = fit(table, target="y", features=["trait"], group="ward", cv=5, positive="1")
    test_table = _generate_patients(rng, 20_000, 1, slope)
    p, y = model.predict_proba(test_table)[1].to_numpy(), test_table["y"].to_numpy()
    cv_report = model.report["cv"]
    return {
        "accuracy": _compute_coverage_indicator(
            cv_report["accuracy_interval"], float(((p > 0.5) == y).mean())
        ),
        "AUC": _compute_coverage_indicator(
            cv_report["auc_interval"], Ranking(y == 1, p).compute_auc()
        ),
    }


def _compute_coefficient_coverage(table: pd.DataFrame, **options: Any) -> dict[str, float | None]:
    """Fit `table` with `options` and return the coverage indicator of each coefficient."""
    true_coefficients = {"trait": 0.5, "dose": 0.5}
    try:
        summary = fit(table, target="y", features=list(true_coefficients), **options).report[
            "summary"
        ]
    except DslrError:  # Complete or quasi-complete separation.
        return dict.fromkeys(true_coefficients)
    rows_by_term = {row["term"]: row for row in summary["classes"]["1"] if "low" in row}
    return {
        term: _compute_coverage_indicator(
            (rows_by_term[term]["low"], rows_by_term[term]["high"]), true_value
        )
        if term in rows_by_term
        else None
        for term, true_value in true_coefficients.items()
    }


def run_clustered_trial(cluster_count: int, rng: Random) -> dict[str, float | None]:
    """Check the cluster-robust coefficient intervals on `cluster_count` clusters of 20 rows."""
    return _compute_coefficient_coverage(
        _generate_patients(rng, cluster_count, 20, slope=0.5), l2=0, group="ward"
    )


def run_weighted_trial(row_count: int, rng: Random) -> dict[str, float | None]:
    """Check the coefficient intervals on `row_count` rows with lognormal sample weights."""
    table = _generate_patients(rng, row_count, 1, slope=0.5).assign(
        w=rng.lognormal(sigma=1, size=row_count)
    )
    return _compute_coefficient_coverage(table, l2=0, weight="w")


def run_independent_trial(row_count: int, firth: bool, rng: Random) -> dict[str, float | None]:
    """Check the coefficient intervals on `row_count` independent rows, optionally with `firth`."""
    return _compute_coefficient_coverage(
        _generate_patients(rng, row_count, 1, slope=0.5), l2=0, firth=firth
    )


def run_confidence_band_trial(
    shape_function: Callable[[Floats], Floats], cluster_size: int, rng: Random
) -> dict[str, float | None]:
    """Return the proportion of 1,000 rows where the --flexible band covers `shape_function`."""
    table = _generate_patients(rng, 1000 // cluster_size, cluster_size, slope=0)
    true_effect = shape_function(table["trait"].to_numpy())
    uses_cluster_noise = rng.random(len(table)) < 0.7
    noise = np.where(
        uses_cluster_noise, rng.logistic(size=1000)[table["ward"]], rng.logistic(size=1000)
    )
    table["y"] = (true_effect + 0.5 * table["dose"] + noise > 0) * 1
    options = Options(target="y", features=("trait", "dose"), flexible=True, group="ward")
    training_data = read_training_data(DataFrameSource(table, Dialect()), options, Diagnostics())
    fit_result = run_training(training_data, options, Diagnostics()).fit_result
    spline_encoder, column_slice = next(iter(fit_result.model.design))
    assert isinstance(spline_encoder, SplineEncoder)
    fitted_effect = np.interp(
        table["trait"], spline_encoder.knots, fit_result.model.theta[0, column_slice][:-1]
    )
    posterior_std = np.interp(
        table["trait"],
        spline_encoder.knots,
        fit_result.term_statistics["trait"].posterior_stds[0, :-1],
    )
    return {
        "band": float(
            (
                np.abs(fitted_effect - (true_effect - true_effect.mean())) <= Z_95 * posterior_std
            ).mean()
        )
    }


def build_simulations() -> dict[str, Trial]:
    """Return the trial function of each simulation, keyed by its name."""
    return {
        "scores of 100 patients with 20 rows each": create_metric_trial(100, 20, slope=1),
        "scores of 15 patients with 20 rows each": create_metric_trial(15, 20, slope=1),
        "scores of 120 rows": create_metric_trial(120, 1, slope=1.5, intercept=-1),
        "scores of 100 rows, of a strong model": create_metric_trial(100, 1, slope=6),
        "scores of 500 rows, with 3% events": create_metric_trial(
            500, 1, slope=1.5, intercept=-4.5
        ),
        "cross-validation on 200 rows of noise": partial(run_cross_validation_trial, 200, 1, 0),
        "cross-validation on 100 patients": partial(run_cross_validation_trial, 100, 10, 1),
        **{f"coefficients in {n} groups": partial(run_clustered_trial, n) for n in (3, 6, 21, 100)},
        "coefficients of 100 unequally weighted rows": partial(run_weighted_trial, 100),
        "coefficients of 60 rows": partial(run_independent_trial, 60, False),
        "Firth's coefficients of 30 rows": partial(run_independent_trial, 30, True),
        "band on a weak line": partial(run_confidence_band_trial, lambda x: 0.1 * x, 1),
        "band on a mild U": partial(run_confidence_band_trial, lambda x: 0.12 * x**2, 1),
        "band on a wave": partial(run_confidence_band_trial, lambda x: np.sin(2 * x), 1),
        "band on a mild U, in 100 patients": partial(
            run_confidence_band_trial, lambda x: 0.2 * x**2, 10
        ),
    }


def main() -> None:
    """Run every simulation and print the coverage of its intervals."""
    for name, trial in build_simulations().items():
        coverage_by_interval = estimate_coverage(
            trial, trial_count=300 if name.startswith("band") else 1000
        )
        formatted_rates = (
            f"{interval_name} {coverage.coverage_rate:.1%}"
            + f" ({coverage.not_estimable_rate:.0%} not estimable)"
            * bool(coverage.not_estimable_rate)
            for interval_name, coverage in coverage_by_interval.items()
        )
        print(f"{name}: {', '.join(formatted_rates)}", flush=True)


if __name__ == "__main__":
    main()
