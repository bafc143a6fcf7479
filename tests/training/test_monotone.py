"""--increasing and --decreasing hold for every row, and give the constrained optimum."""

import numpy as np
import pandas as pd
import pytest
from conftest import (
    generate_table,
    read_weight_matrix,
    read_weights_document,
    standardize_with_sklearn,
    write_csv,
)
from scipy import optimize, special


def generate_loans(seed, row_count=3000):
    """Return loans whose risk is non-monotonic in `income`, and falls with `debt` for kind c."""
    rng = np.random.default_rng(seed)
    debt, income, age = rng.normal(size=(3, row_count))
    kind_codes = rng.integers(3, size=row_count)
    z = debt * np.array([2.5, 1, -0.5])[kind_codes] - income + np.sin(3 * income) + 0.8 * debt * age
    table = pd.DataFrame({"debt": debt, "income": income, "age": age}).round(3)
    table = table.mask(rng.random(table.shape) < 0.03)
    return table.assign(
        kind=np.array(list("abc"))[kind_codes], y=(z + rng.logistic(size=row_count) > 0) * 1
    )


def compute_probability_changes(dslr, name, seed):
    """Return the probability differences of 60 rows as feature `name` goes from -4 to 4."""
    base_table = generate_loans(seed + 100, row_count=60).assign(
        kind=np.resize(["a", "b", "c", "new"], 60)
    )
    sweep_table = base_table.loc[base_table.index.repeat(200)].assign(
        **{name: np.tile(np.linspace(-4, 4, 200), 60)}
    )
    return np.diff(
        dslr.predict_probabilities(write_csv(sweep_table, "sweep.csv"))[:, 1].reshape(60, 200)
    )


@pytest.mark.parametrize("seed", range(3))
def test_gam_with_interactions_is_monotonic_in_every_row(dslr, seed):
    options = ["--flexible", "--holdout", 0.3]
    unconstrained_loss = dslr.train(generate_loans(seed), *options)["holdout"]["log_loss"]
    assert compute_probability_changes(dslr, "debt", seed).min() < -1e-3
    constrained_report = dslr.train(
        generate_loans(seed), *options, "--increasing", "debt", "--decreasing", "income"
    )
    assert "debt × kind" in [feature["name"] for feature in read_weights_document()["features"]]
    assert compute_probability_changes(dslr, "debt", seed).min() >= -1e-9
    assert compute_probability_changes(dslr, "income", seed).max() <= 1e-9
    additive_loss = dslr.train(generate_loans(seed), *options, "--pairs", 0)["holdout"]["log_loss"]
    assert unconstrained_loss < constrained_report["holdout"]["log_loss"] < additive_loss


@pytest.mark.parametrize("seed", range(6))
def test_constrained_linear_fit_matches_scipy_bounded_optimum(dslr, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)), columns=list("abcd"))
    y = table.to_numpy() @ rng.normal(size=4) + rng.logistic(size=300) > 0
    dslr.train(table.assign(y=y), "--increasing", "a,b", "--decreasing", "c")
    x = np.column_stack([np.ones(300), standardize_with_sklearn(table)])

    def compute_loss(theta):
        return (
            -special.log_expit(np.where(y, 1, -1) * (x @ theta)).sum() + theta[1:] @ theta[1:] / 2
        )

    bounds = [(None, None), (0, None), (0, None), (None, 0), (None, None)]
    expected = optimize.minimize(compute_loss, np.zeros(5), bounds=bounds, tol=1e-13).x
    assert read_weight_matrix()[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("classes", "options", "cause"),
    [
        (3, "--increasing a", "two classes"),
        (2, "--increasing kind", "not a numeric feature"),
        (2, "--increasing a --decreasing A", "both"),
        (2, "--increasing a --derive z=a*b", "derived 'z'"),
        (2, "--increasing a --l2 0", "penalized"),
    ],
)
def test_unsupported_monotonic_constraints_are_rejected(dslr, classes, options, cause):
    path = write_csv(generate_table(classes=classes))
    assert cause in dslr.run_failing("train", path, "--target", "y", *options.split())
