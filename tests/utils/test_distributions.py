"""Survival functions and critical values, compared with SciPy."""

import pytest
from scipy import stats

from lib.utils.distributions import (
    chi_squared_sf,
    compute_t_critical_value,
    compute_t_p_value,
    f_sf,
)


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 5, 48, 999])
@pytest.mark.parametrize("multiplier", [0.01, 1, 2])
def test_chi_squared_sf_matches_scipy(degrees_of_freedom, multiplier):
    expected = stats.chi2.sf(multiplier * degrees_of_freedom, degrees_of_freedom)
    assert chi_squared_sf(multiplier * degrees_of_freedom, degrees_of_freedom) == pytest.approx(
        expected, rel=1e-9, abs=0
    )


@pytest.mark.parametrize("degrees_of_freedom", [1, 2.5, 20, 3000, 1e6])
def test_t_and_f_distributions_match_scipy(degrees_of_freedom):
    assert compute_t_critical_value(degrees_of_freedom) == pytest.approx(
        stats.t.ppf(0.975, degrees_of_freedom)
    )
    for statistic in (0.01, 1, 2.5, 12):
        assert compute_t_p_value(statistic, degrees_of_freedom) == pytest.approx(
            2 * stats.t.sf(statistic, degrees_of_freedom), rel=1e-7, abs=0
        )
        assert f_sf(statistic, 5, degrees_of_freedom) == pytest.approx(
            stats.f.sf(statistic, 5, degrees_of_freedom), rel=1e-7, abs=0
        )
