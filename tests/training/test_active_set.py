"""The active set of --increasing and --decreasing, against SciPy's bounded optimizer."""

import numpy as np
import pandas as pd
import pytest
from conftest import read_weight_matrix, standardize_with_sklearn
from scipy import optimize, special


@pytest.mark.parametrize(("option", "sign"), [("--increasing", 1), ("--decreasing", -1)])
def test_solve_with_signs_releases_a_constraint_that_becomes_inactive(dslr, option, sign):
    """Both unconstrained coefficients violate `sign`. With b fixed at 0, that of a satisfies it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.multivariate_normal([0, 0], [[1, -0.8], [-0.8, 1]], 600), columns=["a", "b"]
    )
    y = -sign * (0.6 * table["a"] + 2 * table["b"]) > rng.logistic(size=600)
    x = np.column_stack([np.ones(600), standardize_with_sklearn(table)])

    def compute_loss(theta):
        margins = np.where(y, 1, -1) * (x @ theta)
        return -special.log_expit(margins).sum() + theta[1:] @ theta[1:] / 2

    assert (sign * optimize.minimize(compute_loss, np.zeros(3)).x[1:] < 0).all()
    bound = (0, None) if sign > 0 else (None, 0)
    bounds = [(None, None), bound, bound]
    expected = optimize.minimize(compute_loss, np.zeros(3), bounds=bounds, tol=1e-13).x
    assert sign * expected[1] > 0.5
    dslr.train(table.assign(y=y), option, "a,b")
    assert read_weight_matrix()[0] == pytest.approx(expected, abs=1e-4)
