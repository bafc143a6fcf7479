"""A linear fit to a sparse matrix, whose coefficients are penalized in raw units.

Standardization would give a rare column, such as one word, the variance of a common one. The solver
still sees rescaled columns, for conditioning; the penalty is rescaled to match.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..encoders.csr_block import CsrBlock
from ..encoders.matrix import DesignMatrix
from ..options.training import Options
from ..schema.schema import Schema
from ..solvers.fit import OptimizerConfig, SolverResult, create_convergence_error
from ..solvers.losses import Loss
from ..solvers.objective import Objective, Penalty
from ..solvers.solve import minimize_objective, solve_objective
from ..solvers.unpenalized import fix_collinear_columns, verify_optimum
from ..utils.arrays import Floats, Ints
from ..utils.errors import SeparationError
from .dataset import SampleMetadata
from .ordinal import estimate_cutpoints
from .problem import create_loss, create_optimizer_config, resolve_references, validate_hessian_size

_MAX_CENTERED_COLUMNS = 200


@dataclass(frozen=True)
class SparseFit:
    """The `loss` and the `solver_result` of a fit. Its theta is in raw units, shape (k, 1 + d)."""

    loss: Loss
    solver_result: SolverResult
    reference_class: str | None


@dataclass(frozen=True)
class _ScaledMatrix:
    """Column 1 + j of `x` is (the raw column `columns[j]` − `centers[j]`) / `scales[j]`."""

    x: DesignMatrix
    columns: Ints
    centers: Floats
    scales: Floats

    def convert_to_raw_units(self, theta: Floats, column_count: int) -> Floats:
        """Return the weights `theta` of `x` as those of an intercept and all raw columns."""
        slopes = theta[:, 1:] / self.scales
        raw_theta = np.zeros((len(theta), 1 + column_count))
        raw_theta[:, 0] = theta[:, 0] - slopes @ self.centers
        raw_theta[:, 1 + self.columns] = slopes
        return raw_theta


def fit_sparse_matrix(
    block: CsrBlock, metadata: SampleMetadata, schema: Schema, options: Options
) -> SparseFit:
    """Fit the labels of `metadata` to the rows of `block`. `schema` has the target and classes."""
    reference_class = resolve_references(schema, options).get(schema.target)
    loss = create_loss(schema.classes, metadata, options, reference_class)
    matrix = _build_scaled_matrix(block, min_scale=1.0 if options.is_penalized else 0.0)
    if options.optimizer_name == "newton" or not options.is_penalized:
        validate_hessian_size(matrix.x.width * loss.rows_per_model)
    inverse_scales = np.append(0, 1 / matrix.scales)  # The intercept has no penalty.
    penalty = Penalty(
        l2=options.grid[0].l2 * inverse_scales * inverse_scales,
        l1=options.l1 * inverse_scales,
        fixed=np.zeros(matrix.x.width, dtype=bool),
    )
    y = loss.encode_targets(metadata.labels.codes)
    objective = Objective(matrix.x, y, loss, penalty, metadata.sample_weights)
    if loss.is_ordinal:
        loss = estimate_cutpoints(objective, options.is_penalized, metadata.origin.name)
        objective = replace(objective, loss=loss)
    optimizer = create_optimizer_config(options)
    if options.is_penalized or not optimizer.is_automatic:
        result = solve_objective(objective, optimizer)
    else:
        result = _solve_unpenalized(objective, optimizer)
    raw_theta = matrix.convert_to_raw_units(result.theta, block.span.stop)
    raw_theta[:, :1] = loss.project_weights(raw_theta[:, :1])  # Softmax intercepts sum to 0.
    return SparseFit(loss, replace(result, theta=raw_theta), reference_class)


def _build_scaled_matrix(block: CsrBlock, min_scale: float) -> _ScaledMatrix:
    """Divide each nonzero column of `block` by its largest magnitude, or `min_scale` if larger.

    A column that is stored in most rows, such as a year, is nearly collinear with the intercept. It
    is centered and stored densely, which takes less memory than its entries.
    """
    row_count, column_count = len(block.row_starts) - 1, block.span.stop
    magnitudes = np.zeros(column_count)
    np.maximum.at(magnitudes, block.codes, np.abs(block.values))
    is_nonzero = magnitudes > 0
    is_frequent = is_nonzero & (2 * np.bincount(block.codes, minlength=column_count) > row_count)
    dense_columns = np.flatnonzero(is_frequent)
    dense_columns = dense_columns[np.argsort(-magnitudes[dense_columns])[:_MAX_CENTERED_COLUMNS]]
    sparse_columns = np.setdiff1d(np.flatnonzero(is_nonzero), dense_columns, assume_unique=True)

    dense = np.zeros((1 + len(dense_columns), row_count))
    dense[0] = 1
    dense_block = _select_columns(block, dense_columns, start=1)
    dense_block.write_into(dense.T)
    centers = dense[1:].sum(axis=1) / row_count
    dense[1:] -= centers[:, None]
    # Centering leaves only rounding error in a constant column, which scaling must not amplify.
    is_constant = dense[1:].min(axis=1) == dense[1:].max(axis=1)
    dense[1:][is_constant] = 0
    magnitudes[dense_columns] = np.where(is_constant, 1, np.abs(dense[1:]).max(axis=1))
    scales = np.maximum(magnitudes, min_scale)
    dense[1:] /= scales[dense_columns, None]

    sparse = _select_columns(block, sparse_columns, start=len(dense))
    sparse = replace(sparse, values=sparse.values / scales[sparse_columns].take(sparse.codes))
    no_entries = np.empty((0, row_count), dtype=np.intp)
    x = DesignMatrix(dense.T, no_entries, None, [], [sparse] if len(sparse_columns) else [])
    columns = np.append(dense_columns, sparse_columns)
    return _ScaledMatrix(
        x, columns, np.append(centers, np.zeros(len(sparse_columns))), scales[columns]
    )


def _select_columns(block: CsrBlock, columns: Ints, start: int) -> CsrBlock:
    """Return the block of `columns`, in that order, with a span that begins at `start`."""
    new_codes = np.full(block.span.stop, -1)
    new_codes[columns] = np.arange(len(columns))
    entry_indices = np.flatnonzero((new_codes >= 0).take(block.codes))
    return CsrBlock(
        np.searchsorted(entry_indices, block.row_starts),
        new_codes.take(block.codes.take(entry_indices)),
        block.values.take(entry_indices),
        slice(start, start + len(columns)),
    )


def _solve_unpenalized(objective: Objective, optimizer: OptimizerConfig) -> SolverResult:
    objective, _ = fix_collinear_columns(objective)
    result = minimize_objective(objective, optimizer)
    verification = verify_optimum(objective, result.theta)
    if verification.is_unbounded is not None:
        raise SeparationError(
            "X: the classes are separable (complete or quasi-complete separation), so no finite "
            "estimate exists; use a penalty, such as alpha=1"
        )
    if not result.converged:
        raise create_convergence_error(result, optimizer)
    return result if verification.theta is None else replace(result, theta=verification.theta)
