"""Seeded random tables and options, on both sides of every size threshold: none may crash."""

import importlib
import pkgutil
import random
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from conftest import write_csv

import lib

# Limits, tolerances and fixed constants, which do not select between two algorithms.
EXCLUDED_CONSTANTS = re.compile(
    r"_?(MAX_(BYTES|ITERATIONS|STEPS|FRACTION_TERMS|VARIANCE|CHARACTERS|NODES|TERMS|CLASSES)"
    r"|SECONDS_PER_DAY|MAX_(NOTE|COMMAND|NUMERAL)_LENGTH|NORMAL_LIMIT_DF|\w+_DPI"
    r"|EXIT_\w+|BLOCK_BYTES|MAX_LINE_BYTES)"
)


def iter_thresholds():
    """Yield the module and name of each large constant in lib/, so new ones are covered too."""
    for module_info in pkgutil.walk_packages(lib.__path__, "lib."):
        module = importlib.import_module(module_info.name)
        for name, value in vars(module).items():
            is_large = type(value) in (int, float) and value >= 100
            if name.isupper() and is_large and not EXCLUDED_CONSTANTS.fullmatch(name):
                yield module, name


THRESHOLDS = list(iter_thresholds())


def reduce_random_thresholds(monkeypatch, rng):
    probability = rng.choice([0, 0.2, 0.6])
    reduced_values = {
        name: rng.randrange(20, 100) for _, name in THRESHOLDS if rng.random() < probability
    }
    for module, name in THRESHOLDS:
        if name in reduced_values:
            monkeypatch.setattr(module, name, reduced_values[name])
    if rng.random() < 0.3:
        monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", rng.randrange(3000, 6000))


def generate_random_table(rng):
    numpy_rng = np.random.default_rng(rng.randrange(2**32))
    row_count = rng.choice([3, 12, 60, 300, 900])
    x = numpy_rng.normal(size=row_count)
    level_codes = numpy_rng.integers(3, size=row_count)
    column_generators = {
        "heavy": lambda: numpy_rng.lognormal(sigma=3, size=row_count).round(2),
        "rare": lambda: numpy_rng.poisson(0.05, row_count),
        "twin": lambda: 2 * x.round(3),
        "same": lambda: np.ones(row_count),
        "tick": lambda: np.where(numpy_rng.random(row_count) < 0.4, 1, np.nan),
        "marked": lambda: np.where(
            numpy_rng.random(row_count) < 0.1, -9999, numpy_rng.integers(90, size=row_count)
        ),
        "many": lambda: [
            f"L{level}" for level in numpy_rng.integers(row_count // 3 + 1, size=row_count)
        ],
        "patient_id": lambda: numpy_rng.integers(
            rng.choice([2, 9, row_count // 4 + 1]), size=row_count
        ),
        "kg": lambda: [f"{value:.1f}kg" for value in numpy_rng.random(row_count) * 9],
        "remark": lambda: [f"case {row} of w{row % 7}" for row in range(row_count)],
    }
    table = pd.DataFrame({"x": x.round(3), "kind": np.array(list("abc"))[level_codes]})
    for name in rng.sample(sorted(column_generators), rng.randrange(6)):
        table[name] = column_generators[name]()
    table = table.mask(numpy_rng.random(table.shape) < rng.choice([0, 0, 0.05, 0.5]))
    latent = (
        rng.choice([0, 1, 30]) * x * (level_codes - 1)
        + rng.choice([0, 1]) * x
        + numpy_rng.normal(size=row_count)
    )
    quantiles = rng.choice([[0.5], [0.5], [0.05], [0.3, 0.7], np.arange(1, 9) / 9])
    table["y"] = [f"k{label}" for label in np.searchsorted(np.quantile(latent, quantiles), latent)]
    table["w"] = numpy_rng.integers(4, size=row_count)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        numpy_rng.integers(99, size=row_count), "D"
    )
    table["home"], table["away"] = (
        numpy_rng.integers(6, size=row_count),
        6 + numpy_rng.integers(6, size=row_count),
    )
    return pd.concat([table] * rng.choice([1, 1, 1, 3]))


def generate_random_options(rng):
    fit_options = ["", "--flexible", "--flexible", "--l2 0", "--l2 0 --missing drop", "--l1 1"]
    fit_options += ["--firth --missing mean", "--optimizer newton", "--optimizer batch", "-C 0.1,1"]
    fit_options += ["--optimizer minibatch --epochs 2", "--l2 0 --missing indicator"]
    option_groups = [
        fit_options,
        ["", "", "--cv 3", "--holdout 0.3", "--date day --holdout 20d --half-life 30"],
        ["", "", "", "--weight w", "--count w", "--group home", "--independent"],
        ["", "", "", "--features selected", "--multiclass one-vs-all", "--cost 3:1 --positive k0"],
        ["", "", "", "--derive z=x*x", "--categorical w", "--numeric w", "--drop x"],
        [*[""] * 6, "--text remark", "--calendar day", "--increasing x"],
        [*[""] * 9, "--date day --teams home,away --positive k1"],
        [*[""] * 20, "--date day --teams home,away --scores w,x --rate-by kind"],
        ["", "", "", "--multiclass ordinal --order y=k0,k1,k2,k3,k4,k5,k6,k7,k8"],
        [*[""] * 4, "--interact x,kind", "--effects", "--effects --interact kind,x"],
        ["--summary", "--summary --format json", "--format csv", "--format markdown"],
    ]
    return " ".join(map(rng.choice, option_groups)).split()


def run_random_commands(dslr, monkeypatch, seed):
    """Run each command on one random table, assert that none crashes, and return the exit codes."""
    rng = random.Random(seed)
    path, options = write_csv(generate_random_table(rng)), generate_random_options(rng)
    reduce_random_thresholds(monkeypatch, rng)
    commands = [
        ["describe", path, "--all", "--extended"],
        ["describe", path, "--all", "--by", "y", "--format", "markdown"],
        ["train", path, "--target", "y", *options],
        ["predict", path, "--proba"],
        ["evaluate", "predictions.csv", path, "--against", "predictions.csv"],
        ["predict", path, "--explain", "1"],
    ]
    if seed % 20 == 0:
        commands[2] += ["--plot", "training.png", "--report", "report.html"]
        script = rng.choice(["histogram", "scatter_plot", "pair_plot"])
        commands.append([script, path, "--target", "y"])
    exit_codes = {}
    for command in commands:
        result = dslr.run(*command)
        assert result.code in (0, 2), (seed, command, result.err)
        assert result.code == 0 or result.err.count("\n") == 1
        exit_codes.setdefault(command[0], result.code)
    return exit_codes


@pytest.mark.parametrize("first_seed", range(0, 200, 25))
def test_random_inputs_never_crash_and_many_are_accepted(dslr, monkeypatch, tmp_path, first_seed):
    success_counts = Counter()
    for seed in range(first_seed, first_seed + 25):
        directory = tmp_path / str(seed)
        directory.mkdir()
        with monkeypatch.context() as patch:
            patch.chdir(directory)
            exit_codes = run_random_commands(dslr, patch, seed)
        success_counts.update(command for command, code in exit_codes.items() if code == 0)
    assert success_counts["describe"] == 25
    assert min(success_counts[command] for command in ("train", "predict", "evaluate")) >= 4


def test_threshold_discovery_includes_known_constants():
    assert {"_MAX_DENSE_LEVELS", "_MIN_WARM_START_ROWS", "SAMPLE_ROWS"} <= {
        name for _, name in THRESHOLDS
    }
