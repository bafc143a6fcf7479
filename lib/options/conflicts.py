"""The combinations of training options that are invalid, as tables of rules."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .training import Options

OPTIMIZER_FIELDS = ("optimizer", "learning_rate", "iterations", "batch_size", "epochs")
_STOCHASTIC_OPTIMIZERS = ("minibatch", "sgd")


class Rule(NamedTuple):
    """A predicate that detects invalid options, and its error message."""

    is_violated: Callable[[Options], object]
    message: str  # A format string, which may refer to {options}.


class Exclusion(NamedTuple):
    """The options that conflict with another option. `find_flags` returns those that are set."""

    reason: str
    find_flags: Callable[[Options], list[str]]


def _find_unpenalized_flags(options: Options) -> list[str]:
    return [] if options.is_penalized else ["--firth" if options.firth else "--l2 0"]


FLEXIBLE_EXCLUSIONS = (
    Exclusion(
        "estimates its own penalties, with no tuning",
        lambda o: (
            o.find_explicit_flags("l2", "C", "l1", "firth", "tune")
            + ["the list of --half-life values"] * (len(o.half_life) > 1)
        ),
    ),
    Exclusion("uses its own optimizer", lambda o: o.find_explicit_flags(*OPTIMIZER_FIELDS)),
    Exclusion(
        "estimates an effect for missing values",
        lambda o: [f"--missing {o.missing}"] * (o.missing not in (None, "drop")),
    ),
    Exclusion(
        "has no reference level and no odds ratios",
        lambda o: o.find_explicit_flags("reference", "interact", "effects"),
    ),
)
FIRTH_EXCLUSIONS = (
    Exclusion(
        "has its own penalty and optimizer",
        lambda o: (
            ["--l2"] * any(o.l2) + o.find_explicit_flags("C", "l1", "tune", *OPTIMIZER_FIELDS)
        ),
    ),
    Exclusion(
        "treats each row as one independent observation",
        lambda o: o.find_explicit_flags("weight", "half_life"),
    ),
)
_MONOTONIC_EXCLUSIONS = (
    Exclusion("can be violated by an interaction", lambda o: o.find_explicit_flags("interact")),
    Exclusion(
        "needs a penalized fit that runs to its optimum",
        lambda o: (
            _find_unpenalized_flags(o)
            + ([] if o.runs_to_optimum else o.find_explicit_flags(*OPTIMIZER_FIELDS))
        ),
    ),
)
_SYMMETRY_EXCLUSIONS = (
    Exclusion(
        "treats the sides symmetrically only in a penalized linear fit",
        lambda o: (
            o.find_explicit_flags("derive", "text", "calendar", "interact", "flexible")
            + ["--multiclass ordinal"] * (o.multiclass == "ordinal")
            + _find_unpenalized_flags(o)
        ),
    ),
)
_EXCLUSIONS_BY_FIELD = {
    "flexible": FLEXIBLE_EXCLUSIONS,
    "increasing": _MONOTONIC_EXCLUSIONS,
    "decreasing": _MONOTONIC_EXCLUSIONS,
    "firth": FIRTH_EXCLUSIONS,
    "neutral": _SYMMETRY_EXCLUSIONS,
    "winner_first": _SYMMETRY_EXCLUSIONS,
}

_RULES = (
    Rule(lambda o: o.l2 and o.C, "--l2 and -C set the same penalty; give one"),
    Rule(
        lambda o: o.l1 and o.optimizer not in (None, "batch"),
        "--optimizer {options.optimizer} cannot take --l1; leave --optimizer out",
    ),
    Rule(
        lambda o: o.learning_rate and o.optimizer in ("lbfgs", "newton"),
        "--optimizer {options.optimizer} selects its own step size; leave --learning-rate out",
    ),
    Rule(
        lambda o: o.iterations and o.optimizer in _STOCHASTIC_OPTIMIZERS,
        "--optimizer {options.optimizer} counts --epochs, not --iterations",
    ),
    Rule(
        lambda o: (o.epochs or o.batch_size) and o.optimizer not in _STOCHASTIC_OPTIMIZERS,
        "--epochs and --batch-size need --optimizer minibatch or sgd",
    ),
    Rule(lambda o: o.pairs is not None and not o.flexible, "--pairs is for --flexible; add that"),
    Rule(
        lambda o: o.date_format and not (o.date or o.calendar or o.flexible),
        "--date-format needs --date COLUMN or --calendar COLUMN",
    ),
    Rule(
        lambda o: not o.date and (o.validation or min(o.half_life, default=math.inf) < math.inf),
        "--half-life and --validation need --date COLUMN",
    ),
    Rule(
        lambda o: not o.date and not isinstance(o.holdout, float | None),
        "a --holdout in days needs --date COLUMN; or give a proportion, such as 0.2",
    ),
    Rule(
        lambda o: o.group and o.independent,
        "--group declares clusters, and --independent declares that there are none; give one",
    ),
    Rule(
        lambda o: o.teams and not o.date,
        "--teams needs --date COLUMN, so that ratings use only earlier games",
    ),
    Rule(lambda o: o.scores and not o.teams, "--scores needs --teams A,B"),
    Rule(lambda o: o.teams and o.count, "with --teams each row is one game; leave --count out"),
    Rule(
        lambda o: o.validation and len(o.grid) < 2,
        "--validation is the window that tuning scores on; add --tune",
    ),
    Rule(
        lambda o: o.min_accuracy is not None and not (o.cv or o.holdout),
        "--min-accuracy applies to out-of-sample accuracy; add --cv or --holdout",
    ),
    Rule(
        lambda o: not o.teams and (o.is_symmetric or o.rate_by or o.odds),
        "--winner-first, --neutral, --rate-by and --odds need --teams A,B",
    ),
    Rule(
        lambda o: len(o.odds) not in (0, 2, 3),
        "--odds takes the columns FIRST,SECOND or FIRST,DRAW,SECOND",
    ),
    Rule(
        lambda o: o.winner_first and (o.neutral or o.target),
        "--winner-first determines the winner, with no home side; omit --target and --neutral",
    ),
)


def find_conflict(options: Options) -> str | None:
    """Return the error message of the first rule that `options` violates, if there is one."""
    for rule in _RULES:
        if rule.is_violated(options):
            return rule.message.format(options=options)
    for field_name, exclusions in _EXCLUSIONS_BY_FIELD.items():
        for flag in options.find_explicit_flags(field_name):
            for reason, find_flags in exclusions:
                if conflicts := find_flags(options):
                    return f"{flag} {reason}; leave out {', '.join(conflicts)}"
    return None
