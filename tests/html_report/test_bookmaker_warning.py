"""The HTML report warns only if the bookmaker's log loss is lower than the model's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import write_csv
from html_parsing import ParsedReport
from scipy.special import expit


@pytest.mark.parametrize("is_bookmaker_better", [True, False])
def test_report_warns_only_if_the_bookmaker_has_the_lower_log_loss(dslr, is_bookmaker_better):
    """Each game has a random effect, which the ratings cannot learn but the odds can include."""
    rng = np.random.default_rng(0)
    home, away = np.array([rng.choice(12, 2, replace=False) for _ in range(600)]).T
    log_odds = (home - away) / 5 + rng.normal(0, 2, 600)
    is_home_win = log_odds > rng.logistic(size=600)
    p = expit(log_odds if is_bookmaker_better else -log_odds).clip(0.1, 0.9)
    games = pd.DataFrame(
        {
            "day": pd.date_range("2020-01-01", periods=600),
            "a": [f"T{team}" for team in home],
            "b": [f"T{team}" for team in away],
            "sa": is_home_win * 1,
            "sb": ~is_home_win * 1,
            "oa": 0.95 / p,
            "ob": 0.95 / (1 - p),
        }
    )
    options = ["--date", "day", "--teams", "a,b", "--scores", "sa,sb", "--odds", "oa,ob"]
    report = dslr.run_json(
        "train", write_csv(games), *options, "--holdout", "200d", "--report", "p.html"
    )
    losses = {name: report["bookmaker"][name]["log_loss"] for name in ("model", "bookmaker")}
    assert (losses["bookmaker"] < losses["model"]) == is_bookmaker_better
    warning = "On the 200 games with odds, the bookmaker's probabilities scored better."
    page = ParsedReport(Path("p.html").read_text(encoding="utf-8"))
    assert (warning in page.summary) == is_bookmaker_better
