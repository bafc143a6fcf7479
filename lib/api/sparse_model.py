"""The model of a Classifier that was fitted to a sparse matrix."""

import json
from dataclasses import dataclass, replace
from typing import Any

from ..encoders.csr_block import CsrBlock
from ..encoders.design import MAX_TERMS, Design
from ..encoders.numeric import NumericEncoder
from ..model import weights_file
from ..model.predictor import Predictor, compute_cost_threshold
from ..model.training_record import TrainingRecord
from ..options.conflicts import OPTIMIZER_FIELDS
from ..options.training import Options
from ..schema.schema import Schema
from ..table.number_format import NumberFormat
from ..training.dataset import SampleMetadata
from ..training.problem import drop_absent_classes
from ..training.sparse import fit_sparse_matrix
from ..utils.arrays import Floats
from ..utils.errors import DslrError
from .arrays import UnavailableAttributeError
from .features import name_array_columns
from .keywords import ModelKeywords, get_field_defaults

_SUPPORTED_OPTIONS = {
    *("target", "positive", "multiclass", "reference", "order", "cost", "independent"),
    *("l2", "C", "l1", "seed", *OPTIMIZER_FIELDS),
}


def validate_sparse_options(options: Options) -> None:
    """Raise DslrError if one of `options` needs named columns, or more than one fit."""
    for name, default in get_field_defaults(ModelKeywords).items():
        if name not in _SUPPORTED_OPTIONS and getattr(options, name) != default:
            raise DslrError(f"{name} does not apply to a sparse X; omit it, or pass X.toarray()")
    if len(options.grid) > 1 or len(options.split_by_optimizer()) > 1:
        raise DslrError(
            "a sparse X takes one penalty and one optimizer; compare several with GridSearchCV"
        )


@dataclass
class SparseModel:
    """The weights `theta` in raw units, shape (k, 1 + d), with the intercepts first.

    A matrix can have millions of columns, too many for an encoder each. So `template` is the
    Predictor of only the first column, which holds the classes, the loss and the training record.
    """

    template: Predictor
    theta: Floats

    @classmethod
    def fit(cls, block: CsrBlock, metadata: SampleMetadata, options: Options) -> SparseModel:
        """Return the model of the labels in `metadata`, fitted to `block` under `options`."""
        metadata = drop_absent_classes(metadata, options.target_name)
        schema = Schema(options.target_name, metadata.labels.levels, features={}, formats={})
        fit = fit_sparse_matrix(block, metadata, schema, options)
        record = TrainingRecord(
            row_count=len(metadata),
            optimizer=options.optimizer_name,
            l2=options.grid[0].l2,
            l1=options.l1,
            iterations=fit.solver_result.iterations,
            converged=fit.solver_result.converged,
            cost=options.cost,
            reference_class=fit.reference_class,
        )
        theta, threshold = fit.solver_result.theta, compute_cost_threshold(options.cost)
        predictor = Predictor(schema, Design([]), fit.loss, theta[:, :1], threshold, record)
        return cls(_replace_columns(predictor, theta[:, :2]), theta)

    def to_predictor(self) -> Predictor:
        """Return the equivalent Predictor, with a numeric feature for each column."""
        if (column_count := self.theta.shape[1] - 1) > MAX_TERMS:
            raise UnavailableAttributeError(
                f"X has {column_count:,} columns, and for model_ the limit is {MAX_TERMS:,}; use "
                "coef_ and intercept_, or pickle the Classifier"
            )
        return _replace_columns(self.template, self.theta)

    def __getstate__(self) -> dict[str, Any]:
        """Return plain data, so that later releases can load the pickle."""
        return {"weights": weights_file.serialize_model(self.template), "theta": self.theta}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.template = weights_file.deserialize_model(json.loads(state["weights"]), "the pickle")
        self.theta = state["theta"]


def _replace_columns(predictor: Predictor, theta: Floats) -> Predictor:
    """Return `predictor` with the weights `theta`, of unscaled features named x0, x1 and so on."""
    names = name_array_columns(theta.shape[1] - 1)
    schema = replace(
        predictor.schema,
        features=dict.fromkeys(names),
        formats=dict.fromkeys(names, NumberFormat()),
    )
    design = Design([NumericEncoder(name, fill_value=0.0, center=0.0, scale=1.0) for name in names])
    return replace(predictor, schema=schema, design=design, theta=theta)
