"""Each 95% interval has approximately nominal coverage in seeded simulations."""

import math

import pytest

from benchmarks.coverage import build_simulations, estimate_coverage


@pytest.mark.parametrize("name", build_simulations())
def test_intervals_reach_minimum_coverage_or_are_not_estimable(name):
    is_band = name.startswith("band")
    trial_count = 400 if name.startswith("scores") else 25 if is_band else 100
    min_coverage = 0.90 if is_band else 0.92
    for coverage in estimate_coverage(build_simulations()[name], trial_count).values():
        estimable_count = trial_count * (1 - coverage.not_estimable_rate)
        if "3 groups" not in name:
            assert coverage.not_estimable_rate < 0.3
        if estimable_count >= 20:
            standard_error = (
                0 if is_band else math.sqrt(min_coverage * (1 - min_coverage) / estimable_count)
            )
            assert coverage.coverage_rate >= min_coverage - standard_error
