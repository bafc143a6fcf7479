"""Lagrange multipliers of the monotonic constraints, against SciPy's non-negative least squares."""

import numpy as np
import pytest
from scipy import optimize

from lib.gam.evidence import _solve_multipliers


def test_multipliers_release_a_constraint_that_a_later_one_satisfies():
    """Both constraints are violated initially, and enforcing the second satisfies the first."""
    actual = _solve_multipliers(np.array([[1.0, 0.8], [0.8, 1.0]]), np.array([-1.0, -2.0]))
    assert actual == pytest.approx([0, 2], abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_multipliers_match_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    matrix, target = rng.normal(0.5, 1, (20, 6)), rng.normal(1, 1, 20)
    expected, _ = optimize.nnls(matrix, target)
    assert _solve_multipliers(matrix.T @ matrix, -matrix.T @ target) == pytest.approx(
        expected, abs=1e-6
    )
