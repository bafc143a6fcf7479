"""SQL expressions that read a model's inputs as the prediction command reads them.

A numeric input becomes a float or NULL. A categorical input becomes an integer code, so that only
one expression compares text, whatever the collation.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ..schema.derived import DerivedColumn
from ..schema.expressions import ColumnName, Node, OperationNode, TextMatch, logit
from ..schema.schema import Schema
from ..schema.spellings import resolve_spellings
from ..table.categorical import group_spellings, match_known_level, normalize_spelling
from ..table.na_values import NaValues, resolve_na_values
from ..table.number_format import NumberFormat
from ..table.numerals import DEFAULT_NA_VALUES, parse_bare_number
from ..utils import sql
from ..utils.text import find_name
from .sql_dialects import SqlDialect

# An engine writes NaN as one of these when it casts a float to text.
_LOWERCASE_NA_VALUES = sorted({"-nan", *map(str.lower, DEFAULT_NA_VALUES)})
# DuckDB's TRIM removes all of these, and other engines' only the first.
_UNICODE_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# Thousands separators other than "." and ",", and the parentheses of a negative amount.
_NUMERAL_REPLACEMENTS = ((" ", ""), ("\xa0", ""), ("\u202f", ""), ("'", ""), ("(", "-"), (")", ""))
_UNKNOWN_CODE = "-1"
_DIGITS = "<>"  # Stands for a run of digits in _NUMERAL_SHAPES.
_NUMERAL_SHAPES = [
    "".join(parts).replace("0", _DIGITS)
    for parts in product(("", "-"), ("0", "0.0", ".0"), ("", "e0", "e+0", "e-0"))
]
_COMPARISONS: dict[Callable[..., object], str] = {
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
    np.equal: "=",
    np.not_equal: "<>",
}
_OPERATIONS: dict[Callable[..., object], str] = {
    np.add: "({0} + {1})",
    np.subtract: "({0} - {1})",
    np.multiply: "({0} * {1})",
    np.divide: "({0} / {1})",
    np.power: "POWER({0}, {1})",
    np.negative: "(-{0})",
    np.positive: "{0}",
    np.log: "LN({0})",
    np.log1p: "LN(1 + {0})",
    np.exp: "EXP({0})",
    np.sqrt: "SQRT({0})",
    np.abs: "ABS({0})",
    np.tanh: f"(1 - 2 / (1 + {sql.build_exp('(2 * {0})')}))",  # Several engines have no TANH.
    logit: "LN({0} / (1 - {0}))",
    # A comparison with NULL matches neither branch, so a missing input gives a missing result.
    **{
        operation: sql.cast_to_float(
            f"CASE WHEN {{0}} {sign} {{1}} THEN 1 WHEN NOT ({{0}} {sign} {{1}}) THEN 0 END"
        )
        for operation, sign in _COMPARISONS.items()
    },
}


@dataclass
class InputBuilder:
    """Builds the SQL expression of each input or derived column, under a generated alias."""

    schema: Schema
    dialect: SqlDialect
    features: sql.FeatureColumns = field(default_factory=sql.FeatureColumns)
    _alias_by_expression: dict[str, str] = field(default_factory=dict)
    _derived_aliases: dict[str, str] = field(default_factory=dict)

    def build_steps(self) -> list[dict[str, str]]:
        """Return {alias: expression} for each subquery: the inputs, then each derived column."""
        derived_steps = []
        for index, definition in enumerate(self.schema.derived):
            expression = self._translate_expression(definition.tree, definition)
            derived_steps.append({f"derived{index}": expression})
            self._derived_aliases[definition.name] = f"derived{index}"
        for name, levels in self.schema.features.items():
            if levels is None:
                self.features.aliases[name] = self._add_numeric_input(name)
            else:
                codes = self.features.level_codes[name] = _assign_codes(levels)
                self.features.aliases[name] = self._add_categorical_input(name, levels, codes)
        inputs = {alias: expression for expression, alias in self._alias_by_expression.items()}
        return [inputs, *derived_steps]

    def _assign_alias(self, expression: str) -> str:
        alias = f"input{len(self._alias_by_expression)}"
        return self._alias_by_expression.setdefault(expression, alias)

    def _get_na_values(self, name: str) -> NaValues:
        schema = self.schema
        names = {name, *schema.features, *schema.formats, *schema.excluded, schema.target}
        na_values = resolve_na_values(schema.na_values, names)
        return na_values.get(name) or na_values[None]

    def _cast_to_text(self, name: str) -> str:
        return f"TRIM(CAST({sql.quote_column(name)} AS {self.dialect.text_type}))"

    def _cast_through_text(self, name: str) -> str:
        """Return column `name` as a float, in a way that is valid for a BOOLEAN column too."""
        if self.dialect.rounds_text_casts:  # These engines have no BOOLEAN type.
            return sql.cast_to_float(sql.quote_column(name))
        return sql.cast_to_float(self._cast_to_text(name))

    def _add_numeric_input(self, name: str) -> str:
        """Return the alias of column `name` as a float, with NULL for NaN and every NA value."""
        if derived_name := find_name(name, self._derived_aliases):
            return self._derived_aliases[derived_name]
        name = find_name(name, self.schema.formats) or name
        number_format, na_values = self.schema.formats.get(name), self._get_na_values(name)
        text = f"LOWER({self._cast_to_text(name)})"
        na_texts = [*_LOWERCASE_NA_VALUES, *map(str.lower, na_values.texts)]
        # A spreadsheet error, such as #DIV/0!, is missing too.
        branches = [(f"{sql.build_in(text, na_texts)} OR {text} LIKE '#%'", "NULL")]
        value = sql.cast_to_float(sql.quote_column(name))
        if number_format and number_format.max_magnitude == 1:
            branches += [(f"{text} = 'true'", "1"), (f"{text} = 'false'", "0")]
            value = self._cast_through_text(name)
        if number_format and (plain_text := _remove_formatting(text, number_format)) != text:
            # A column of a numeric type is unchanged, and is cast without rounding.
            value = sql.build_case(
                [(f"{plain_text} <> {text}", sql.cast_to_float(plain_text))], value
            )
        for sentinel in [*na_values.numbers, *(number_format.sentinels if number_format else ())]:
            if math.isfinite(sentinel):
                value = f"NULLIF({value}, {sql.format_number(sentinel)})"
        return self._assign_alias(sql.build_case(branches, default=value))

    def _add_categorical_input(
        self, name: str, levels: Sequence[str], codes: Mapping[str, str]
    ) -> str:
        """Return the alias of the code of column `name`, by `codes`, or _UNKNOWN_CODE.

        A cell is matched to `levels` exactly, then in lowercase, and then as a number.
        """
        text = f"COALESCE({self._cast_to_text(name)}, '')"
        na_values = self._get_na_values(name)
        variants = self.schema.variant_spellings.get(name, ())
        trimmed_variants = [cell.strip(_UNICODE_SPACES) for cell in variants]
        exact = resolve_spellings([*codes, *variants, *trimmed_variants], list(codes))
        exact |= dict.fromkeys(na_values.texts, "")
        level_by_key = {
            key: spellings[0]
            for key, spellings in group_spellings(filter(None, levels)).items()
            if len(spellings) == 1
        }
        lowercase = {
            spelling: level_by_key[key]
            for spelling in (*map(str.lower, levels), "true", "false")
            if (key := normalize_spelling(spelling)) in level_by_key
        } | dict.fromkeys(_LOWERCASE_NA_VALUES, "")
        level_by_number = {
            number: level
            for key, level in level_by_key.items()
            if (number := parse_bare_number(key)) is not None and abs(number) < 2**53
        } | dict.fromkeys(filter(math.isfinite, na_values.numbers), "")

        code = self._match_numbers(name, level_by_number, codes)
        for operand, level_by_text in ((f"LOWER({text})", lowercase), (text, exact)):
            branches = [
                (sql.quote_string(spelling), codes[level])
                for spelling, level in level_by_text.items()
            ]
            code = sql.build_case(branches, code, of=self.dialect.exact_text.format(operand))
        return self._assign_alias(code)

    def _match_numbers(
        self, name: str, level_by_number: Mapping[float, str], codes: Mapping[str, str]
    ) -> str:
        """Return the code of column `name` by its numeric value: 2.00 and 2.0E0 both match 2."""
        if not level_by_number:
            return _UNKNOWN_CODE
        branches = [
            (sql.format_number(number), codes[level]) for number, level in level_by_number.items()
        ]
        code = sql.build_case(branches, _UNKNOWN_CODE, of=self._cast_through_text(name))
        is_numeral = _build_numeral_test(f"LOWER({self._cast_to_text(name)})")
        return sql.build_case([(is_numeral, code)], _UNKNOWN_CODE)

    def _translate_expression(self, node: Node, definition: DerivedColumn) -> str:
        if isinstance(node, ColumnName):
            return self._add_numeric_input(node.name)
        if isinstance(node, TextMatch):
            levels = definition.spellings.get(node.name, ())
            matched_level = match_known_level(node.text, levels)
            codes = _assign_codes([*levels, matched_level])
            code = self._add_categorical_input(node.name, levels, codes)
            branches = [(codes[""], "NULL"), (codes[matched_level], "1")]
            return sql.cast_to_float(sql.build_case(branches, default="0", of=code))
        if isinstance(node, OperationNode):
            operands = (
                self._translate_expression(operand, definition) for operand in node.operands
            )
            return _OPERATIONS[node.operation].format(*operands)
        return sql.cast_to_float(sql.format_number(node))


def _assign_codes(levels: Iterable[str]) -> dict[str, str]:
    """Return an integer literal for each of `levels`, and for "", the missing value."""
    return {level: str(code) for code, level in enumerate(dict.fromkeys(["", *levels]))}


def _remove_formatting(text: str, number_format: NumberFormat) -> str:
    """Return the lowercase numeral `text` without the unit and separators of `number_format`."""
    has_decimal_comma = number_format.decimal == ","
    if not (number_format.unit or number_format.has_thousands_separator or has_decimal_comma):
        return text
    for old, new in ((number_format.unit.lower(), ""), *_NUMERAL_REPLACEMENTS):
        text = _build_replace(text, old, new) if old else text
    if not has_decimal_comma:
        return _build_replace(text, ",", "")
    # Without a comma, 1.234 may be the text of a numeric type, so its point is decimal.
    converted = _build_replace(_build_replace(text, ".", ""), ",", ".")
    return sql.build_case([(f"{text} LIKE '%,%'", converted)], text)


def _build_replace(text: str, old: str, new: str) -> str:
    return f"REPLACE({text}, {sql.quote_string(old)}, {sql.quote_string(new)})"


def _build_numeral_test(text: str) -> str:
    """Return the condition that `text` is a numeral. TRY_CAST and regexes are not portable."""
    shape = text
    for digit in "0123456789":
        shape = _build_replace(shape, digit, _DIGITS)
    # Deleting "><" collapses each run of digits, <><><>, to one <>.
    return sql.build_in(_build_replace(shape, _DIGITS[::-1], ""), _NUMERAL_SHAPES)
