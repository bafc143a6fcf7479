"""Rerunning with each option that a message suggests removes that message."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import DATASETS, generate_table, write_csv

RESULTS = pd.read_csv(DATASETS / "results.csv").assign(neutral=lambda t: t.index % 5 == 0)
GAMES = "--date date --teams home,away --scores home_goals,away_goals"
ROW_INDICES = np.arange(300)
SHELL_WORD = r"(?:'[^']*'|[^\s;,]|,(?!\s))+"
OPTIONS_WITH_VALUES = "drop|numeric|positive|l2|missing|date-format|text|calendar|categorical"


def replace_cells(column, values, table=None):
    table = generate_table() if table is None else table
    table[column] = table[column].astype(object)
    table.loc[: len(values) - 1, column] = values
    return table


def generate_separable_table():
    table = (
        generate_table().dropna().reset_index(drop=True).assign(w=lambda rows: 1.5 + rows.index % 2)
    )
    return replace_cells("kind", ["", ""], replace_cells("y", ["k1", "k1"], table))


def extract_suggestions(message):
    """Return the alternative argument lists that `message` suggests."""
    pattern = (
        rf"(?:--na={SHELL_WORD} ?)+|--(?:{OPTIONS_WITH_VALUES}) {SHELL_WORD}|--firth|--independent"
    )
    return [shlex.split(match) for match in re.findall(pattern, message)]


CASES = {
    "non-numeric value": (replace_cells("a", ["<0.2"]), "", "is not a number"),
    "multiple non-numeric values": (
        replace_cells("b", ["see note"], replace_cells("a", ["FALSE", "it is odd"])).rename(
            columns={"a": "price, net"}
        ),
        "",
        "non-numeric values in numeric columns",
    ),
    "single outlier": (replace_cells("a", [1e12]), "", "far from"),
    "sentinel": (replace_cells("a", [-9999] * 30), "", "far from"),
    "informative sentinel": (
        replace_cells("a", [-9999] * 30, replace_cells("y", ["k1"] * 30)),
        "",
        "far from",
    ),
    "serial number": (
        generate_table().assign(uprn=10**9 + ROW_INDICES**3),
        "",
        "as an identifier does",
    ),
    "target leakage": (
        generate_table().assign(**{"paid, late": lambda rows: rows["y"] + "!"}),
        "",
        "leakage",
    ),
    "date leakage": (
        generate_table().assign(
            closed=lambda t: np.where(
                t["y"] == "k1", [f"20{10 + i % 9}-0{1 + i % 7}-20" for i in ROW_INDICES], ""
            )
        ),
        "--flexible",
        "leakage",
    ),
    "clusters": (generate_table().assign(patient_id=ROW_INDICES // 3), "", "are clustered"),
    "separation": (generate_separable_table(), "--l2 0", "separable"),
    "weighted separation": (generate_separable_table(), "--l2 0 --weight w", "separable"),
    "cost": (
        generate_table().assign(y=np.where(ROW_INDICES % 4, "good", "at risk")),
        "--cost 5:1",
        "minority",
    ),
    "constraint": (
        generate_table().assign(y=lambda t: t["a"] + ROW_INDICES % 3 < 1),
        "--increasing a",
        "pass --positive",
    ),
    "date order": (
        generate_table().assign(day=[f"0{1 + i % 9}/0{1 + i % 7}/2020" for i in ROW_INDICES]),
        "--date day",
        "two orders",
    ),
    "unused columns": (
        generate_table().assign(**{"the day": [f"2020-01-{1 + i % 28:02}" for i in ROW_INDICES]}),
        "",
        "Suggested",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_suggested_option_removes_the_message(dslr, case):
    table, options, phrase = CASES[case]
    arguments = ["train", write_csv(table), "--target", "y", *options.split()]
    result = dslr.run(*arguments)
    message = next(line for line in (result.err + result.out).splitlines() if phrase in line)
    suggestions = extract_suggestions(message)
    assert suggestions
    for suggestion in suggestions:
        rerun = dslr(*arguments, *suggestion)
        assert phrase not in rerun.err + rerun.out, suggestion


@pytest.mark.parametrize(
    "options",
    [
        "--target result --flexible --l2 2 --tune",
        "--target result --flexible --optimizer newton",
        "--target result --flexible --missing zero",
        "--target result --flexible --effects",
        "--target neutral --firth --l1 1",
        "--target neutral --firth --weight shots",
        "--target neutral --increasing shots --l2 0",
        "--target neutral --increasing shots --optimizer sgd --epochs 2",
        f"{GAMES} --neutral neutral --flexible",
        "--date date --teams home,away --winner-first --firth",
    ],
)
def test_conflict_error_names_only_passed_options_and_removing_them_succeeds(dslr, options):
    arguments = options.split()
    path = write_csv(RESULTS.drop(columns="result" if "--target neutral" in options else []))
    message = dslr.run_failing("train", path, *arguments)
    assert set(re.findall(r"--[a-z0-9-]+", message)) <= set(arguments)

    conflicts = re.findall(r"--[a-z0-9-]+", message.partition("leave out")[2])
    remaining = re.sub(rf"({'|'.join(conflicts)})\b( [^-\s]\S*)?", "", options)
    dslr("train", path, *remaining.split())


@pytest.mark.parametrize("options", ["--effects", "--features selected"])
def test_neutral_games_combine_with_effects_and_selection(dslr, options):
    dslr("train", write_csv(RESULTS), *GAMES.split(), "--neutral", "neutral", *options.split())
    fixtures = "date,home,away,neutral / 2030-01-01,{0},{1},1 / 2030-01-01,{1},{0},1"
    first, swapped = dslr.predict_probabilities(
        write_csv(fixtures.format(*RESULTS.loc[0, ["home", "away"]]))
    )
    assert first == pytest.approx(swapped[::-1])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_failed_output_does_not_skip_other_outputs_and_error_lists_saved_paths(dslr):
    outputs = ["--predictions", "/dev/full", "--report", "report.html"]
    message = dslr.run_failing(
        "train", write_csv(generate_table()), "--target", "y", "--cv", 3, *outputs
    )
    assert message.endswith("(saved: weights.json, report.html)\n")
    assert Path("report.html").stat().st_size
