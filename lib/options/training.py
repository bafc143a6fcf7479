"""The training options: immutable data that is validated on construction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import product
from typing import NamedTuple

from .. import hogwarts
from ..utils.errors import DslrError
from ..utils.text import find_name
from . import parsers
from .columns import ColumnOptions
from .conflicts import FIRTH_EXCLUSIONS, FLEXIBLE_EXCLUSIONS, OPTIMIZER_FIELDS, find_conflict
from .descriptor import (
    FlagOption,
    IntegerOption,
    LabelOption,
    NamesOption,
    NumbersOption,
    Option,
    PairsOption,
    StringOption,
)
from .parsers import Window

OPTIMIZERS = ("batch", "minibatch", "sgd", "lbfgs", "newton")
MISSING_STRATEGIES = ("mean", "zero", "drop", "indicator")
MULTICLASS_STRATEGIES = ("softmax", "ordinal", "one-vs-all")
C_GRID = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
HALF_LIFE_GRID = (90, 180, 365, 730, math.inf)
LARGE_ROW_COUNT = 10_000
# The fields that leave the assignment's training algorithm unchanged.
_ASSIGNMENT_COMPATIBLE_FIELDS = {
    "target",
    "id",
    "drop",
    "derive",
    "cv",
    "holdout",
    "seed",
    "min_accuracy",
    "effects",
}
GRADIENT_DESCENT_OPTIMIZERS = ("batch", "minibatch", "sgd")
_OPTIMIZERS_BY_SETTING = {
    "learning_rate": {"batch", "minibatch", "sgd"},
    "iterations": {"batch", "lbfgs", "newton"},
    "epochs": {"minibatch", "sgd"},
    "batch_size": {"minibatch"},
}

NamePairsOption = Option[Sequence[Sequence[str]] | str, tuple[tuple[str, str], ...]]
WindowOption = Option[float | date | timedelta | str, Window | None]


class TaskDefaults(NamedTuple):
    """The defaults that differ between the 42 assignment and any other task."""

    is_assignment: bool
    selects_features: bool
    multiclass: str
    optimizer: str


HOGWARTS_DEFAULTS = TaskDefaults(
    True, selects_features=True, multiclass="one-vs-all", optimizer="batch"
)
GENERAL_DEFAULTS = TaskDefaults(
    False, selects_features=False, multiclass="softmax", optimizer="lbfgs"
)


@dataclass(frozen=True)
class Hyperparameters:
    """One candidate of the tuning grid."""

    l2: float = 1.0
    half_life: float = math.inf

    @property
    def c(self) -> float:
        """The inverse regularization strength 1 / `l2`, as in scikit-learn."""
        return float(f"{1 / self.l2:.15g}") if self.l2 else math.inf


@dataclass(frozen=True)
class Options(ColumnOptions):
    """The training options, named as on the command line. docs/commands.md documents them."""

    # scikit-learn's convention: weights are never rescaled, and also weight the standardization.
    has_absolute_weights = False

    target: Option[str | int, str | None] = Option(parsers.parse_text)
    derive: PairsOption = Option(parsers.create_assignment_parser("NAME=EXPRESSION"), ())
    text: NamesOption = Option(parsers.parse_names, ())
    calendar: NamesOption = Option(parsers.parse_names, ())
    increasing: NamesOption = Option(parsers.parse_names, ())
    decreasing: NamesOption = Option(parsers.parse_names, ())
    interact: NamePairsOption = Option(parsers.parse_name_pairs, ())
    effects: FlagOption = Option(parsers.parse_flag, False)
    missing: StringOption = Option(parsers.create_choice_parser(*MISSING_STRATEGIES))
    id: LabelOption = Option(parsers.parse_text)
    weight: LabelOption = Option(parsers.parse_text)
    count: LabelOption = Option(parsers.parse_text)
    group: LabelOption = Option(parsers.parse_text)
    independent: FlagOption = Option(parsers.parse_flag, False)
    positive: LabelOption = Option(parsers.parse_text)
    reference: PairsOption = Option(parsers.create_assignment_parser("COLUMN=LEVEL"), ())
    multiclass: StringOption = Option(parsers.create_choice_parser(*MULTICLASS_STRATEGIES))
    flexible: FlagOption = Option(parsers.parse_flag, False)
    pairs: IntegerOption = Option(parsers.create_integer_parser(0))
    l2: NumbersOption = Option(parsers.create_list_parser(parsers.parse_non_negative), ())
    C: NumbersOption = Option(parsers.create_list_parser(parsers.parse_inverse_penalty), ())
    l1: Option[float, float] = Option(parsers.parse_non_negative, 0.0)
    firth: FlagOption = Option(parsers.parse_flag, False)
    optimizer: Option[str | Sequence[str], str | None] = Option(
        parsers.create_choice_list_parser(*OPTIMIZERS)
    )
    learning_rate: Option[float, float | None] = Option(parsers.parse_positive)
    iterations: IntegerOption = Option(parsers.create_integer_parser(1))
    batch_size: IntegerOption = Option(parsers.create_integer_parser(1))
    epochs: IntegerOption = Option(parsers.create_integer_parser(1))
    seed: Option[int, int] = Option(parsers.create_integer_parser(0), 0)
    cv: IntegerOption = Option(parsers.create_integer_parser(2))
    holdout: WindowOption = Option(parsers.parse_window)
    date: LabelOption = Option(parsers.parse_text)
    date_format: StringOption = Option(parsers.parse_text)
    teams: NamesOption = Option(parsers.parse_two_names, ())
    scores: NamesOption = Option(parsers.parse_two_names, ())
    winner_first: FlagOption = Option(parsers.parse_flag, False)
    neutral: LabelOption = Option(parsers.parse_text)
    rate_by: LabelOption = Option(parsers.parse_text)
    odds: NamesOption = Option(parsers.parse_names, ())
    half_life: NumbersOption = Option(parsers.create_list_parser(parsers.parse_half_life), ())
    tune: FlagOption = Option(parsers.parse_flag, False)
    validation: WindowOption = Option(parsers.parse_window)
    min_accuracy: Option[float, float | None] = Option(parsers.parse_proportion)
    cost: Option[tuple[float, float] | str, tuple[float, float] | None] = Option(parsers.parse_cost)

    def __post_init__(self) -> None:
        variants = self.split_by_optimizer()  # Each variant is validated by its constructor.
        if len(variants) == 1 and (message := find_conflict(self)):
            raise DslrError(message)

    @property
    def columns(self) -> ColumnOptions:
        """`self` as its base class: mypy infers the parsed types of inherited fields only there."""
        return self

    @property
    def target_name(self) -> str:
        return self.target or hogwarts.TARGET

    @cached_property
    def defaults(self) -> TaskDefaults:
        """The assignment's defaults if the target is the Hogwarts house, else the general ones."""
        is_hogwarts = hogwarts.is_target(self.target_name) and not self.teams
        return HOGWARTS_DEFAULTS if is_hogwarts else GENERAL_DEFAULTS

    @property
    def derives_target(self) -> bool:
        """Whether the target is derived from --scores or --winner-first, with no --target."""
        return bool(self.scores or self.winner_first) and self.target is None

    @property
    def is_symmetric(self) -> bool:
        """Whether some games have no home side, so that the two sides are interchangeable."""
        return bool(self.neutral or self.winner_first)

    @property
    def is_assignment_default(self) -> bool:
        """Whether this is the Hogwarts task, with no option that changes its algorithm."""
        is_gradient_descent = self.optimizer_name in GRADIENT_DESCENT_OPTIMIZERS
        has_only_compatible_fields = self._explicit_fields <= {
            *_ASSIGNMENT_COMPATIBLE_FIELDS,
            *OPTIMIZER_FIELDS,
        }
        return self.defaults.is_assignment and is_gradient_descent and has_only_compatible_fields

    @property
    def selects_features(self) -> bool:
        """Whether automatic feature selection runs."""
        return self.requests_selection or (self.defaults.selects_features and not self.features)

    @property
    def allows_flexible(self) -> bool:
        """Whether --flexible could be added to these options."""
        return not (self.is_symmetric or any(rule.find_flags(self) for rule in FLEXIBLE_EXCLUSIONS))

    @property
    def allows_firth(self) -> bool:
        """Whether --firth could be added to these options, if they are those of a binary fit."""
        return not any(rule.find_flags(self) for rule in FIRTH_EXCLUSIONS)

    @property
    def is_softmax(self) -> bool:
        """Whether more than two classes are fitted by softmax (multinomial) regression."""
        return (self.multiclass or self.defaults.multiclass) == "softmax"

    @property
    def optimizer_name(self) -> str:
        """The optimizer that runs, after applying the defaults and the penalty type."""
        if self.flexible or self.firth:
            return "lbfgs"
        name = self.optimizer or ("batch" if self.learning_rate else self.defaults.optimizer)
        if self.l1:
            return "proximal-gradient" if name == "batch" else "proximal-newton"
        return name

    @cached_property
    def grid(self) -> list[Hyperparameters]:
        """The distinct hyperparameter candidates. Tuning runs if there are several."""
        c_values = self.C or (C_GRID if self.tune else ())
        default_l2 = 0.0 if self.firth or self.l1 else 1.0
        strengths = self.l2 or [1 / c for c in c_values] or [default_l2]
        half_lives = self.half_life or (HALF_LIFE_GRID if self.tune and self.date else [math.inf])
        candidates = (
            Hyperparameters(l2, half_life) for l2, half_life in product(strengths, half_lives)
        )
        return list(dict.fromkeys(candidates))

    @property
    def is_penalized(self) -> bool:
        """Whether every candidate in `grid` has an L1 or L2 penalty."""
        return bool(self.l1) or all(hyperparameters.l2 for hyperparameters in self.grid)

    @property
    def has_explicit_positive(self) -> bool:
        """Whether --positive, or a --reference for the target, sets the positive class."""
        return bool(self.positive or find_name(self.target_name, dict(self.reference)))

    @property
    def has_explicit_penalty(self) -> bool:
        """Whether an option sets a penalty, or selects a method that has its own."""
        return bool(self.l2 or self.C or self.l1 or self.firth or self.flexible)

    @property
    def runs_to_optimum(self) -> bool:
        """Whether the optimizer runs until convergence, not for a fixed number of steps."""
        return self.optimizer not in ("minibatch", "sgd") and not self.learning_rate

    @property
    def requests_gradient_descent(self) -> bool:
        """Whether an option selects a gradient descent variant or a learning rate."""
        return self.optimizer == "batch" or not self.runs_to_optimum

    @property
    def splits_rows(self) -> bool:
        """Whether cross-validation, a holdout or tuning splits the rows."""
        return bool(self.cv or self.holdout) or len(self.grid) > 1

    @property
    def fits_on_expanded_rows(self) -> bool:
        """Whether the saved model's fit needs each counted row repeated. --cv alone does not."""
        return bool(self.holdout) or len(self.grid) > 1 or self.selects_features or self.flexible

    def adapt_for_trial_fits(self, row_count: int) -> Options:
        """Return the options for cross-validation and tuning fits on `row_count` rows.

        These need only the optimum, so on large data L-BFGS replaces the default batch descent.
        """
        is_default = self.optimizer_name == "batch" and not (self.optimizer or self.learning_rate)
        return (
            replace(self, optimizer="lbfgs")
            if is_default and row_count >= LARGE_ROW_COUNT
            else self
        )

    def split_by_optimizer(self) -> list[Options]:
        """Return one Options for each name in `optimizer`, with the settings that it takes."""
        if "," not in (self.optimizer or ""):
            return [self]
        names = str(self.optimizer).split(",")
        variants = []
        for name in names:
            # A setting that no listed optimizer takes is kept, so that it is reported as an error.
            cleared_settings = {
                setting: None
                for setting, optimizers in _OPTIMIZERS_BY_SETTING.items()
                if name not in optimizers and not optimizers.isdisjoint(names)
            }
            variants.append(replace(self, optimizer=name, **cleared_settings))
        return variants

    def find_explicit_flags(self, *names: str) -> list[str]:
        """Return the command-line flags of those fields in `names` that differ from the default."""
        return [parsers.format_flag(name) for name in names if name in self._explicit_fields]

    @cached_property
    def _explicit_fields(self) -> set[str]:
        return {field.name for field in fields(self) if getattr(self, field.name) != field.default}
