from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import (
    TEST,
    TRAIN,
    TRUTH,
    TWO_BY_TWO_CSV,
    compute_sklearn_probabilities,
    generate_table,
    read_weight_matrix,
    read_weights_document,
    standardize_with_sklearn,
    write_csv,
)
from sklearn.linear_model import LogisticRegression

EXACT_OPTIMIZERS = ["batch", "lbfgs", "newton"]
TEXTBOOK_OPTIONS = [
    "--features", "Herbology,Defense Against the Dark Arts,Astronomy,Charms,Flying",
    "--missing", "zero", "--l2", "0", "--learning-rate", "0.1", "--iterations", "5000",
]  # fmt: skip
CONFIGURATIONS = [
    [],
    *(["--optimizer", name] for name in ("minibatch", "sgd", "lbfgs", "newton")),
    TEXTBOOK_OPTIONS,
]


@pytest.mark.parametrize("optimizer", EXACT_OPTIMIZERS)
@pytest.mark.parametrize(("classes", "c"), [(2, 1), (3, 0.01), (5, 1000)])
def test_probabilities_match_sklearn(dslr, optimizer, classes, c):
    table = generate_table(classes=classes, seed=classes)
    report = dslr.train(table, "-C", c, "--optimizer", optimizer)
    assert (report["converged"], report["C"]) == (True, c)
    assert len(read_weight_matrix()) == (1 if classes == 2 else classes)
    expected = compute_sklearn_probabilities(
        standardize_with_sklearn(table.drop(columns="y")), table["y"], c
    )
    assert np.abs(dslr.predict_probabilities("data.csv") - expected).max() < 1e-6


def test_warm_started_fit_of_a_large_table_matches_sklearn(dslr):
    # The file exceeds 5 MB, and the solver is warm-started from a subsample.
    table = generate_table(rows=160_000, classes=3)
    dslr.train(table)
    expected = compute_sklearn_probabilities(
        standardize_with_sklearn(table.drop(columns="y")), table["y"]
    )
    assert np.abs(dslr.predict_probabilities("data.csv") - expected).max() < 1e-6


@pytest.mark.parametrize("options", CONFIGURATIONS, ids=str)
def test_each_configuration_classifies_the_bundled_dataset(dslr, options):
    dslr("train", TRAIN, *options)
    dslr("predict", TEST)
    assert dslr.run_json("evaluate", "houses.csv", TRUTH)["accuracy"] >= 0.98


@pytest.mark.parametrize("options", CONFIGURATIONS, ids=str)
def test_each_configuration_classifies_the_official_dataset(dslr, reference, options):
    dslr("train", reference / "hogwarts/dataset_train.csv", *options)
    dslr("predict", reference / "hogwarts/dataset_test.csv")
    correct_count = dslr.run_json(
        "evaluate", "houses.csv", reference / "hogwarts/dataset_truth.csv"
    )["correct"]
    assert correct_count >= 392 if options else correct_count == 396


def test_fixed_rate_descent_matches_the_textbook_update(dslr):
    table = generate_table()
    report = dslr.train(
        table, "--learning-rate", 0.1, "--iterations", 7, "--l2", 0, "--missing", "zero"
    )
    x = np.column_stack([np.ones(300), standardize_with_sklearn(table.drop(columns="y").fillna(0))])
    w = np.zeros(7)
    for _ in range(7):
        w -= 0.1 * x.T @ (1 / (1 + np.exp(-x @ w)) - (table["y"] == "k1").to_numpy()) / 300
        w[4] = 0  # Without a penalty, the first level is the reference.
    assert read_weight_matrix()[0] == pytest.approx(w)
    assert (report["iterations"], report["converged"]) == (7, False)


@pytest.mark.parametrize("optimizer", ["sgd", "minibatch"])
def test_stochastic_fit_is_reproducible_and_approaches_the_optimum(dslr, optimizer):
    table = generate_table().assign(w=np.arange(300) % 5)
    common_options = ["--weight", "w", "--l2", 20]
    optimal_loss = dslr.train(table, *common_options)["loss"]
    assert (
        optimal_loss
        < dslr.train(table, *common_options, "--optimizer", optimizer)["loss"]
        < optimal_loss + 1e-3
    )
    weights_files = []
    for seed in (1, 1, 2):
        assert (
            dslr.train(table, "--optimizer", optimizer, "--epochs", 2, "--seed", seed)["iterations"]
            == 2
        )
        weights_files.append(Path("weights.json").read_bytes())
    assert weights_files[0] == weights_files[1] != weights_files[2]


def test_minibatch_of_all_rows_equals_batch_descent(dslr):
    dslr.train(generate_table(), "--learning-rate", 0.5, "--iterations", 9)
    expected = read_weight_matrix()
    dslr.train(
        generate_table(),
        "--learning-rate",
        0.5,
        "--epochs",
        9,
        "--optimizer",
        "minibatch",
        "--batch-size",
        300,
    )
    assert read_weight_matrix() == pytest.approx(expected)


@pytest.mark.parametrize("optimizer", EXACT_OPTIMIZERS)
@pytest.mark.parametrize("scale", ["1", "1e-12", "1e12"])
def test_unpenalized_fit_gives_observed_proportions_at_any_scale(dslr, scale, optimizer):
    dslr.train(TWO_BY_TWO_CSV.replace("/ 1,", f"/ {scale},"), "--l2", 0, "--optimizer", optimizer)
    assert dslr.predict_probabilities("data.csv")[:, 1] == pytest.approx([0.25] * 4 + [0.75] * 4)


def test_intercept_is_not_penalized(dslr):
    dslr.train("x,y / 0,0 / 0,1 / 0,1 / 0,1 / 1,1 / 1,1 / 1,1 / 1,1", "-C", 1e-6)
    assert dslr.predict_probabilities("data.csv")[:, 1] == pytest.approx([0.875] * 8, abs=1e-5)


def test_sample_weights_are_scaled_up_to_mean_one_and_never_down(dslr):
    table = generate_table()
    dslr.train(table)
    unweighted = read_weight_matrix()
    assert "w" not in dslr.train(table.assign(w=0.001), "--weight", "w")["features"]
    assert read_weight_matrix() == pytest.approx(unweighted)
    w = np.arange(300) % 7
    dslr.train(table.assign(w=w), "--weight", "w")
    reference_model = LogisticRegression(tol=1e-10).fit(
        standardize_with_sklearn(table.drop(columns="y")), table["y"], w
    )
    assert read_weight_matrix()[0, 1:] == pytest.approx(reference_model.coef_[0], abs=1e-6)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("1 -2 1", "line 3: the weight in column 'w' is negative"),
        ("1 1 NA", "line 4: the weight in column 'w' is missing"),
        ("0 0 0", "zero"),
        ("1 0 1", "class 'b'"),
    ],
)
def test_invalid_sample_weights_are_rejected(dslr, cells, cause):
    path = write_csv("x,w,y / 1,{},a / 2,{},b / 3,{},a".format(*cells.split()))
    assert cause in dslr.run_failing("train", path, "--target", "y", "--weight", "w")


@pytest.mark.parametrize("optimizer", EXACT_OPTIMIZERS)
@pytest.mark.parametrize(
    "content", ["x,y / 1,0 / 2,0 / 3,1 / 4,1", "x,y / 0,0 / 0,1 / 0,0 / 1,1 / 1,1"]
)
def test_separable_classes_require_a_penalty(dslr, content, optimizer):
    message = dslr.run_failing(
        "train", write_csv(content), "--target", "y", "--l2", 0, "--optimizer", optimizer
    )
    assert all(phrase in message for phrase in ("separable", "no finite estimate", "penalty"))
    assert dslr.train(content, "--optimizer", optimizer)["converged"]
    assert (
        "separable"
        in dslr(
            "train",
            "data.csv",
            "--target",
            "y",
            "--l2",
            0,
            "--learning-rate",
            0.1,
            "--iterations",
            5,
        ).err
    )


@pytest.mark.parametrize("options", [[], ["--features", "x,k"], ["--features", "x,k", "--l2", "0"]])
def test_constant_column_has_no_effect(dslr, options):
    dslr.train(
        TWO_BY_TWO_CSV.replace("x,y", "x,k,y").replace(",0", ",.1,0").replace(",1", ",.1,1"),
        *options,
    )
    first, second = dslr.predict_probabilities(write_csv("x,k / 1,0.1 / 1,0.2"))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--learning-rate", "1e6"], "--learning-rate 1e+06"),
        (["--learning-rate", "1e6", "--l2", "0", "--iterations", "50"], "--learning-rate 1e+06"),
        (["--learning-rate", "1e6", "--optimizer", "minibatch"], "--learning-rate 1e+06"),
        (["--iterations", "2"], "did not converge"),
    ],
)
def test_failed_fit_preserves_the_existing_weights_file(dslr, options, cause):
    write_csv("old", "weights.json")
    assert cause in dslr.run_failing("train", TRAIN, *options)
    assert Path("weights.json").read_text() == "old\n"


@pytest.mark.parametrize(("l1", "l2"), [(15, None), (15, 10), (0.5, None)])
def test_l1_weights_match_saga(dslr, l1, l2):
    table = generate_table(seed=4)
    report = dslr.train(table, "--l1", l1, *(["--l2", l2] if l2 else []))
    assert report["l2"] == (l2 or 0)
    total_penalty = l1 + (l2 or 0)
    reference_model = LogisticRegression(
        solver="saga",
        alpha=total_penalty,
        l1_ratio=l1 / total_penalty,
        tol=1e-11,
        max_iter=100_000,
        random_state=0,
    )
    reference_model.fit(standardize_with_sklearn(table.drop(columns="y")), table["y"])
    assert read_weight_matrix()[0] == pytest.approx(
        [*reference_model.intercept_, *reference_model.coef_[0]], abs=1e-6
    )
    assert ((read_weight_matrix()[0, 1:] == 0) == (reference_model.coef_[0] == 0)).all()
    assert (read_weight_matrix()[0, :4] == 0).any() == (l1 > 1)


@pytest.mark.parametrize("optimizer", ["lbfgs", "newton", "sgd", "minibatch"])
def test_unsupported_optimizers_reject_l1(dslr, optimizer):
    assert "cannot take --l1" in dslr.run_failing(
        "train", TRAIN, "--l1", 1, "--optimizer", optimizer
    )


def test_positive_option_negates_weights_and_preserves_probabilities(dslr):
    assert dslr.train(generate_table())["positive"] == "k1"
    original_weights, p = read_weight_matrix(), dslr.predict_probabilities("data.csv")
    dslr.train(generate_table(), "--positive", "k0")
    assert read_weight_matrix() == pytest.approx(-original_weights)
    assert dslr.predict_probabilities("data.csv") == pytest.approx(p)
    assert "no class 'k9'" in dslr.run_failing(
        "train", "data.csv", "--target", "y", "--positive", "k9"
    )
    assert dslr.train(TWO_BY_TWO_CSV.replace(",0", ",2").replace(",1", ",10"))["positive"] == "10"


@pytest.mark.parametrize("missing", ["mean", "zero"])
def test_fill_value_center_and_scale_are_saved(dslr, missing):
    dslr.train("x,y / 1,a / ,b / 8,a / 3,b", "--missing", missing)
    fill_value = 4 if missing == "mean" else 0
    imputed = pd.Series([1, fill_value, 8, 3])
    encoder = read_weights_document()["features"][0]
    assert [encoder["fill"], encoder["centre"], encoder["scale"]] == pytest.approx(
        [fill_value, imputed.mean(), imputed.std(ddof=0)]
    )
