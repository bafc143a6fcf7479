"""A scikit-learn compatible estimator. scikit-learn is optional, and imported only on demand."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..model.predictor import Predictor
from ..options.training import Options
from ..table.arrays import create_numeric_column
from ..table.table import Source
from ..training.loading import read_labeled_table
from ..utils.arrays import Floats
from ..utils.errors import DslrError
from . import functions
from .arrays import (
    InputError,
    UnavailableAttributeError,
    convert_sample_weights,
    get_sklearn_exception,
)
from .features import Features
from .folds import collect_diagnostics
from .keywords import (
    FitKeywords,
    ModelKeywords,
    declare_keywords,
    extract_options,
    get_field_defaults,
    validate_keyword_names,
)
from .model import Model
from .raw_weights import compute_raw_weights
from .routing import SampleWeightRouting
from .sklearn_parameters import ClassifierKeywords, translate_parameters
from .target import Target, make_unique_name
lazy from .sparse_model import SparseModel, validate_sparse_options

_DEFAULTS = get_field_defaults(ClassifierKeywords)
_NOT_FITTED_MESSAGE = "this Classifier is not fitted; call fit first"
_MIN_PROBABILITY = 1e-300  # Keeps a log-probability finite.


@dataclass(frozen=True)
class _SampleWeightKeywords(ModelKeywords):
    has_absolute_weights = True


class Classifier(SampleWeightRouting):
    """A logistic regression classifier that can replace scikit-learn's LogisticRegression.

    `X` is a DataFrame, an array or a SciPy sparse matrix, of shape (n, features). A frame's column
    types are inferred as for a file, and at prediction its columns are matched by name. The other
    two have numeric columns, named x0, x1 and so on, which are matched by position. The penalty
    applies to standardized coefficients or, for a sparse `X`, to raw ones.

    Fitting sets `model_` (the trained Model), `classes_` (sorted), `n_iter_`, `n_features_in_`,
    `feature_names_in_` (for string column names), and `coef_` and `intercept_` (for a linear fit).

    The parameters of LogisticRegression are:

        alpha           the strength of the penalty, 1 / C
        l1_ratio        the L1 proportion of that penalty, from 0 to 1
        penalty         "l2", "l1", "elasticnet" or None; "auto" follows l1_ratio
        class_weight    "balanced" or {label: weight}; multiplies each row's loss
        random_state    an integer or a RandomState; sets `seed`
        fit_intercept   must be True
        intercept_scaling   must be 1
        solver, tol, max_iter, dual, warm_start, n_jobs, verbose
                        no effect: a fit runs to the optimum; see `optimizer` and `iterations`

    The others are the options of the function `fit` that determine a model. `target` only names y.
    """

    classes_: NDArray[Any]
    n_features_in_: int
    feature_names_in_: NDArray[Any]  # Set only by a frame with string column names.
    _names: list[str]
    _class_order: NDArray[np.intp]  # The index in the model's classes of each of `classes_`.
    _sparse_model: SparseModel | None = None

    @declare_keywords(ClassifierKeywords)
    def __init__(self, **options: Any) -> None:
        validate_keyword_names(ClassifierKeywords, options)
        vars(self).update(_DEFAULTS | options)  # scikit-learn defers validation to `fit`.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return every option by name. `deep` is ignored, since there are no nested estimators."""
        return {name: getattr(self, name) for name in _DEFAULTS}

    def set_params(self, **options: Any) -> Classifier:
        """Set the keyword `options`, and return self. Their values are validated by `fit`."""
        with _convert_to_input_errors():
            validate_keyword_names(ClassifierKeywords, options)
        vars(self).update(options)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Classifier:
        """Fit the model to the features `X` and the labels `y`, shape (n,), and return self.

        `sample_weight`, shape (n,), multiplies each row's loss, as in scikit-learn. It does not add
        observations; for frequency weights, use the option `count`.
        """
        features = Features.from_input(X)
        target = Target.from_input(y, features.row_count)
        with _convert_to_input_errors(), collect_diagnostics() as diagnostics:
            options, class_weight = translate_parameters(self.get_params())
            if features.block:
                validate_sparse_options(options)
            source, options = _open_training_source(
                features, target, options, sample_weight, bool(class_weight)
            )
            fitted: dict[str, Any]
            if features.block:
                labeled = read_labeled_table(source, options, diagnostics)
                block = features.block
                if len(labeled.table) < features.row_count:  # Rows of weight 0 are dropped.
                    block = block.take(labeled.table.row_indices)
                metadata = target.apply_class_weight(class_weight, labeled.metadata)
                fitted = {"_sparse_model": SparseModel.fit(block, metadata, options)}
            else:
                data = functions.read_source(source, options, diagnostics)
                metadata = target.apply_class_weight(class_weight, data.dataset.metadata)
                data = data._replace(dataset=replace(data.dataset, metadata=metadata))
                call = f"dslr.{self!r}.fit(X, y)"
                report = functions.train_model(data, options, diagnostics, call)
                as_text = isinstance(target.classes[0], str)
                fitted = {"model_": Model(report.run.model, report, as_text)}
        for name in ("model_", "_sparse_model", "feature_names_in_"):
            vars(self).pop(name, None)
        vars(self).update(fitted)
        self._set_classes(target.classes[target.find_class_indices(self._predictor.classes)])
        self.n_features_in_, self._names = features.column_count, features.names
        if features.has_string_names:
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        return self

    @cached_property
    def model_(self) -> Model:
        """The trained Model. After a sparse fit it is like a loaded one, without intervals."""
        if self._sparse_model is None:  # A dense fit assigns this attribute.
            raise UnavailableAttributeError(_NOT_FITTED_MESSAGE)
        return Model(self._sparse_model.to_predictor(), as_text=isinstance(self.classes_[0], str))

    @property
    def n_iter_(self) -> NDArray[np.int_]:
        """The optimizer's iteration count, shape (1,)."""
        return np.array([self._predictor.training.iterations])

    @property
    def coef_(self) -> Floats:
        """The log-odds per raw unit of each column of X, shape (k, features).

        For a row without missing values, `decision_function` is X @ coef_.T + intercept_. A binary
        or an ordinal model has one row. A model that is not linear in X raises AttributeError.
        """
        return self._compute_raw_weights()[:, 1:]

    @property
    def intercept_(self) -> Floats:
        """The score at X = 0, shape (k,), or (1,) for two classes.

        For an ordinal model, shape (k − 1,): the log-odds of exceeding each class, lowest first.
        """
        intercepts, loss = self._compute_raw_weights()[:, 0], self._predictor.loss
        return intercepts - np.array(loss.cutpoints) if loss.is_ordinal else intercepts

    def decision_function(self, X: Any) -> Floats:
        """Return the scores of `X`, shape (n, k); for two classes, the log-odds of `classes_[1]`.

        The binary result has shape (n,). An ordinal model's scores are log-probabilities.
        """
        z = self._compute_scores(X)
        if self._predictor.loss.is_ordinal:  # One shared score cannot rank the classes.
            return _compute_logarithm(self._compute_probabilities(z))
        class_scores = self._sort_by_class(z)
        return class_scores[0] if len(class_scores) == 1 else class_scores.T

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities for `X`, shape (n, k), in the order of `classes_`."""
        return self._compute_probabilities(self._compute_scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the natural logarithm of `predict_proba` for `X`. It is always finite."""
        return _compute_logarithm(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predicted class label of each row of `X`, shape (n,)."""
        z = self._compute_scores(X)
        model_classes = self.classes_[np.argsort(self._class_order)]
        labels: NDArray[Any] = model_classes.take(self._predictor.decide_classes(z))
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on `X` against the labels `y`, weighted by `sample_weight`."""
        is_correct = self.predict(X) == np.ravel(y)
        weights = np.ones(len(is_correct)) if sample_weight is None else np.asarray(sample_weight)
        return float(is_correct @ weights / weights.sum())

    def __repr__(self) -> str:
        parameters = self.get_params().items()
        changed = [
            f"{name}={value!r}"
            for name, value in parameters
            if repr(value) != repr(_DEFAULTS[name])
        ]
        return f"Classifier({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_clone__(self) -> Self:
        clone = type(self)(**copy.deepcopy(self.get_params()))
        if self._weight_requests:
            clone._weight_requests = self._weight_requests
        return clone

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, except a `model_` that the sparse model can rebuild."""
        return {
            name: value
            for name, value in vars(self).items()
            if not (name == "model_" and self._sparse_model)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore `state`. That of an earlier release may lack parameters and the class order."""
        vars(self).update(_DEFAULTS | state)
        if "classes_" in state and "_class_order" not in state:
            self._set_classes(state["classes_"])

    @property
    def _predictor(self) -> Predictor:
        """The source of the classes, the loss and the training record."""
        return self._sparse_model.template if self._sparse_model else self.model_._model

    def _set_classes(self, model_classes: NDArray[Any]) -> None:
        self._class_order = np.argsort(model_classes)
        self.classes_ = model_classes[self._class_order]

    def _sort_by_class(self, values: Floats) -> Floats:
        """Return the model's rows of `values` for `classes_`, or for `classes_[1]` of two."""
        class_order = self._class_order[1:] if len(self.classes_) == 2 else self._class_order
        return self._predictor.loss.expand_to_all_classes(values)[class_order]

    def _compute_probabilities(self, z: Floats) -> Floats:
        return self._predictor.loss.compute_probabilities(z)[self._class_order].T

    def _compute_raw_weights(self) -> Floats:
        theta = (
            self._sparse_model.theta
            if self._sparse_model
            else compute_raw_weights(self._predictor, self._names)
        )
        return theta.copy() if self._predictor.loss.is_ordinal else self._sort_by_class(theta)

    def _compute_scores(self, X: Any) -> Floats:
        """Return the linear scores of `X`, matching its columns by name or else by position."""
        if not self.__sklearn_is_fitted__():
            raise get_sklearn_exception("NotFittedError", InputError)(_NOT_FITTED_MESSAGE)
        features = Features.from_input(X)
        if not (features.has_string_names and hasattr(self, "feature_names_in_")):
            if features.column_count != self.n_features_in_:
                raise InputError(
                    f"X has {features.column_count} features, but Classifier is expecting "
                    f"{self.n_features_in_} features as input."
                )
            if self._sparse_model:
                return features.compute_linear_scores(self._sparse_model.theta)
            features = features.rename_columns(self._names)
        with _convert_to_input_errors(), collect_diagnostics() as diagnostics:
            score_blocks = [
                self.model_._collect_scores(chunk.to_source, {}, diagnostics)
                for chunk in features.iter_dense_chunks()
            ]
        return np.hstack(score_blocks)


def _format_option_help() -> str:
    """Return the option list in the docstring of `functions.fit`, without the output options."""
    output_options = get_field_defaults(FitKeywords).keys() - _DEFAULTS.keys()
    lines = re.findall(r"^ {4}.*", functions.fit.__doc__ or "", re.MULTILINE)
    option_lines = (line for line in lines if line.split()[0] not in output_options)
    return "\n".join(re.sub(r" \(.*\):$", ":", line) for line in option_lines)


Classifier.__doc__ = f"{Classifier.__doc__}\n{_format_option_help()}\n"


def _open_training_source(
    features: Features,
    target: Target,
    options: ModelKeywords,
    sample_weight: Any,
    has_class_weight: bool,
) -> tuple[Source, ModelKeywords]:
    """Return a source of the dense columns, the labels and the weights, and options to read it."""
    overrides = target.build_options(options, features.names)
    extra_columns = {overrides["target"]: target.to_column(options.multiclass == "ordinal")}
    if features.frame is None:
        overrides |= _build_array_options(options, features.names)
    if sample_weight is not None:
        _validate_no_weight_option(options)
    elif has_class_weight and not options.weight:  # Class weights are absolute too.
        sample_weight = np.ones(features.row_count)
    if sample_weight is not None:
        weights = convert_sample_weights(sample_weight, features.row_count)
        overrides["weight"] = make_unique_name("sample_weight", features.names)
        extra_columns[overrides["weight"]] = create_numeric_column(weights)
        options = extract_options(_SampleWeightKeywords, options)
    return features.to_source(options, extra_columns), replace(options, **overrides)


def _compute_logarithm(probabilities: Floats) -> Floats:
    logarithms: Floats = np.log(np.maximum(probabilities, _MIN_PROBABILITY))
    return logarithms


def _build_array_options(options: Options, names: list[str]) -> dict[str, Any]:
    """Return options that disable type inference and cluster detection for an array's columns."""
    reserved_columns = [options.id, options.weight, options.count, options.group, options.date]
    numeric = [
        name for name in names if name not in (*reserved_columns, *options.columns.categorical)
    ]
    return {"numeric": numeric, "independent": not options.group}


def _validate_no_weight_option(options: Options) -> None:
    if options.weight or options.count:
        raise DslrError(
            "sample_weight and the option weight or count both weight the rows; give one"
        )


@contextmanager
def _convert_to_input_errors() -> Iterator[None]:
    try:
        yield
    except DslrError as error:
        raise InputError(*error.args) from None
