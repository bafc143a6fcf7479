"""Warnings for the user, collected over the chunks of a file and reported once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from .text import format_list, pluralize

EXAMPLES_PLACEHOLDER = "\0"  # Replaced by a message's examples. NUL is invalid in input files.
_MAX_EXAMPLES = 5


class Diagnostics:
    """A de-duplicating collection of warnings. Iterating yields the formatted messages."""

    def __init__(self) -> None:
        self._row_counts: Counter[str] = Counter()
        self._examples: dict[str, dict[str, None]] = defaultdict(dict)
        self._redactions: dict[str, str] = {}
        self.imputed_counts: Counter[str] = Counter()  # Imputed values, by column.

    def add(
        self, message: str, row_count: int = 0, examples: Iterable[str] = (), redaction: str = "[…]"
    ) -> None:
        """Record `message`. A repeated message accumulates its `row_count` and `examples`.

        The HTML report must contain no cell values, so it shows `redaction` in place of `examples`.
        """
        self._row_counts[message] += row_count
        self._redactions[message] = redaction
        stored_examples = self._examples[message]
        # One extra example is stored, to detect that the list is truncated.
        remaining_count = max(_MAX_EXAMPLES + 1 - len(stored_examples), 0)
        stored_examples.update(dict.fromkeys(islice(examples, remaining_count)))

    def extend(self, messages: Iterable[str]) -> None:
        """Record each of `messages`, with no row count or examples."""
        for message in messages:
            self.add(message)

    def merge(self, other: Diagnostics, prefix: str) -> None:
        """Record each message of `other`, with `prefix` prepended."""
        for message, row_count in other._row_counts.items():
            self.add(
                prefix + message, row_count, other._examples[message], other._redactions[message]
            )

    def __iter__(self) -> Iterator[str]:
        for message, row_count in self._row_counts.items():
            examples = list(self._examples[message])
            if len(examples) > _MAX_EXAMPLES:
                examples[_MAX_EXAMPLES:] = ["…"]
            note = message.replace(EXAMPLES_PLACEHOLDER, ", ".join(examples))
            yield _append_row_count(note, row_count)
        if self.imputed_counts:
            yield f"imputed missing values: {format_column_counts(self.imputed_counts)}"

    def list_redacted(self) -> list[str]:
        """Return the messages with their examples redacted."""
        return [
            _append_row_count(
                message.replace(EXAMPLES_PLACEHOLDER, self._redactions[message]), row_count
            )
            for message, row_count in self._row_counts.items()
        ]


def _append_row_count(note: str, row_count: int) -> str:
    return f"{note} ({pluralize(row_count, 'row')})" if row_count else note


def format_column_counts(counts: Counter[str]) -> str:
    """Format `counts`, keyed by column name, as "a (3), b (1,200)"."""
    return format_list((f"{name} ({count:,})" for name, count in counts.items()), 40)
