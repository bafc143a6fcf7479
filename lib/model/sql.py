"""Export of a model as one SQL SELECT statement, so that a database can score its rows.

Each subquery selects from the previous one: inputs, any derived columns, scores, predictions.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise

from ..schema.schema import Schema
from ..solvers.losses import Softmax
from ..table.csv.header import DEFAULT_ID
from ..utils import sql
from ..utils.errors import DslrError
from ..utils.text import format_column_list, quote_text
from .predictions_file import rename_kept_column
from .predictor import Predictor
from .sql_dialects import SQL_DIALECTS, STANDARD_SQL, SqlDialect, transpile_query
from .sql_inputs import InputBuilder


def to_sql(
    model: Predictor,
    table: str,
    *,
    id_column: str | None = None,
    keep: Sequence[str] = (),
    threshold: float | None = None,
    dialect: str | None = None,
) -> str:
    """Return a SELECT that scores each row of `table` with `model`.

    `table` may be schema-qualified, as in sales.customers. The result has `id_column`, the class
    predicted at `threshold`, the probabilities, and the columns in `keep`. `dialect` is a key of
    SQL_DIALECTS, or None for standard SQL.
    """
    schema = model.schema
    model.validate_threshold(threshold)
    _validate_features(schema)
    if not all(table.split(".")):
        raise DslrError("--sql needs the name of a table, such as customers or sales.customers")
    sql_dialect = SQL_DIALECTS[dialect] if dialect else STANDARD_SQL
    inputs = InputBuilder(schema, sql_dialect)
    input_columns, *derived_steps = inputs.build_steps()
    scores = _build_scores(model, inputs.features)
    predictions = _build_predictions(model, list(scores), threshold or model.threshold)

    id_column = id_column or schema.id_column
    row_number = f"ROW_NUMBER() OVER ({sql_dialect.row_order}) - 1"
    id_expression = sql.quote_column(id_column) if id_column else row_number
    expressions = [id_expression, *map(sql.quote_column, keep)]
    copied_columns = {f"kept{index}": expression for index, expression in enumerate(expressions)}
    id_alias, *kept_aliases = copied_columns
    outputs = {rename_kept_column(id_column or DEFAULT_ID, predictions): id_alias} | predictions
    for name, alias in zip(keep, kept_aliases, strict=True):
        outputs[rename_kept_column(name, outputs)] = alias

    select_lists = [
        _format_aliases(input_columns | copied_columns),
        *(["*", *_format_aliases(step)] for step in derived_steps),
        [*copied_columns, *_format_aliases(scores)],
    ]
    subquery = _nest_subqueries(select_lists, table, sql_dialect)
    columns = _format_aliases(_quote_output_names(outputs, sql_dialect))
    return transpile_query(_build_select(columns, subquery), sql_dialect)


def _nest_subqueries(select_lists: Sequence[list[str]], table: str, dialect: SqlDialect) -> str:
    """Return a subquery in which each of `select_lists` reads the one before, the first `table`."""
    table_name = ".".join(map(sql.quote_identifier, table.split(".")))
    source = f"{table_name} AS {sql.SOURCE_ALIAS}"
    for index, columns in enumerate(select_lists):
        holds_inputs_or_scores = index in (0, len(select_lists) - 1)
        if dialect == STANDARD_SQL and holds_inputs_or_scores:
            # A window stops an engine from inlining each expression at every use.
            columns = [*columns, f"COUNT(*) OVER () AS unused{index}"]
        source = f"({_build_select(columns, source)}{dialect.subquery_suffix}\n) AS step{index}"
    return source


def _validate_features(schema: Schema) -> None:
    """Raise if `schema` has features that SQL cannot compute."""
    if schema.history:
        raise DslrError(
            "a --teams model cannot be written as SQL, since its ratings change with each game's "
            "date; predict from a file"
        )
    if schema.date_features:
        raise DslrError(
            f"portable SQL cannot split {quote_text(schema.date_features[0].column)} into its "
            "year, month and weekday; --drop it in training, or predict from a file"
        )
    if schema.multi_selects:
        column = schema.multi_selects[0].column
        raise DslrError(
            f"standard SQL cannot split {quote_text(column)} into items; train with "
            f"--categorical {format_column_list([column])}, or predict from a file"
        )


def _quote_output_names(outputs: Mapping[str, str], dialect: SqlDialect) -> dict[str, str]:
    """Return `outputs` with each name made valid in `dialect`, distinct and quoted."""
    quoted_outputs: dict[str, str] = {}
    for name, expression in outputs.items():
        valid_name = dialect.rename_output(name)
        while sql.quote_identifier(valid_name) in quoted_outputs:
            valid_name += "_"
        quoted_outputs[sql.quote_identifier(valid_name)] = expression
    return quoted_outputs


def _build_scores(model: Predictor, features: sql.FeatureColumns) -> dict[str, str]:
    scores = {}
    for index, row in enumerate(model.theta.tolist()):
        weights = list(map(sql.format_number, row))
        terms = [encoder.to_sql(features, weights[span]) for encoder, span in model.design]
        score = sql.build_sum([weights[0], *terms], operator="\n    + ")
        scores[f"z{index}"] = sql.cast_to_float(score)  # PostgreSQL reads literals as decimals.
    return scores


def _build_predictions(model: Predictor, z: Sequence[str], threshold: float) -> dict[str, str]:
    """Return the expressions of the predicted class and probabilities, given the scores `z`."""
    labels, positive = list(map(sql.quote_string, model.classes)), model.loss.positive
    if positive is not None:
        logit_threshold = sql.format_number(math.log(threshold / (1 - threshold)))
        predicted = sql.build_case(
            [(f"{z[0]} >= {logit_threshold}", labels[positive])], labels[1 - positive]
        )
        p = [_build_sigmoid(z[0] if index == positive else f"(-{z[0]})") for index in (0, 1)]
    elif model.loss.is_ordinal:
        cumulative = [
            _build_sigmoid(f"({sql.format_number(cutpoint)} - {z[0]})")
            for cutpoint in model.loss.cutpoints
        ]
        p = [f"({upper} - {lower})" for lower, upper in pairwise(["0", *cumulative, "1"])]
        predicted = _build_argmax(p, labels)
    else:
        predicted = _build_argmax(z, labels)
        if isinstance(model.loss, Softmax):  # p_k = 1 / Σ_j e^(z_j − z_k)
            p = [
                f"1 / {sql.build_sum([sql.build_exp(f'({z_j} - {z_k})') for z_j in z])}"
                for z_k in z
            ]
        else:
            sigmoids = list(map(_build_sigmoid, z))
            p = [f"{sigmoid} / {sql.build_sum(sigmoids)}" for sigmoid in sigmoids]
    names = (f"P({label})" for label in model.classes)
    return {model.schema.target: predicted, **dict(zip(names, p, strict=True))}


def _build_argmax(z: Sequence[str], labels: Sequence[str]) -> str:
    """Return the expression that selects the label of the largest of `z`, the first if tied."""
    conditions: list[list[str]] = [[] for _ in z]
    for index, later_index in combinations(range(len(z)), 2):
        conditions[index].append(f"{z[index]} >= {z[later_index]}")
    branches = zip(map(" AND ".join, conditions[:-1]), labels, strict=False)
    return sql.build_case(branches, default=labels[-1])


def _build_sigmoid(z: str) -> str:
    return f"(1 / (1 + {sql.build_exp(f'(-{z})')}))"


def _format_aliases(columns: Mapping[str, str]) -> list[str]:
    return [f"{expression} AS {alias}" for alias, expression in columns.items()]


def _build_select(columns: Sequence[str], source: str) -> str:
    select_list = ",\n  ".join(columns)
    return f"SELECT\n  {select_list}\nFROM {source}"
