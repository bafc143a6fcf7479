"""SQL dialects: how engines differ in semantics, and the translation of syntax by sqlglot."""

import re
from typing import NamedTuple

from ..utils.extras import require_package

# A subquery with OFFSET is evaluated once per row. Otherwise these engines inline each of its
# expressions at every use, and a softmax query grows with the cube of the class count.
_OFFSET_BARRIER = "\nLIMIT 9223372036854775807 OFFSET 0"


class SqlDialect(NamedTuple):
    """What sqlglot cannot infer about an engine. Fragments are in sqlglot's input syntax."""

    name: str
    text_type: str = "TEXT"
    exact_text: str = "{}"  # Makes a comparison sensitive to case and accents.
    row_order: str = ""  # The ORDER BY of ROW_NUMBER, where one is mandatory.
    subquery_suffix: str = ""
    rounds_text_casts: bool = False  # Whether a float loses digits when it is cast to text.
    invalid_name_characters: str | None = None  # A regex; they are replaced in output names.

    def rename_output(self, name: str) -> str:
        """Return the output column `name`, with `_` for any characters that the engine rejects."""
        if self.invalid_name_characters is None:
            return name
        return re.sub(self.invalid_name_characters, "_", name.removesuffix(")"))


STANDARD_SQL = SqlDialect("", text_type="VARCHAR(4000)")
SQL_DIALECTS = {
    dialect.name: dialect
    for dialect in (
        SqlDialect("sqlite", subquery_suffix=_OFFSET_BARRIER, rounds_text_casts=True),
        SqlDialect("duckdb"),
        SqlDialect("postgres", subquery_suffix=_OFFSET_BARRIER),
        SqlDialect("mysql", exact_text="CAST({} AS BINARY)", subquery_suffix=_OFFSET_BARRIER),
        SqlDialect("spark", row_order="ORDER BY 0 + 0"),
        SqlDialect("bigquery", invalid_name_characters=r"[^\w &%=+:'<>#|-]"),
        SqlDialect("snowflake", row_order="ORDER BY 0 + 0"),
        SqlDialect(
            "tsql",
            text_type="NVARCHAR(4000)",
            exact_text="({} COLLATE Latin1_General_BIN2)",
            row_order="ORDER BY (SELECT NULL)",
            rounds_text_casts=True,
        ),
    )
}


def transpile_query(query: str, dialect: SqlDialect) -> str:
    """Return the standard SQL `query` in the syntax of `dialect`."""
    if dialect == STANDARD_SQL:
        return query
    require_package("sqlglot", "--dialect")
    import sqlglot
    from sqlglot import exp

    tree = sqlglot.parse_one(query)
    for ordering in tree.find_all(exp.Ordered):
        # The engine's default, or sqlglot would emulate the NULL ordering of its input syntax.
        ordering.set("nulls_first", dialect.name != "snowflake")
    if dialect.name == "tsql":  # Without the prefix N, a literal is reduced to the code page.
        for literal in [node for node in tree.find_all(exp.Literal) if node.is_string]:
            literal.replace(exp.National(this=literal.this))
    text = tree.sql(dialect.name, copy=False)
    # Spark substitutes ${variable} even inside a string literal.
    return text.replace("${", r"$\{") if dialect.name == "spark" else text
