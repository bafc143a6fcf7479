"""Self-matches, the meaning of the labels, a changed draw rate, and Glickman's update."""

import numpy as np
import pandas as pd
import pytest
from conftest import write_csv

import lib
from lib.ratings.draw_rate import find_draw_rate_change
from lib.ratings.systems import GameBatch, Glicko

TEAM_OPTIONS = ["--date", "date", "--teams", "home,away"]
SCORE_OPTIONS = [*TEAM_OPTIONS, "--scores", "home_goals,away_goals"]


def generate_games(game_count, draw_rates=(0.0,)):
    """Return games of 10 teams, 5 per week. Each of `draw_rates` applies to an equal period."""
    rng = np.random.default_rng(0)
    home = rng.integers(10, size=game_count)
    away = (home + rng.integers(1, 10, game_count)) % 10
    is_home_win = (home - away) / 8 + 0.5 + rng.logistic(size=game_count) > 0
    game_draw_rates = np.repeat(draw_rates, game_count // len(draw_rates))
    is_draw = np.diff(np.cumsum(game_draw_rates).astype(int), prepend=0) > 0
    return pd.DataFrame(
        {
            "date": pd.Timestamp("1980-01-01") + pd.to_timedelta(np.arange(game_count) // 5, "W"),
            "home": [f"T{team}" for team in home],
            "away": [f"T{team}" for team in away],
            "home_goals": (is_home_win | is_draw).astype(int),
            "away_goals": (~is_home_win | is_draw).astype(int),
            "neutral": np.arange(game_count) % 7 == 0,
        }
    )


@pytest.mark.parametrize("game_count", [300, 12_000])
def test_self_matches_are_skipped_if_rare_and_otherwise_rejected(dslr, game_count):
    games, limit = generate_games(game_count), game_count // 100
    rare = games.assign(away=games["away"].mask(games.index < limit, games["home"].str.lower()))
    result = dslr("train", write_csv(rare), *SCORE_OPTIONS)
    assert f"against itself ({limit} rows)" in result.err
    assert f"{game_count - limit:,} rows" in result.out

    frequent = games.assign(away=games["away"].mask(games.index <= limit, games["home"]))
    assert "line 2" in dslr.run_failing("train", write_csv(frequent), *SCORE_OPTIONS)


def test_self_match_fixture_is_never_predicted(dslr):
    dslr("train", write_csv(generate_games(300)), *SCORE_OPTIONS)
    fixtures = pd.DataFrame({"date": "2030-01-01", "home": "T1", "away": ["T1"] + ["T2"] * 199})
    assert "'T1' plays against itself" in dslr.run_failing("predict", write_csv(fixtures[:2]))
    assert len(dslr.predict_table(write_csv(fixtures))) == 199
    with pytest.raises(lib.DslrError, match="against itself"):
        lib.load("weights.json").predict(fixtures)


def test_report_states_the_win_class_and_warns_if_it_is_inverted(dslr):
    games = generate_games(1000)
    table = games[["date", "home", "away"]].assign(y=games["away_goals"])
    arguments = ["train", write_csv(table), "--target", "y", *TEAM_OPTIONS]
    result = dslr(*arguments)
    assert "y = 1 is a win for the first side" in result.out
    assert "pass --positive 0" in result.err

    corrected = dslr(*arguments, "--positive", 0)
    assert ("y = 0 is a win" in corrected.out, corrected.err) == (True, "")
    assert lib.load("weights.json").ratings().index[0] in ("T8", "T9")


@pytest.mark.parametrize("rates", [(0.03, 0.004), (0.0, 0.1), (0.2, 0.1, 0.3)])
@pytest.mark.parametrize("options", ["", "--neutral neutral --tune"])
def test_draw_probability_follows_the_recent_rate(dslr, rates, options):
    report = dslr(
        "train", write_csv(generate_games(7500, rates)), *SCORE_OPTIONS, *options.split()
    ).out
    assert "Draw rate    changed from" in report
    fixture = write_csv("date,home,away,neutral / 2030-01-01,T4,T5,0", "fixture.csv")
    assert 1 / 1.5 < dslr.predict_probabilities(fixture)[0, 1] / rates[-1] < 1.5


def test_explicit_half_life_disables_the_draw_rate_correction(dslr):
    games = write_csv(generate_games(7500, (0.03, 0.004)))
    assert "Draw rate" not in dslr("train", games, *SCORE_OPTIONS, "--half-life", "inf").out


def test_constant_draw_rate_is_rarely_detected_as_a_change():
    rng, days = np.random.default_rng(0), np.arange(4000) // 5
    changes = [find_draw_rate_change(days, rng.random(4000) < 0.25) for _ in range(300)]
    assert sum(change is not None for change in changes) <= 1


def test_glicko_update_matches_glickmans_worked_example():
    """A rating of 1500 ± 200 beats 1400 ± 30, and loses to 1550 ± 100 and 1700 ± 300."""
    q = np.log(10) / 400
    system = Glicko("glicko", initial_variance=1, daily_variance=0, daily_decay=0)
    state = {
        "glicko": q * np.array([1500.0, 1400, 1550, 1700]),
        "glicko_variance": (q * np.array([200.0, 30, 100, 300])) ** 2,
    }
    first_indices, second_indices, zeros = np.array([0, 2, 0]), np.array([1, 0, 3]), np.zeros(3)
    updated = system.update_ratings(
        state, GameBatch(4, first_indices, second_indices, np.array([1, 1, 0]), zeros, zeros, zeros)
    )
    assert updated["glicko"][0] / q == pytest.approx(1464, abs=0.2)
    assert updated["glicko_variance"][0] ** 0.5 / q == pytest.approx(151.4, abs=0.05)
