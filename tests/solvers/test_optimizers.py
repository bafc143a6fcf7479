"""Each optimizer implements the algorithm that it is named after."""

from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import (
    HOUSE,
    TRAIN,
    compute_sklearn_probabilities,
    generate_table,
    standardize_with_sklearn,
    write_csv,
)
from scipy import special
from sklearn.metrics import log_loss

from lib import logistic
from lib.encoders.matrix import DesignMatrix
from lib.solvers import hessian, lbfgs
from lib.solvers.fit import OptimizerConfig
from lib.solvers.losses import Binary, OneVsAll, Softmax
from lib.solvers.objective import Objective, Penalty
from lib.solvers.solve import minimize_objective

LOSSES = [Binary(0), OneVsAll(3), Softmax(3)]


def generate_objective(loss, row_count=60, seed=0):
    """Return a weighted objective and a random theta.

    The design has 2 numeric features, a spline with 3 knots and a category with 4 levels.
    """
    rng = np.random.default_rng(seed)
    dense = np.column_stack([np.ones(row_count), rng.normal(size=(row_count, 2))])
    knot_indices, fractions = rng.integers(3, 5, row_count), rng.random(row_count)
    codes = np.array([knot_indices, knot_indices + 1, rng.integers(6, 10, row_count)])
    x = DesignMatrix(
        dense,
        codes,
        np.array([1 - fractions, fractions, np.ones(row_count)]),
        [slice(3, 6)] * 2 + [slice(6, 10)],
    )
    y = loss.encode_targets(rng.integers(max(len(loss.modeled_classes), 2), size=row_count))
    penalty = Penalty(np.r_[0, rng.uniform(1, 9, 9)], np.zeros(10), np.zeros(10, bool))
    return Objective(x, y, loss, penalty, rng.random(row_count) * 3), rng.normal(size=(len(y), 10))


@pytest.fixture
def evaluations(monkeypatch):
    """The (objective, iterate) pair of each call to Objective.evaluate."""
    recorded_evaluations, evaluate = [], Objective.evaluate
    monkeypatch.setattr(
        Objective,
        "evaluate",
        lambda self, theta: (
            recorded_evaluations.append((self, evaluate(self, theta)))
            or recorded_evaluations[-1][1]
        ),
    )
    return recorded_evaluations


@pytest.mark.parametrize(
    ("options", "optimizer", "multiclass"),
    [
        ([], "lbfgs", "softmax"),
        (["--learning-rate", 0.1, "--iterations", 3], "batch", "softmax"),
        (["--l1", 1], "proximal-newton", "softmax"),
        (["--l1", 1, "--optimizer", "batch"], "proximal-gradient", "softmax"),
        (["--multiclass", "one-vs-all"], "lbfgs", "one-vs-all"),
    ],
)
def test_default_optimizer_and_multiclass_for_other_targets(dslr, options, optimizer, multiclass):
    report = dslr.train(generate_table(classes=3), *options)
    assert (report["optimizer"], report["multiclass"]) == (optimizer, multiclass)


def test_hogwarts_defaults_to_one_vs_all_and_accepts_softmax(dslr):
    assert dslr.run_json("train", TRAIN, "--target", HOUSE.upper())["multiclass"] == "one-vs-all"
    assert dslr.run_json("train", TRAIN, "--multiclass", "softmax")["multiclass"] == "softmax"


def test_newton_iterates_match_the_newton_update(dslr, evaluations):
    table = generate_table().drop(columns="kind")
    assert (
        "Newton's method: converged"
        in dslr("train", write_csv(table), "--target", "y", "--optimizer", "newton").out
    )
    x, y = (
        np.column_stack([np.ones(300), standardize_with_sklearn(table.drop(columns="y"))]),
        (table["y"] == "k1").to_numpy(),
    )
    w, ridge = np.zeros(4), np.diag([0, 1, 1, 1])
    for _, iterate in evaluations[1:4]:
        p = special.expit(x @ w)
        w = w - np.linalg.solve(x.T * (p * (1 - p)) @ x + ridge, x.T @ (p - y) + ridge @ w)
        assert iterate.theta[0] == pytest.approx(w)


def test_lbfgs_directions_match_the_bfgs_update():
    objective, _ = generate_objective(Binary(0))
    start = objective.evaluate(objective.create_zero_weights())
    iterates = [
        start,
        *islice(lbfgs.iter_lbfgs_steps(objective.evaluate, start, lambda _: lambda g: g, 99), 6),
    ]
    history = [
        ((b.theta - a.theta)[0], (b.gradient - a.gradient)[0]) for a, b in pairwise(iterates)
    ]
    for step_count in range(1, 6):
        s, g = history[step_count - 1]
        inverse_hessian = np.eye(10) * (s @ g) / (g @ g)
        for s, g in history[:step_count]:
            v = np.eye(10) - np.outer(g, s) / (s @ g)
            inverse_hessian = v.T @ inverse_hessian @ v + np.outer(s, s) / (s @ g)
        expected, step = -inverse_hessian @ iterates[step_count].gradient[0], history[step_count][0]
        assert step / np.linalg.norm(step) == pytest.approx(expected / np.linalg.norm(expected))


def test_default_optimizer_calls_lbfgs_with_growing_history(dslr, monkeypatch):
    history_sizes, compute_direction = [], lbfgs.compute_direction
    monkeypatch.setattr(
        lbfgs,
        "compute_direction",
        lambda g, history, m: (
            history_sizes.append(len(history)) or compute_direction(g, history, m)
        ),
    )
    assert "L-BFGS" in dslr("train", write_csv(generate_table(classes=3)), "--target", "y").out
    assert history_sizes[:4] == [0, 1, 2, 3]
    assert len(history_sizes) < 30


@pytest.mark.parametrize("loss", [*LOSSES, Softmax(9)], ids=lambda loss: loss.name)
@pytest.mark.parametrize("row_count", [60, 70_000])
def test_derivatives_match_finite_differences(loss, row_count):
    objective, theta = generate_objective(loss, row_count)
    direction = np.random.default_rng(1).normal(size=theta.shape)
    direction = loss.project_weights(direction)
    forward, backward = (
        objective.evaluate(theta + 1e-5 * direction),
        objective.evaluate(theta - 1e-5 * direction),
    )
    assert np.vdot(objective.evaluate(theta).gradient, direction) == pytest.approx(
        (forward.loss - backward.loss).sum() / 2e-5
    )
    hessians = hessian.compute_hessians(objective, theta)
    hessian_product = (hessians @ direction.reshape(len(hessians), -1, 1)).reshape(theta.shape)
    assert hessian_product == pytest.approx((forward.gradient - backward.gradient) / 2e-5, abs=1e-8)


@pytest.mark.parametrize("loss", [Binary(0), Softmax(3)], ids=lambda loss: loss.name)
def test_objective_equals_weighted_log_loss_plus_penalty(loss):
    objective, theta = generate_objective(loss, 70_000)
    z, w = objective.x.to_dense(slice(None)) @ theta.T, objective.sample_weights
    p = special.softmax(z, axis=1) if isinstance(loss, Softmax) else special.expit(z)
    expected = log_loss(
        objective.y.argmax(axis=0) if isinstance(loss, Softmax) else objective.y[0],
        p,
        sample_weight=w,
    )
    assert objective.evaluate(theta).loss == pytest.approx(
        [expected + (theta**2 @ objective.penalty.l2).sum() / 2 / w.sum()]
    )


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
@pytest.mark.parametrize("scale", [0, 0.01, 3, 5000])
def test_fused_kernel_matches_separate_losses_and_residuals(loss, scale):
    objective, theta = generate_objective(loss, 3000)
    z, y = objective.x.compute_scores(theta * scale), objective.y
    losses, residuals = loss.compute_loss_and_residuals(z, y)
    assert losses == pytest.approx(loss.compute_losses(z, y).sum(axis=1), rel=1e-12)
    assert residuals == pytest.approx(loss.compute_residuals(z, y), abs=1e-15)


@pytest.mark.parametrize("score", [50, 5000])
def test_log_loss_of_a_confident_misclassification_equals_its_score(score):
    z, y = np.array([score, -score, score]), np.array([False, True, True])
    assert logistic.log_loss(z, y) == pytest.approx([score, score, 0])
    assert logistic.compute_residuals(z, y) == pytest.approx([1, -1, 0])


def test_solver_stops_immediately_if_no_step_reduces_the_loss():
    objective, _ = generate_objective(Binary(0))

    class InconsistentObjective(Objective):
        def evaluate(self, theta):
            iterate = super().evaluate(theta)
            return iterate._replace(loss=iterate.loss + theta.any())

    inconsistent_objective = InconsistentObjective(
        *(getattr(objective, field) for field in objective.__dataclass_fields__)
    )
    fit = minimize_objective(inconsistent_objective, OptimizerConfig("batch"))
    assert (fit.converged, fit.iterations) == (False, 0)


@pytest.mark.parametrize("optimizer", ["proximal-gradient", "proximal-newton"])
@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
def test_l1_solution_is_sparse_and_coordinatewise_optimal(optimizer, loss):
    objective, _ = generate_objective(loss, 200)
    objective = replace(objective, penalty=Penalty.create_uniform(np.zeros(10, bool), 0, 4))
    theta = minimize_objective(objective, OptimizerConfig(optimizer)).theta
    assert 0 < (theta == 0).sum() < theta.size - len(theta)
    perturbations = 1e-4 * np.eye(theta.size).reshape(-1, *theta.shape)
    assert (
        min(
            objective.evaluate(theta + perturbation).loss.sum()
            for perturbation in (*perturbations, *-perturbations)
        )
        >= objective.evaluate(theta).loss.sum() - 1e-12
    )


@pytest.mark.parametrize("optimizer", ["sgd", "minibatch"])
def test_stochastic_softmax_approaches_the_optimum(dslr, optimizer):
    optimal_loss = dslr.train(generate_table(classes=3))["loss"]
    assert (
        optimal_loss
        < dslr.train(generate_table(classes=3), "--optimizer", optimizer)["loss"]
        < optimal_loss + 2e-3
    )


@pytest.mark.parametrize("class_count", [11, 12])
@pytest.mark.parametrize("l2", [0, 1])
def test_l1_converges_in_few_iterations_with_many_classes(dslr, class_count, l2):
    assert dslr.train(generate_table(3000, class_count), "--l1", 0.1, "--l2", l2)["iterations"] < 60


def test_diverged_fit_still_writes_its_plot(dslr):
    assert "a.png shows the loss" in dslr.run_failing(
        "train", TRAIN, "--learning-rate", 1e6, "--plot", "a.png"
    )
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert not Path("weights.json").exists()


@pytest.mark.parametrize("row_count", [1200, 3000])
@pytest.mark.parametrize("class_count", [2, 4])
def test_high_cardinality_fit_converges_with_and_without_preconditioning(
    dslr, row_count, class_count
):
    """The preconditioner uses the full Hessian of the 250 levels only at the larger `row_count`."""
    rng = np.random.default_rng(row_count)
    shop_ids = rng.permutation(row_count) % 250
    x = pd.DataFrame(
        {"a": rng.normal(size=row_count), "shop": [f"s{shop_id}" for shop_id in shop_ids]}
    )
    x["town"] = [f"t{shop_id % 20}" for shop_id in shop_ids]
    z = rng.normal(size=(250, class_count))[shop_ids] + rng.gumbel(size=(row_count, class_count))
    y = z.argmax(axis=1)
    dslr.train(x.assign(y=y), "--l2", 1)
    expected = compute_sklearn_probabilities(standardize_with_sklearn(x), y)
    assert np.abs(dslr.predict_probabilities("data.csv") - expected).max() < 1e-4
