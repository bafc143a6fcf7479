"""Results files as published: with fixtures, duplicate games and data entry errors."""

import numpy as np
import pandas as pd
import pytest
from conftest import DATASETS, read_weights_document, write_csv

RESULTS = pd.read_csv(DATASETS / "results.csv")
FIXTURES = pd.read_csv(DATASETS / "fixtures.csv")
TEAM_OPTIONS = ["--date", "date", "--teams", "home,away"]
SCORE_OPTIONS = [*TEAM_OPTIONS, "--scores", "home_goals,away_goals"]
SWAPPED_RESULTS = RESULTS.rename(
    columns={"home": "away", "away": "home", "home_goals": "away_goals", "away_goals": "home_goals"}
)


def train_and_predict(dslr, table, *options):
    diagnostics = dslr("train", write_csv(table), *options).err
    return dslr.predict_probabilities(write_csv(FIXTURES, "new.csv")), diagnostics


@pytest.fixture
def baseline_probabilities(dslr):
    return train_and_predict(dslr, RESULTS, "--target", "result", *SCORE_OPTIONS)[0]


@pytest.mark.parametrize("dropped_columns", [["result"], []])
def test_result_is_derived_from_scores(dslr, baseline_probabilities, dropped_columns):
    assert train_and_predict(dslr, RESULTS.drop(columns=dropped_columns), *SCORE_OPTIONS)[
        0
    ] == pytest.approx(baseline_probabilities)
    assert read_weights_document()["classes"] == ["away", "draw", "home"]


@pytest.mark.parametrize("options", [[], ["--target", "result"]])
def test_fixtures_in_the_results_file_are_skipped_then_predicted(
    dslr, baseline_probabilities, options
):
    combined = pd.concat([RESULTS, FIXTURES.assign(result="draw")])
    assert "fixtures" in dslr("train", write_csv(combined), *SCORE_OPTIONS, *options).err
    assert dslr.predict_probabilities("data.csv") == pytest.approx(baseline_probabilities)
    assert "add the fixtures" in dslr.run_failing("predict", write_csv(RESULTS))


@pytest.mark.parametrize("duplicates", [RESULTS[RESULTS["date"] >= "2026"], SWAPPED_RESULTS])
def test_duplicate_games_are_counted_once(dslr, baseline_probabilities, duplicates):
    actual, diagnostics = train_and_predict(dslr, pd.concat([RESULTS, duplicates]), *SCORE_OPTIONS)
    assert actual == pytest.approx(baseline_probabilities)
    assert "counted once" in diagnostics


def test_few_identical_games_are_not_treated_as_duplicates(dslr):
    table = pd.concat([RESULTS, RESULTS[:12]])
    assert dslr.run_json("train", write_csv(table), *SCORE_OPTIONS)["rows"] == len(table)


@pytest.mark.parametrize("spellings", [("3", "3.0"), ("Tseng C.H.", "Tseng C. H.")])
def test_two_spellings_of_a_team_are_merged(dslr, spellings):
    team = RESULTS["home"][0]
    table = RESULTS.replace({"home": {team: spellings[0]}, "away": {team: spellings[1]}})
    assert "treated as one team" in dslr("train", write_csv(table), *SCORE_OPTIONS).err
    assert len(read_weights_document()["history"]["teams"]) == 12


def test_draw_labels_give_the_same_ratings_as_scores(dslr):
    options = ["--target", "result", *TEAM_OPTIONS, "--summary"]
    teams_from_labels = dslr.run_json("train", write_csv(RESULTS), *options)["summary"]["teams"]
    assert (
        teams_from_labels
        == dslr.run_json("train", "data.csv", *SCORE_OPTIONS, "--summary")["summary"]["teams"]
    )


def test_inconsistent_sides_and_results_are_rejected(dslr):
    def get_training_error(table, *options):
        return dslr.run_failing("train", write_csv(table), *options)

    assert "order of --teams" in get_training_error(
        RESULTS, *TEAM_OPTIONS, "--scores", "away_goals,home_goals"
    )
    renamed = RESULTS.rename(columns={"home_goals": "p", "away_goals": "q"})
    assert "order of --teams" in get_training_error(
        renamed, "--target", "result", *TEAM_OPTIONS, "--scores", "q,p"
    )
    away_target = RESULTS.assign(away_won=(RESULTS["result"] == "away") * 1)
    assert "first side won" in get_training_error(
        away_target, "--target", "away_won", "--positive", 1, *TEAM_OPTIONS
    )
    winner_first = RESULTS.assign(home_goals=RESULTS["away_goals"] + (RESULTS.index % 50 > 0))
    assert "leaks the result" in get_training_error(winner_first, *SCORE_OPTIONS)
    self_matches = RESULTS.assign(
        away=RESULTS["away"].mask(RESULTS.index % 50 == 3, RESULTS["home"])
    )
    assert "line 5" in get_training_error(self_matches, *SCORE_OPTIONS)


def test_activity_window_adapts_to_game_frequency(dslr):
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(30, 2, replace=False) for _ in range(200)])
    days = pd.date_range("2000-01-01", periods=200, freq="30D")
    table = pd.DataFrame({"date": days, "home": pairs[:, 0], "away": pairs[:, 1]})
    table["y"] = rng.integers(2, size=200)
    teams = dslr.train(table, *TEAM_OPTIONS, "--summary")["summary"]["teams"]
    assert len(teams) == 10


def test_totals_row_is_skipped(dslr, baseline_probabilities):
    totals = RESULTS[["home_goals", "away_goals", "shots"]].sum().to_dict() | {"date": "Total"}
    table = pd.concat([RESULTS, pd.DataFrame([totals])])
    assert train_and_predict(dslr, table, *SCORE_OPTIONS)[0] == pytest.approx(
        baseline_probabilities
    )
