"""Neutral games, winner-first rows, surfaces and a bookmaker's odds."""

import numpy as np
import pandas as pd
import pytest
from conftest import write_csv
from scipy.special import expit
from sklearn.metrics import log_loss

import lib

TEAM_OPTIONS = ["--date", "day", "--teams", "a,b"]
SCORE_OPTIONS = [*TEAM_OPTIONS, "--scores", "sa,sb"]


def generate_season(game_count=1500, has_draws=False):
    """Return games whose net odds are the fair odds less a 5% margin."""
    rng = np.random.default_rng(0)
    a, b = np.array([rng.choice(24, 2, replace=False) for _ in range(game_count)]).T
    court, is_neutral = rng.integers(2, size=game_count), rng.random(game_count) < 0.4
    strength = rng.normal(size=(24, 1)) * 0.7 + rng.normal(size=(24, 2)) * 0.7
    z = strength[a, court] - strength[b, court] + 0.6 * ~is_neutral
    margin = z + rng.logistic(size=game_count)
    table = pd.DataFrame(
        {"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(game_count) // 3, "D")}
    )
    table["a"], table["b"] = [f"T{team}" for team in a], [f"T{team}" for team in b]
    table["sa"], table["sb"] = (margin > 0.5 * has_draws) * 1, (margin < -0.5 * has_draws) * 1
    table["oa"], table["ob"] = 1 + 0.95 * np.exp(-z), 1 + 0.95 * np.exp(z)
    return table.assign(court=np.array(["clay", "grass"])[court], n=is_neutral, p=expit(z))


def swap_sides(table):
    return table.rename(
        columns={"a": "b", "b": "a", "sa": "sb", "sb": "sa", "oa": "ob", "ob": "oa"}
    )


def generate_fixtures():
    return generate_season(30).assign(day="2030-01-01").drop(columns=["sa", "sb"])


@pytest.mark.parametrize("has_draws", [False, True])
def test_neutral_games_are_symmetric_and_home_games_are_not(dslr, has_draws):
    dslr(
        "train",
        write_csv(generate_season(has_draws=has_draws)),
        *SCORE_OPTIONS,
        "--neutral",
        "n",
        "--rate-by",
        "court",
    )
    fixtures = generate_fixtures()
    p, p_swapped = (
        dslr.predict_probabilities(write_csv(fixtures)),
        dslr.predict_probabilities(write_csv(swap_sides(fixtures)))[:, ::-1],
    )
    assert p[fixtures["n"]] == pytest.approx(p_swapped[fixtures["n"]], abs=1e-12)
    assert (p[~fixtures["n"], -1] > p_swapped[~fixtures["n"], -1]).all()


def test_winner_first_removes_the_side_order_leak(dslr):
    table = generate_season()
    winner_first = pd.concat([table[table["sa"] == 1], swap_sides(table[table["sa"] == 0])])
    assert "--winner-first" in dslr.run_failing("train", write_csv(winner_first), *SCORE_OPTIONS)
    options = [*TEAM_OPTIONS, "--winner-first", "--odds", "oa,ob", "--holdout", "150d"]
    report = dslr.run_json("train", "data.csv", *options)
    assert 0.6 < report["holdout"]["accuracy"] < 0.8
    holdout = table[-450:]
    implied_probabilities = holdout["ob"] / (holdout["oa"] + holdout["ob"])
    assert report["bookmaker"]["bookmaker"]["log_loss"] == pytest.approx(
        log_loss(holdout["sa"], implied_probabilities)
    )
    p, p_swapped = (
        dslr.predict_probabilities(write_csv(variant))
        for variant in (generate_fixtures(), swap_sides(generate_fixtures()))
    )
    assert p == pytest.approx(p_swapped[:, ::-1], abs=1e-12)
    assert "no counterpart" in dslr.run_failing(
        "train", write_csv(winner_first), *options, "--features", "p"
    )


def test_rate_by_and_earlier_odds_reduce_log_loss(dslr):
    write_csv(generate_season())
    baseline_loss, court_loss, odds_loss = (
        dslr.run_json("train", "data.csv", *SCORE_OPTIONS, "--holdout", "200d", *options)[
            "holdout"
        ]["log_loss"]
        for options in ([], ["--rate-by", "court"], ["--odds", "oa,ob"])
    )
    assert court_loss < 0.97 * baseline_loss
    assert odds_loss < baseline_loss


def test_odds_of_the_predicted_game_are_not_a_feature(dslr):
    table = generate_season()
    options = [*SCORE_OPTIONS, "--odds", "oa,ob", "--holdout", "1d", "--predictions", "holdout.csv"]
    probabilities = []
    for last_odds in (1.2, 9.0):
        table.loc[1497:, "oa"] = last_odds
        dslr("train", write_csv(table), *options)
        probabilities.append(pd.read_csv("holdout.csv").filter(like="P("))
    assert probabilities[0].equals(probabilities[1])
    p_without_odds = dslr.predict_probabilities(
        write_csv(generate_fixtures().drop(columns=["oa", "ob"]), "new.csv")
    )
    predictions = dslr.predict_table(write_csv(generate_fixtures(), "new.csv"), "--proba")
    p = predictions["P(home)"].astype(float)
    assert list(p) == list(p_without_odds[:, 1])
    assert list(predictions["Odds(home)"].astype(float)) == pytest.approx(list(1 / p), abs=1e-3)
    edges = list(p * generate_fixtures()["oa"] - 1)
    assert list(predictions["Edge(home)"].astype(float)) == pytest.approx(edges, abs=1e-4)
    assert list(predictions["a"]) == list(generate_fixtures()["a"])
    for extra_options in (["--derive", "x=log(oa)"], ["--features", "oa"]):
        assert "odds" in dslr.run_failing("train", "data.csv", *options, *extra_options)


def test_mean_return_matches_unit_stake_computation(dslr):
    table = generate_season()
    options = [
        *SCORE_OPTIONS,
        "--odds",
        "oa,ob",
        "--holdout",
        "200d",
        "--predictions",
        "holdout.csv",
    ]
    comparison = dslr.run_json("train", write_csv(table), *options)["bookmaker"]
    p, holdout = pd.read_csv("holdout.csv")[["P(home)", "P(away)"]].to_numpy(), table[-600:]
    odds, is_win = holdout[["oa", "ob"]].to_numpy(), holdout[["sa", "sb"]].to_numpy()
    edges = p * odds - 1
    gains = (is_win * odds - 1)[(edges > 0) & (edges == edges.max(axis=1, keepdims=True))]
    assert (comparison["bets"], comparison["returns"]["value"]) == (
        len(gains),
        pytest.approx(gains.mean()),
    )
    assert np.ptp(comparison["returns"]["interval"]) == pytest.approx(
        2 * 1.96 * gains.std(ddof=1) / len(gains) ** 0.5, rel=0.01
    )
    assert ("lost" in dslr("train", "data.csv", *options).out) == (gains.mean() < 0)


def test_ratings_file_lists_all_teams_in_descending_order(dslr):
    dslr(
        "train",
        write_csv(generate_season()),
        *SCORE_OPTIONS,
        "--ratings",
        "teams.csv",
        "--plot",
        "a.png",
    )
    table = pd.read_csv("teams.csv", index_col="team")
    assert (len(table), table["games"].sum()) == (24, 3000)
    assert table["rating"].is_monotonic_decreasing
    pd.testing.assert_frame_equal(table, lib.load("weights.json").ratings())


def test_side_columns_are_swapped_with_their_teams(dslr):
    table = generate_season().assign(a_rank=np.random.default_rng(1).normal(size=1500), b_rank=0.0)
    rank_swap = {"a_rank": "b_rank", "b_rank": "a_rank"}
    options = [*TEAM_OPTIONS, "--winner-first", "--features", "b_rank,a_rank", "--holdout", "200d"]
    losses = []
    for variant in (table, table.assign(a_rank=np.log(table["p"] / (1 - table["p"])))):
        swapped_losses = swap_sides(variant[variant["sa"] == 0]).rename(columns=rank_swap)
        report = dslr.run_json(
            "train", write_csv(pd.concat([variant[variant["sa"] == 1], swapped_losses])), *options
        )
        losses.append(report["holdout"]["log_loss"])
    optimal_loss = log_loss(table["sa"][-600:], table["p"][-600:])
    assert losses[0] > 1.05 * optimal_loss
    assert losses[1] == pytest.approx(optimal_loss, rel=0.04)
    fixtures = generate_fixtures().assign(a_rank=3.0, b_rank=0.0)
    p, p_swapped = (
        dslr.predict_probabilities(write_csv(variant))
        for variant in (fixtures, swap_sides(fixtures).rename(columns=rank_swap))
    )
    assert p == pytest.approx(p_swapped[:, ::-1], abs=1e-12)
    assert (p[:, 0] > 0.5).all()
