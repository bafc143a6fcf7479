"""The term importance report of an additive model (logreg_train.py --flexible --summary)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..model.training_record import TermImportance
from .formatting import Record, add_title, format_grid, format_records, join_lines, join_paragraphs

_COLUMNS = {
    "Term": "{term}",
    "Type": "{kind}",
    "Importance": "{importance:.4f}",
    "Relative": "{share:.1%}",
    "Contribution": "{low:+.2f} to {high:+.2f}",
    "EDF": "{degrees:.1f}",
}


@dataclass(frozen=True)
class ImportanceReport:
    """Renders `terms` in each output format, with the same methods as CoefficientReport."""

    terms: Sequence[TermImportance]

    def format_text(self) -> str:
        """Return the importance table, followed by the definitions of its columns."""
        table = format_grid(self.to_rows(), left_aligned=(0, 1))
        return join_paragraphs(
            [add_title("Terms, by importance", table), join_lines(*self.list_caveats())]
        )

    def list_caveats(self) -> list[str]:
        """Return the sentences that define the table's columns."""
        return [
            "Importance is a term's mean absolute log-odds contribution.",
            "EDF is its effective degrees of freedom, after regularization.",
        ]

    def to_document(self) -> dict[str, Any]:
        """Return the "summary" object of the JSON report."""
        return {"terms": self.to_records()}

    def to_records(self) -> list[Record]:
        """Return one full-precision record per term."""
        return [term.to_document() for term in self.terms]

    def to_rows(self) -> list[list[str]]:
        """Return the header and one formatted row per term."""
        return format_records(_COLUMNS, self.to_records())
