"""Footnotes below a table are not rows."""

import pytest
from conftest import generate_table, write_csv


@pytest.mark.parametrize(
    ("footer", "row_count"),
    [("Total,,,,\n,,,,\nSource: CRM export,,,,\n", 300), ("Note: see below,1,2,3,k0\n", 301)],
)
def test_prediction_skips_a_footnote_and_the_totals_row_above_it(dslr, footer, row_count):
    table = generate_table()[["kind", "a", "b", "c", "y"]]
    dslr.train(table)
    path = write_csv((table.to_csv(index=False) + footer).encode(), "new.csv")

    assert len(dslr.predict_table(path)) == row_count
