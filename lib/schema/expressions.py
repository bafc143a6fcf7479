"""Parser and evaluator of --derive expressions.

An expression is validated as a syntax tree and interpreted in floating point. No code is executed.
"""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ..utils.arrays import Floats
from ..utils.errors import DslrError
from ..utils.text import quote_text

_MAX_CHARACTERS = 1000
_MAX_NODES = 200


def logit(p: Floats) -> Floats:
    """Return the log-odds of the probabilities `p`."""
    return np.log(p) - np.log1p(-p)


Operation = Callable[..., Any]
_FUNCTIONS: dict[str, Operation] = {
    "log": np.log,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "tanh": np.tanh,
    "logit": logit,
}
_OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
# A quoted string, a name in backticks, or a bare name, which may be a keyword such as `class`.
_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`|(?<![\w.])([^\W\d]\w*)(?!\w|\s*\()""")


@dataclass(frozen=True)
class ColumnName:
    """An operand that reads column `name` as numbers."""

    name: str


@dataclass(frozen=True)
class TextMatch:
    """An operand that is 1 where column `name` equals `text`, and 0 elsewhere."""

    name: str
    text: str


@dataclass(frozen=True)
class OperationNode:
    """The application of `operation` to `operands`."""

    operation: Operation
    operands: tuple[Node, ...]


Operand = ColumnName | TextMatch
Node = float | Operand | OperationNode
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)


class UndefinedError(Exception):
    """An operation on `operands` has a non-finite result at index `row`."""

    def __init__(self, row: int, operands: list[float]) -> None:
        self.row, self.operands = row, operands


@lru_cache
def parse_expression(expression: str) -> Node:
    """Return the syntax tree of `expression`. Raise DslrError if it is invalid or unsupported."""
    return _Parser(expression).parse()


def list_operands(node: Node) -> list[ColumnName | TextMatch]:
    """Return the column operands under `node`, from left to right and with repeats."""
    if isinstance(node, OperationNode):
        return [leaf for operand in node.operands for leaf in list_operands(operand)]
    return [] if isinstance(node, float) else [node]


def list_numeric_operands(node: Node) -> list[ColumnName]:
    """Return the columns under `node` whose magnitude matters: not those in an equality test."""
    if isinstance(node, ColumnName):
        return [node]
    if not isinstance(node, OperationNode):
        return []
    operands = node.operands
    if node.operation in (np.equal, np.not_equal):
        operands = tuple(operand for operand in operands if isinstance(operand, OperationNode))
    return [column for operand in operands for column in list_numeric_operands(operand)]


def has_numeric_comparison(node: Node) -> bool:
    """Return whether the expression `node` compares numbers, and so is discontinuous in them."""
    if not isinstance(node, OperationNode) or any(
        isinstance(operand, TextMatch) for operand in node.operands
    ):
        return False
    return node.operation in _COMPARISONS or any(map(has_numeric_comparison, node.operands))


def evaluate_expression(
    node: Node, row_count: int, read_operand: Callable[[Operand], Floats], *, strict: bool = True
) -> Floats:
    """Evaluate `node` for `row_count` rows, with the column values that `read_operand` returns.

    The result is NaN where an operand is missing. Any other non-finite result raises UndefinedError
    if `strict`, and is otherwise NaN.
    """
    if isinstance(node, float):
        return np.full(row_count, node)
    if not isinstance(node, OperationNode):
        return read_operand(node)
    operands = [
        evaluate_expression(operand, row_count, read_operand, strict=strict)
        for operand in node.operands
    ]
    with np.errstate(all="ignore"):
        result: Floats = node.operation(*operands).astype(np.float64)
    is_missing = np.isnan(operands[0]) | np.isnan(operands[-1])
    is_undefined = ~(np.isfinite(result) | is_missing)
    if strict and is_undefined.any():
        row_index = int(is_undefined.argmax())
        raise UndefinedError(row_index, [float(operand[row_index]) for operand in operands])
    result[is_missing | is_undefined] = np.nan
    return result


@dataclass
class _Parser:
    expression: str
    tokens: dict[str, ColumnName | str] = field(default_factory=dict)

    def parse(self) -> Node:
        """Validate the length and the syntax of `expression`, and return its tree."""
        if len(self.expression) > _MAX_CHARACTERS:
            raise self._create_error(
                f"it is over {_MAX_CHARACTERS} characters long; split it in two"
            )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(
                    _TOKEN.sub(self._substitute_token, self.expression).strip(), mode="eval"
                )
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._create_error(
                "check its brackets, and put `backticks` around a name with spaces or symbols"
            ) from error
        if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > _MAX_NODES:
            raise self._create_error(f"it has over {_MAX_NODES} nodes; split it in two")
        if "#" in _TOKEN.sub("", self.expression):  # Python would drop the rest as a comment.
            raise self._create_error("put `backticks` around a name with a # in it")
        return self._convert_node(tree.body)

    def _substitute_token(self, token: re.Match[str]) -> str:
        """Store `token`, and return a placeholder that is a valid Python identifier."""
        key = f"_{len(self.tokens)}"
        quoted_string, backticked_name, bare_name = token.groups()
        self.tokens[key] = (
            quoted_string[1:-1] if quoted_string else ColumnName(backticked_name or bare_name)
        )
        return f" {key} "

    def _get_token(self, tree: ast.expr) -> ColumnName | str | None:
        return self.tokens.get(tree.id) if isinstance(tree, ast.Name) else None

    def _convert_node(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value=int() | float() as number) if number < 1e308:
                return float(number)
            case ast.Name() if isinstance(column := self._get_token(tree), ColumnName):
                return column
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return self._build_operation(_OPERATORS[type(op)], operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return self._build_operation(_OPERATORS[type(op)], left, right)
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
                return self._build_comparison(left, op, right)
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return self._build_operation(_FUNCTIONS[name], argument)
        raise self._create_error(
            'use only numbers, columns, + - * / **, one comparison at a time, column == "text", '
            f"and {', '.join(_FUNCTIONS)}"
        )

    def _build_operation(self, operation: Operation, *operands: ast.expr) -> Node:
        return OperationNode(operation, tuple(map(self._convert_node, operands)))

    def _build_comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Node:
        is_equality = isinstance(op, ast.Eq | ast.NotEq)
        match self._get_token(left), self._get_token(right):
            case (ColumnName(name), str(text)) | (str(text), ColumnName(name)) if is_equality:
                return OperationNode(_OPERATORS[type(op)], (TextMatch(name, text), 1.0))
        return self._build_operation(_OPERATORS[type(op)], left, right)

    def _create_error(self, advice: str) -> DslrError:
        return DslrError(f"cannot parse the expression {quote_text(self.expression)}: {advice}")
