"""Tests of the assignment's core modules, and that the default commands call them."""

import importlib
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import HOUSE, ROOT, TEST, TRAIN, read_weight_matrix, read_weights_document, write_csv

from lib import courses, sorting_hat, stats


def trace_call_depths(run, entry_point="main"):
    """Return the minimum call depth of each lib/ function in `run`, with `entry_point` as 1."""
    min_depths = {}

    def record_call(frame, event, _):
        path = Path(frame.f_code.co_filename)
        if event == "call" and ROOT / "lib" in path.parents:
            depth, caller = 1, frame
            while caller and caller.f_code.co_name != entry_point:
                depth, caller = depth + 1, caller.f_back
            name = f"{path.relative_to(ROOT / 'lib').with_suffix('')}.{frame.f_code.co_name}"
            min_depths[name] = min(depth, min_depths.get(name, depth))

    sys.setprofile(record_call)
    try:
        run()
    finally:
        sys.setprofile(None)
    return min_depths


def test_default_run_calls_the_core_functions_and_no_second_order_method(dslr, monkeypatch):
    for name in ("inv", "pinv", "solve", "lstsq", "cholesky", "eigh"):
        monkeypatch.setattr(np.linalg, name, None)
    call_depths = trace_call_depths(lambda: dslr("train", TRAIN))
    expected_calls = ["sorting_hat.train", "courses.find_courses_to_drop", "stats.fill_missing"]
    expected_calls += ["stats.standardize", "logistic.encode_one_vs_all"]
    expected_calls += ["logistic.log_loss", "gradient_descent.descend_batch"]
    assert set(expected_calls) <= set(call_depths)
    assert not [name for name in call_depths if re.search("data_terms|hessian|chi_squared", name)]
    call_depths = trace_call_depths(lambda: dslr("predict", TEST))
    assert {"sorting_hat.predict", "stats.standardize", "logistic.predict"} <= set(call_depths)


@pytest.mark.parametrize("arguments", [["logreg_train.py", TRAIN], ["logreg_predict.py", TEST]])
def test_default_run_imports_no_gam_inference_ratings_or_general_solver(tmp_path, arguments):
    (tmp_path / "weights.json").write_bytes((ROOT / "weights.json").read_bytes())
    command = [sys.executable, "-X", "importtime", ROOT / arguments[0], arguments[1]]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "lib.sorting_hat" in result.stderr
    assert not re.search(r"lib\.(gam|inference|ratings|solvers\.solve)", result.stderr)


def test_general_trainer_matches_the_assignment_trainer(dslr):
    dslr("train", TRAIN)
    expected_document, expected = read_weights_document(), read_weight_matrix()
    dslr("train", TRAIN, "--features", "selected", "--l2", 1)
    assert (read_weights_document()["features"], read_weights_document()["left_out"]) == (
        expected_document["features"],
        expected_document["left_out"],
    )
    assert read_weight_matrix() == pytest.approx(expected, abs=1e-6)


def test_selection_keeps_a_categorical_feature_associated_with_the_house(dslr):
    table = pd.read_csv(TRAIN)
    table["Scarf"] = np.where(
        (table[HOUSE] == "Slytherin") ^ (table.index % 9 == 0), "green", "red"
    )
    assert "Scarf" in dslr.run_json("train", write_csv(table))["features"]


def test_each_step_is_a_negative_multiple_of_the_gradient():
    table = pd.read_csv(TRAIN)
    marks = {course: table[course].to_numpy() for course in table.columns[6:]}
    houses = pd.factorize(table[HOUSE])[0]
    training = sorting_hat.train(marks, houses, 4)
    selected = table[list(training.model.scales)]
    selected = selected.fillna(selected.mean())
    x = np.column_stack([np.ones(len(table)), (selected - selected.mean()) / selected.std(ddof=0)])
    for house, history in enumerate(training.histories):
        rates = []
        assert not history[0].theta.any()
        for previous, current in pairwise(iterate.theta[0] for iterate in history):
            residuals = 1 / (1 + np.exp(-x @ previous)) - (houses == house)
            gradient = (x.T @ residuals + np.r_[0, previous[1:]]) / len(x)
            rates.append(-(current - previous) @ gradient / (gradient @ gradient))
            assert current - previous == pytest.approx(-rates[-1] * gradient, rel=1e-3, abs=1e-12)
        assert 0 < 20 * min(rates) < max(rates)  # The learning rate is adaptive.
        assert len(history) < 150
        assert np.abs(history[-1].gradient).max() <= 1e-9


def test_selection_drops_homogeneous_and_redundant_courses():
    rng = np.random.default_rng(0)
    houses = rng.integers(4, size=800)
    informative = houses + rng.normal(size=800)
    marks = {
        "redundant": -informative + 0.3 * rng.normal(size=800),
        "informative": informative,
        "noise": rng.normal(size=800),
        "heteroscedastic": rng.normal(size=800) * (1 + houses),
    }
    dropped = courses.find_courses_to_drop(marks, houses, 4)
    assert dropped == {
        "noise": "homogeneous across classes",
        "redundant": "collinear with informative",
    }


def test_selection_keeps_ten_courses_of_the_official_dataset(dslr, reference):
    report = dslr.run_json("train", reference / "hogwarts/dataset_train.csv")
    assert len(report["features"]) == 10
    assert {"Arithmancy", "Astronomy", "Care of Magical Creatures"} < set(report["left_out"])


@pytest.mark.parametrize("seed", range(5))
def test_correlation_agrees_with_pandas(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(50, 2)) @ rng.normal(size=(2, 2)) + 1e5)
    table = table.mask(rng.random(table.shape) < 0.2)
    assert stats.correlation(*table.to_numpy().T) == pytest.approx(table.corr()[0][1])


@pytest.mark.parametrize("script", sorted(set(ROOT.glob("*.py")) - {ROOT / "logreg_evaluate.py"}))
def test_script_docstring_names_an_existing_core_function(script):
    name, path = re.search(r"function `(\w+)` in (\S+\.py)", script.read_text()).groups()
    assert f"def {name}(" in (ROOT / path).read_text("utf-8")


@pytest.mark.parametrize("script", sorted(ROOT.glob("*.py")), ids=lambda path: path.name)
def test_short_help_fits_in_24_lines(script, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    command = importlib.import_module(f"lib.cli.{script.stem.removeprefix('logreg_')}")
    with pytest.raises(SystemExit):
        command.main(["-h"])
    help_text = capsys.readouterr().out
    assert len(help_text.splitlines()) <= 24
    assert ("--help" in help_text, "--ragged" in help_text) == (True, False)


def test_course_that_differs_only_in_dispersion_is_not_homogeneous():
    marks = np.random.default_rng(0).normal(size=3000)
    groups = [marks, 1.4 * marks]
    assert courses.compute_ks_distances(groups).max() < courses.MIN_KS_DISTANCE
    assert not courses.is_homogeneous(groups)


@pytest.mark.parametrize(
    ("command", "options", "core_function"),
    [
        ("describe", "", "stats.summarize_column"),
        ("histogram", "", "courses.is_homogeneous"),
        ("scatter_plot", "", "stats.correlation"),
        ("pair_plot", "", "courses.find_redundant_courses"),
        ("train", "", "sorting_hat.train"),
        ("train", "--optimizer sgd --epochs 1", "sorting_hat.train"),
        ("train", "--optimizer minibatch --epochs 1 --batch-size 50", "sorting_hat.train"),
        ("train", "--learning-rate 0.5 --iterations 9", "sorting_hat.train"),
        ("predict", str(ROOT / "tests/fixtures/v1_hogwarts.json"), "sorting_hat.predict"),
    ],
)
def test_core_function_is_at_most_four_calls_below_the_command(
    dslr, command, options, core_function
):
    arguments = [options] if command == "predict" else options.split()
    call_depths = trace_call_depths(
        lambda: dslr(command, TRAIN, *arguments), entry_point=f"run_{command}"
    )
    assert call_depths[core_function] - 1 <= 4
    assert "solvers/solve.solve_objective" not in call_depths


@pytest.mark.parametrize(
    "options",
    [
        "--optimizer sgd --epochs 1",
        "--optimizer minibatch --batch-size 70",
        "--learning-rate 1 --iterations 40",
    ],
)
def test_each_descent_variant_matches_the_general_solver(dslr, options):
    dslr("train", TRAIN, *options.split())
    expected = read_weight_matrix()
    dslr("train", TRAIN, *options.split(), "--l2", 1)
    assert read_weight_matrix() == pytest.approx(expected, abs=1e-9)


def test_optimizer_list_reports_each_and_saves_the_first(dslr, figures):
    settings = {
        "minibatch": ["--epochs", 3, "--batch-size", 50],
        "batch": [],
        "sgd": ["--epochs", 3],
    }
    expected = [
        dslr.run_json("train", TRAIN, "--optimizer", name, *settings[name], "-o", f"{name}.json")
        for name in settings
    ]
    arguments = ["train", TRAIN, "--optimizer", ",".join(settings), *settings["minibatch"]]
    for actual, single_run in zip(dslr.run_json(*arguments)["optimizers"], expected, strict=True):
        assert all(
            actual[key] == single_run[key]
            for key in ("optimizer", "iterations", "loss", "accuracy")
        )
    assert read_weights_document() == read_weights_document("minibatch.json")

    assert re.search(r"sgd +3 +epoch +0\.\d+ +9\d\.\d\d%", dslr(*arguments, "--plot", "a.png").out)
    curves = figures[-1].axes[0].lines
    assert [curve.get_label() for curve in curves] == list(settings)
    assert [curve.get_ydata()[-1] for curve in curves] == pytest.approx(
        [report["loss"] for report in expected]
    )


def test_optimizer_list_rejects_a_setting_that_none_of_them_takes(dslr):
    assert "--epochs" in dslr.run_failing(
        "train", TRAIN, "--optimizer", "batch,lbfgs", "--epochs", 2
    )
    assert "not 'adam'" in dslr.run_failing("train", TRAIN, "--optimizer", "batch,adam")
