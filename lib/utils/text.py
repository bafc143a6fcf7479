"""Normalization, matching, escaping and formatting of user-supplied text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
lazy import shlex
lazy from difflib import get_close_matches

# Control characters, line separators and direction overrides, which a terminal would interpret;
# and surrogates and noncharacters, which would make an SVG file invalid.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def normalize_text(text: str) -> str:
    """Return `text` stripped, in Unicode NFC, with CRLF replaced by LF."""
    return unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n"))


def fold_name(text: str) -> str:
    """Return the comparison key of `text`: NFKC, case-folded, with whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_name_words(name: str) -> str:
    """Return `name` as lowercase words: `RowNumber` and `row.number` both give "row number"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.split(r"[ _.:-]+", fold_name(spaced))).strip()


def find_name(name: str, names: Collection[str]) -> str | None:
    """Return the exact match of `name` in `names`, else its only case-folded match, else None."""
    if normalize_text(name) in names:
        return normalize_text(name)
    key = fold_name(name)
    matches = [other for other in names if fold_name(other) == key]
    return matches[0] if len(matches) == 1 else None


def find_closest_name(name: str, names: Collection[str]) -> str | None:
    """Return the closest fuzzy match of `name` in `names`, or None if none is close."""
    names_by_key = {fold_name(other): other for other in names}
    return next(
        (names_by_key[key] for key in get_close_matches(fold_name(name), names_by_key, n=1)), None
    )


def suggest_name(name: str, names: Collection[str]) -> str:
    """Return the hint for an unknown `name`: its closest match, or else the list of `names`."""
    closest = find_closest_name(name, names)
    return (
        f"did you mean {quote_text(closest)}?"
        if closest
        else f"the choices are {format_list(names)}"
    )


def escape_unprintable(text: str) -> str:
    """Return `text` with each unprintable character replaced by its backslash escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shorten_text(text: str, max_width: int) -> str:
    """Truncate `text` to `max_width` in the middle, since long names often differ at the end."""
    if len(text) <= max_width:
        return text
    tail_length = (max_width - 1) // 2
    return f"{text[: max_width - 1 - tail_length]}…{text[len(text) - tail_length :]}"


def quote_text(text: str) -> str:
    """Return `text` truncated and single-quoted, for a message."""
    return f"'{shorten_text(text, 60)}'"


def format_list(items: Iterable[str], max_count: int = 12) -> str:
    """Join the first `max_count` of `items` with commas, followed by the count of the others."""
    names = [shorten_text(item, 80) for item in items]
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def format_conjunction(names: list[str]) -> str:
    """Format `names` as "a, b and c". Five or more are truncated to the first three."""
    if 1 < len(names) < 5:
        return f"{format_list(names[:-1])} and {format_list(names[-1:])}"
    return format_list(names, 3)


def pluralize(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    suffix = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{suffix}"


def format_reasons(reasons: Mapping[str, str], format_name: Callable[[str], str] = str) -> str:
    """Format the name-to-reason mapping `reasons` as "A, B (one reason); C (another)"."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names_by_reason.setdefault(reason, []).append(format_name(name))
    return "; ".join(
        f"{format_list(names)} ({reason})" for reason, names in names_by_reason.items()
    )


def format_column_list(names: Iterable[str]) -> str:
    """Return `names` as one shell word, in the CSV form that options such as --drop parse."""
    fields = (
        '"' + name.replace('"', '""') + '"' if re.search('[,"]', name) else name for name in names
    )
    return shlex.quote(",".join(fields))
