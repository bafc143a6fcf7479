"""Prediction rejects input in which an influential categorical feature has no training level."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import write_csv

import lib


def generate_loans(row_count=4000):
    index = np.arange(row_count)
    is_large = index % 2 == 0
    return pd.DataFrame(
        {
            "size": np.where(is_large, "large", "small"),
            "branch": np.where(index % 4 < 2, "north", "south"),  # No effect on y.
            "y": (index // 4) % 10 < np.where(is_large, 6, 3),
        }
    )


@pytest.mark.parametrize("max_scores", [20, 1_000_000])
def test_error_names_the_column_at_any_chunk_size(dslr, monkeypatch, max_scores):
    monkeypatch.setattr("lib.model.prediction._MAX_SCORES", max_scores)
    dslr.train(generate_loans())
    path = write_csv(generate_loans(50).assign(size=np.arange(50)))
    assert "column 'size' holds values such as '0'" in dslr.run_failing("predict", path)
    assert not Path("predictions.csv").exists()
    assert dslr.predict_probabilities(path, "--allow-unknown-levels")[:, 1] == pytest.approx(
        0.45, abs=0.01
    )

    table_with_known_last_level = generate_loans(200).assign(size=[*range(199), "large"])
    assert len(dslr.predict_probabilities(write_csv(table_with_known_last_level))) == 200


@pytest.mark.parametrize(
    "table",
    [
        generate_loans(49).assign(size="huge"),
        generate_loans(200).assign(branch="west"),
        generate_loans(200).assign(size=""),
    ],
    ids=["few rows", "no effect", "missing values"],
)
def test_other_unknown_levels_only_emit_a_note(dslr, table):
    dslr.train(generate_loans())
    assert "never seen in training" in dslr("predict", write_csv(table)).err


@pytest.mark.filterwarnings("ignore")
def test_api_predict_rejects_unknown_levels_unless_allowed():
    model, table = lib.fit(generate_loans(), target="y"), generate_loans(60).assign(size="huge")
    with pytest.raises(lib.DslrError, match="none of its training levels"):
        model.predict(table)
    assert len(model.predict(table, allow_unknown_levels=True)) == 60


def test_rejected_small_file_writes_nothing_to_stdout(dslr):
    dslr.train(generate_loans())
    path = write_csv(generate_loans(60).assign(size="huge"))

    assert "column 'size'" in dslr.run_failing("predict", path, "-o", "-")
