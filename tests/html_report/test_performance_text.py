"""The sentences and percentages of the report's performance section."""

import pytest
from conftest import generate_table
from html_parsing import train_with_report

from lib.html_report.markup import format_percent


@pytest.mark.parametrize(
    ("proportion", "expected"),
    [(0, "0.0%"), (0.0001, "under 0.1%"), (0.25, "25.0%"), (0.9999, "over 99.9%"), (1, "100.0%")],
)
def test_percentage_is_never_rounded_to_an_extreme(proportion, expected):
    assert format_percent(proportion) == expected


def test_calibration_footnote_names_the_positive_class(dslr):
    report, _ = train_with_report(dslr, generate_table(), "--cv", 3)

    assert "the probabilities of “k1” are too extreme" in report.all_text
