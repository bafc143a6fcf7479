"""The predictions file is independent of the chunk size."""

from conftest import generate_table


def test_row_numbers_continue_across_chunks(dslr, monkeypatch):
    dslr.train(generate_table(100))
    monkeypatch.setattr("lib.model.prediction._MAX_SCORES", 60)
    assert list(dslr.predict_table("data.csv").iloc[:, 0].astype(int)) == list(range(100))
