"""The top positive and negative tokens of each text feature (--summary)."""

from typing import Any

from ..encoders.text import TextEncoder
from ..model.predictor import Predictor
from ..schema.documents import format_token
from .formatting import join_lines, join_paragraphs

_MAX_TOKENS = 12


def build_document(model: Predictor) -> list[dict[str, Any]]:
    """Return a record of the top tokens for each text feature and modeled class of `model`."""
    records = []
    for encoder, span in model.design.select_encoders(TextEncoder):
        for label, weights in zip(model.modeled_classes, model.theta[:, span], strict=True):
            positive_tokens, negative_tokens = (
                list(map(format_token, tokens))
                for tokens in encoder.find_top_tokens(weights, _MAX_TOKENS)
            )
            records.append(
                {
                    "column": encoder.name,
                    "class": label,
                    "for": positive_tokens,
                    "against": negative_tokens,
                }
            )
    return records


def format_text(model: Predictor) -> str:
    """Return one paragraph of top tokens for each text feature and modeled class of `model`."""
    return join_paragraphs(
        join_lines(
            f"Top tokens in {record['column']}",
            *(
                f"{direction} {record['class']}: {', '.join(record[direction])}"
                for direction in ("for", "against")
            ),
        )
        for record in build_document(model)
    )
