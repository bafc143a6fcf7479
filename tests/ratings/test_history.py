"""--teams: ratings from earlier days only, saved for predicting fixtures."""

import numpy as np
import pandas as pd
import pytest
from conftest import DATASETS, read_weights_document, write_csv
from scipy import special

from lib.ratings import updates
from lib.ratings.games import Games

FEATURES = [f"{system.name}_lead" for system in updates.SYSTEMS]
RESULTS = pd.read_csv(DATASETS / "results.csv")
TEAM_OPTIONS = ["--target", "result", "--date", "date", "--teams", "home,away"]
SCORE_OPTIONS = [*TEAM_OPTIONS, "--scores", "home_goals,away_goals"]


def train_model(dslr, table, *options):
    return dslr.run_json("train", write_csv(table), *options)


def generate_games(seed, game_count=300):
    rng = np.random.default_rng(seed)
    teams = np.array([rng.choice(8, 2, replace=False) for _ in range(game_count)]).T
    return (
        teams,
        700_000 + rng.integers(60, size=game_count),
        rng.integers(-3, 4, game_count).astype(float),
    )


def compute_features(teams, days, margins):
    results, at_home = (np.sign(margins) + 1) / 2, np.zeros(len(days), bool)
    games = Games(range(teams.max() + 1), teams, days, results, margins, at_home)
    return np.array(list(updates.replay_games(updates.SYSTEMS, games)[0].values()))


@pytest.mark.parametrize("seed", range(20))
def test_features_depend_only_on_earlier_days_and_not_on_row_order(seed):
    teams, days, margins = generate_games(seed)
    day, order = days[0], np.random.default_rng(seed).permutation(300)
    original, changed = (
        compute_features(teams, days, margins),
        compute_features(teams, days, np.where(days >= day, 9 - 5 * margins, margins)),
    )
    assert (original[:, days <= day] == changed[:, days <= day]).all()
    assert day == days.max() or (original != changed).any()
    assert (
        compute_features(teams[:, order], days[order], margins[order]) == original[:, order]
    ).all()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("team_count", [4, 40])
def test_updates_by_round_match_updates_by_day(monkeypatch, seed, team_count):
    rng = np.random.default_rng(seed)
    sides = np.array([rng.choice(team_count, 2, replace=False) for _ in range(300)]).T
    games = sides, 700_000 + rng.integers(80, size=300), rng.integers(-3, 4, 300) * 1.0
    features_by_round = compute_features(*games)

    def partition_by_day(all_games):
        return [np.flatnonzero(all_games.days == day) for day in np.unique(all_games.days)]

    monkeypatch.setattr(updates, "_partition_into_rounds", partition_by_day)
    assert compute_features(*games) == pytest.approx(features_by_round, abs=1e-12)


def test_features_after_first_game_match_manual_computation():
    teams, days = np.array([[0, 0], [1, 2]]), np.array([700_000, 700_003])
    actual = dict(
        zip(FEATURES, compute_features(teams, days, np.array([2.0, 0.0]))[:, 1], strict=True)
    )
    expected_score = 0.5 + 0.5 / 21  # The first side's mean result so far, shrunk toward 0.5.
    g = (1 + 3 * 0.5 / np.pi**2) ** -0.5  # Glicko's g of the opponent's variance.
    variance = 1 / (2 + g**2 * expected_score * (1 - expected_score))
    glicko = (
        variance * g * (1 - expected_score) * (1 + 3 * (variance + 0.0003 + 0.5) / np.pi**2) ** -0.5
    )
    expected = {
        "elo_fast_lead": 0.08 * (1 - expected_score),
        "glicko_slow_lead": glicko,
        "margin_elo_lead": 0.08 * (2 - 2 / 21) / 2,
        "form_lead": 0.05,
        "rest_lead": 3 - 14,
        "experience_lead": np.log1p(np.exp(-0.009)),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected)


def test_ratings_recover_the_true_strengths(dslr):
    rng = np.random.default_rng(0)
    strength = np.linspace(-1.5, 1.5, 8)
    home, away = generate_games(0, 2000)[0]
    is_home_win = rng.random(2000) < special.expit(strength[home] - strength[away])
    table = pd.DataFrame(
        {
            "date": pd.date_range("2020-01-01", periods=500).repeat(4),
            "home": home,
            "away": away,
            "result": is_home_win * 1,
        }
    )
    teams = train_model(dslr, table, *TEAM_OPTIONS, "--summary")["summary"]["teams"]
    actual = pd.DataFrame(teams).set_index("team")["rating"].sort_index()
    assert (actual.to_numpy() - actual.mean()) * np.log(10) / 400 == pytest.approx(
        strength, abs=0.35
    )
    assert teams[0]["team"] == "7"


@pytest.mark.parametrize(
    "options",
    [[], ["--flexible"], ["--derive", "distance=abs(elo_slow_lead)", "--drop", "form_lead"]],
)
def test_fixture_predictions_match_holdout_predictions(dslr, options):
    last_date = RESULTS["date"].max()
    holdout = train_model(dslr, RESULTS, *SCORE_OPTIONS, "--holdout", last_date, *options)[
        "holdout"
    ]
    train_model(dslr, RESULTS[RESULTS["date"] < last_date], *SCORE_OPTIONS, *options)
    games = RESULTS[RESULTS["date"] == last_date]
    dslr("predict", write_csv(games[["date", "home", "away"]]), "--proba")
    assert dslr.run_json("evaluate", "predictions.csv", write_csv(games))[
        "log_loss"
    ] == pytest.approx(holdout["log_loss"])


def test_fixtures_are_predicted_independently_and_past_games_are_rejected(dslr):
    train_model(dslr, RESULTS, *SCORE_OPTIONS)
    home, away = RESULTS.loc[0, ["home", "away"]]
    rows = [
        f"2027-01-01,{home},{away}",
        f"2027-01-02,{away.upper()},{home[:-1]}",
        f"2027-01-03,{home},{away}",
    ]
    batch_probabilities = dslr.predict_probabilities(
        write_csv(" / ".join(["date,home,away", *rows]))
    )
    diagnostics = dslr("predict", "data.csv").err
    assert (
        f"'{home[:-1]}' is new, and starts at the initial rating; did you mean '{home}'?"
        in diagnostics
    )
    assert diagnostics.count("is new") == 1
    for row, expected_row in zip(rows, batch_probabilities, strict=True):
        assert (
            dslr.predict_probabilities(write_csv(f"date,home,away / {row}"))[0].tolist()
            == expected_row.tolist()
        )
    assert "line 3" in dslr.run_failing(
        "predict", write_csv(f"date,home,away / {rows[0]} / {RESULTS['date'].max()},{home},{away}")
    )
    path = write_csv(f"date,home,away / 02/01/2027,{away},{home[:-1]}")
    assert "--date-format" in dslr.run_failing("predict", path)
    assert (
        dslr.predict_probabilities(path, "--date-format", "%d/%m/%Y")[0].tolist()
        == batch_probabilities[1].tolist()
    )
    assert (
        "elo_slow_lead"
        in dslr("predict", "data.csv", "--explain", 0, "--date-format", "%d/%m/%Y").out
    )


def test_other_columns_are_features_only_when_requested(dslr):
    rating_features = train_model(dslr, RESULTS, *SCORE_OPTIONS)["features"]
    assert rating_features == list(FEATURES)
    assert len(read_weights_document()["history"]["teams"]) == 12
    assert set(
        train_model(
            dslr, RESULTS, *SCORE_OPTIONS, "--features", "shots", "--derive", "z=shots*form_lead"
        )["features"]
    ) == {*rating_features, "shots", "z"}
    for options in (["--features", "home_goals"], ["--derive", "z=home_goals*2"]):
        assert "score" in dslr.run_failing("train", "data.csv", *SCORE_OPTIONS, *options)


@pytest.mark.parametrize(
    ("labels", "options", "is_valid"),
    [
        (("home", "away"), [], True),
        ((1, 0), [], True),
        ((1, 2), [], False),
        ((1, 2), ["--positive", 1], True),
        ((1, 2), ["--positive", 2], False),
        (("p", "q"), [], False),
        (("p", "q"), ["--positive", "p"], True),
    ],
)
def test_labels_must_identify_the_winner_without_scores(dslr, labels, options, is_valid):
    decided = RESULTS[RESULTS["result"] != "draw"]
    expected_teams = train_model(dslr, decided, *SCORE_OPTIONS, "--summary")["summary"]["teams"]
    path = write_csv(decided.assign(result=np.where(decided["result"] == "home", *labels)))
    if is_valid:
        assert (
            dslr.run_json("train", path, *TEAM_OPTIONS, *options, "--summary")["summary"]["teams"]
            == expected_teams
        )
    else:
        assert "--positive" in dslr.run_failing("train", path, *TEAM_OPTIONS, *options)


def test_invalid_team_options_and_data_are_rejected(dslr):
    ambiguous = RESULTS.replace({"result": {"draw": "other"}})
    assert "add --scores" in dslr.run_failing("train", write_csv(ambiguous), *TEAM_OPTIONS)
    assert "needs --date" in dslr.run_failing("train", "data.csv", "--teams", "home,away")
    assert "two columns" in dslr.run_failing("train", "data.csv", "--teams", "home")
    assert "line 5" in dslr.run_failing(
        "train",
        write_csv(RESULTS.assign(home=RESULTS["home"].mask(RESULTS.index == 3))),
        *SCORE_OPTIONS,
    )


CSGO = "csgo_results.csv --target match_winner --positive 1 --date date --teams team_1,team_2 "
CSGO += "--scores result_1,result_2 --holdout 2019-09-01"
LEAGUE = "premier_league.csv --target FTR --date Date --teams HomeTeam,AwayTeam --scores FTHG,FTAG"


@pytest.mark.parametrize(
    ("arguments", "score", "target"),
    [
        (CSGO, "brier", 0.2185),
        (f"{CSGO} --derive edge=log(rank_2/rank_1)", "brier", 0.2153),
        (f"{LEAGUE} --holdout 2015-07-01", "log_loss", 0.958),
    ],
)
def test_holdout_score_on_reference_results_meets_target(dslr, reference, arguments, score, target):
    name, *options = arguments.split()
    assert (
        dslr.run_json("train", reference / "matches" / name, *options)["holdout"][score] <= target
    )


def test_inactive_team_is_not_listed(dslr):
    days = pd.date_range("2024-01-01", periods=400)
    home = ["Retired"] * 40 + ["North", "South"] * 180
    table = pd.DataFrame({"day": days, "home": home, "away": "East", "y": [1] * 40 + [1, 0] * 180})
    summary = dslr.train(table, "--teams", "home,away", "--date", "day", "--summary")["summary"]
    assert [team["team"] for team in summary["teams"]] == ["North", "East", "South"]
