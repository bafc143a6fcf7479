"""Builders of standard SQL expressions.

User-supplied text enters a query only through `quote_identifier` and `quote_string`.
"""

from collections.abc import Iterable, Mapping, Sequence

SOURCE_ALIAS = "src"
_MAX_EXPONENT = 700  # Some databases raise an error if e^x overflows or underflows.
_MAX_FLAT_TERMS = 50  # A longer sum is split, since databases limit the depth of an expression.


class FeatureColumns:
    """The aliases of a query's features. A categorical feature holds the code of its level."""

    def __init__(self) -> None:
        self.aliases: dict[str, str] = {}
        self.level_codes: dict[str, Mapping[str, str]] = {}

    def __getitem__(self, name: str) -> str:
        return self.aliases[name]

    def build_level_case(self, name: str, results: Iterable[tuple[str, str]], default: str) -> str:
        """Return a CASE expression over feature `name`, with (level, expression) `results`."""
        codes = self.level_codes[name]
        branches = [(codes[level], result) for level, result in results if level in codes]
        return build_case(branches, default, of=self.aliases[name])


def quote_identifier(identifier: str) -> str:
    """Return `identifier` as a delimited SQL identifier."""
    return '"' + identifier.replace('"', '""') + '"'


def quote_column(name: str) -> str:
    """Return a reference to column `name` of the scored table.

    It is qualified, because SQLite reads an unknown bare identifier as a string.
    """
    return f"{SOURCE_ALIAS}.{quote_identifier(name)}"


def quote_string(value: str) -> str:
    """Return `value` as an SQL string literal."""
    return "'" + value.replace("'", "''") + "'"


def format_number(value: float) -> str:
    """Return `value` as a literal with an exponent, which SQL reads as a float, not a decimal."""
    literal = repr(float(value)).upper()
    literal = literal if "E" in literal else f"{literal}E0"
    return f"({literal})" if literal.startswith("-") else literal


def cast_to_float(expression: str) -> str:
    """Return `expression` as an 8-byte float."""
    return f"CAST({expression} AS DOUBLE PRECISION)"


def build_in(expression: str, texts: Iterable[str]) -> str:
    """Return the condition that `expression` is one of `texts`."""
    return f"{expression} IN ({', '.join(map(quote_string, dict.fromkeys(texts)))})"


def build_case(branches: Iterable[tuple[str, str]], default: str, of: str = "") -> str:
    """Return a CASE expression of (condition, result) `branches`, with `default` as its ELSE.

    If the operand `of` is set, each condition is a value to compare it with.
    """
    when_clauses = " ".join(f"WHEN {condition} THEN {result}" for condition, result in branches)
    prefix = f"CASE {of}" if of else "CASE"
    return f"{prefix} {when_clauses} ELSE {default} END" if when_clauses else default


def build_sum(terms: Sequence[str], operator: str = " + ") -> str:
    """Join `terms` with `operator`, as a balanced tree if there are many."""
    if len(terms) <= _MAX_FLAT_TERMS:
        return f"({operator.join(terms)})"
    middle = len(terms) // 2
    return f"({build_sum(terms[:middle], operator)}{operator}{build_sum(terms[middle:], operator)})"


def build_exp(exponent: str) -> str:
    """Return EXP of `exponent`, clipped to the range that every database accepts."""
    return f"EXP({build_clip(exponent, -_MAX_EXPONENT, _MAX_EXPONENT)})"


def build_clip(expression: str, lower: float | None, upper: float | None) -> str:
    """Return `expression` limited to the bounds that are not None."""
    bounds = [
        (operator, format_number(bound))
        for operator, bound in (("<", lower), (">", upper))
        if bound is not None
    ]
    return build_case(
        [(f"{expression} {operator} {bound}", bound) for operator, bound in bounds], expression
    )
