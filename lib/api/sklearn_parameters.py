"""The parameters of scikit-learn's LogisticRegression, translated to training options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..options import parsers
from ..options.descriptor import FlagOption, IntegerOption, Option, StringOption
from ..utils.errors import DslrError
from .keywords import ModelKeywords, get_field_defaults, parse_keywords

_SOLVERS = (
    *("auto", "lbfgs", "liblinear", "newton-cd", "newton-cd-gram"),
    *("newton-cg", "newton-cholesky", "sag", "saga"),
)
_L1_RATIO_BY_PENALTY = {"l2": 0.0, "l1": 1.0}

ClassWeight = Mapping[Any, float] | str | None


def _parse_class_weight(value: Any) -> ClassWeight:
    if isinstance(value, Mapping):
        return {label: parsers.parse_positive(weight) for label, weight in value.items()}
    if not (isinstance(value, str) and value == "balanced"):
        raise DslrError(f'class_weight must be "balanced" or {{label: weight}}, not {value!r}')
    return value


def _parse_random_state(value: Any) -> int:
    is_generator = isinstance(value, np.random.RandomState)
    return parsers.create_integer_parser(0)(value.randint(2**31 - 1) if is_generator else value)


@dataclass(frozen=True)
class SklearnKeywords:
    """The parameters of LogisticRegression, except `C`, which is a training option."""

    alpha: Option[float, float | None] = Option(parsers.parse_non_negative)
    l1_ratio: Option[float, float] = Option(parsers.parse_non_negative, 0.0)
    penalty: StringOption = Option(
        parsers.create_choice_parser("auto", "l2", "l1", "elasticnet", "none"), "auto"
    )
    class_weight: Option[Mapping[Any, float] | str, ClassWeight] = Option(_parse_class_weight)
    random_state: Option[int | np.random.RandomState, int | None] = Option(_parse_random_state)
    fit_intercept: FlagOption = Option(parsers.parse_flag, True)
    intercept_scaling: Option[float, float] = Option(parsers.parse_positive, 1.0)
    # These select how scikit-learn approaches the optimum. They are validated, and have no effect.
    solver: StringOption = Option(parsers.create_choice_parser(*_SOLVERS))
    tol: Option[float, float | None] = Option(parsers.parse_non_negative)
    max_iter: IntegerOption = Option(parsers.create_integer_parser(0))
    dual: FlagOption = Option(parsers.parse_flag, False)
    warm_start: FlagOption = Option(parsers.parse_flag, False)
    n_jobs: Option[int, object] = Option(lambda value: value)
    verbose: Option[int, object] = Option(lambda value: value, 0)


@dataclass(frozen=True)
class ClassifierKeywords(SklearnKeywords, ModelKeywords):
    """Every parameter of Classifier."""


def translate_parameters(parameters: Mapping[str, Any]) -> tuple[ModelKeywords, ClassWeight]:
    """Validate the `parameters` of a Classifier; return its training options and class weights."""
    # LogisticRegression.get_params() has "deprecated" for a deprecated parameter that is not set.
    values = {
        name: value
        for name, value in parameters.items()
        if not (
            name in ("C", "penalty", "dual", "intercept_scaling") and str(value) == "deprecated"
        )
    }
    if values.get("penalty", "auto") is None:
        values["penalty"] = "none"
    keywords = SklearnKeywords(
        **{name: values.pop(name) for name in get_field_defaults(SklearnKeywords) if name in values}
    )
    if not keywords.fit_intercept or keywords.intercept_scaling != 1:
        name = "intercept_scaling" if keywords.fit_intercept else "fit_intercept=False"
        raise DslrError(
            f"{name} is not supported: every model has an unpenalized intercept; omit it"
        )
    options = parse_keywords(ModelKeywords, values)
    if keywords.class_weight and options.firth:
        raise DslrError("firth treats each row as one unweighted observation; omit class_weight")
    overrides = _translate_penalty(keywords, options)
    if keywords.random_state is not None:
        if options.seed:
            raise DslrError("random_state and seed set the same seed; give one")
        overrides["seed"] = keywords.random_state
    if overrides:
        options = parse_keywords(ModelKeywords, values | overrides)
    return options, keywords.class_weight


def _translate_penalty(keywords: SklearnKeywords, options: ModelKeywords) -> dict[str, Any]:
    """Return the options `l2`, `l1` and `C` that `alpha`, `l1_ratio` and `penalty` change."""
    if keywords.l1_ratio > 1:
        raise DslrError(f"l1_ratio must be from 0 to 1, not {keywords.l1_ratio:g}")
    l1_ratio = _L1_RATIO_BY_PENALTY.get(str(keywords.penalty), keywords.l1_ratio)
    # As in scikit-learn, C overrides an alpha of 1, which is the default there.
    alpha = None if options.C and keywords.alpha == 1 else keywords.alpha
    if alpha is not None and options.C:
        raise DslrError("alpha and C set the same penalty; give one")
    if keywords.penalty == "none":
        alpha = 0.0
    if alpha is None and not l1_ratio:
        return {}
    if options.l2 or options.l1:
        raise DslrError(
            "l2 and l1 set the same penalties as alpha, l1_ratio and penalty; omit them"
        )
    if len({candidate.l2 for candidate in options.grid}) > 1:
        raise DslrError(
            "alpha, l1_ratio and penalty need a single strength; omit tune or the list of C "
            "values, and search with GridSearchCV"
        )
    strength = options.grid[0].l2 if alpha is None else alpha
    return {"C": None, "l2": strength * (1 - l1_ratio), "l1": strength * l1_ratio}
