"""The Hessian of the objective. Its block for rows a and b of θ is

H[a, b] = 1/m · Σ weight·(∂²loss / ∂zₐ∂z_b)·xᵀx,  plus l2/m on the diagonal
"""

import numpy as np

from ..utils.arrays import Floats, Ints, split_into_slices
from .objective import Objective

_MIN_PAIRED_CLASSES, _MAX_PAIRED_COLUMNS = 8, 100
_PAIRED_BLOCK_ROWS = 512


def compute_hessians(objective: Objective, theta: Floats) -> Floats:
    """Return each model's Hessian of `objective` at `theta`, shape (models, weights, weights)."""
    return compute_hessians_at_scores(objective, objective.x.compute_scores(theta))


def compute_hessians_at_scores(objective: Objective, z: Floats) -> Floats:
    """Return each model's Hessian of `objective` at the scores `z`, shape (k, n).

    A fixed weight gets a curvature of 1, and a direction that the loss's constraint excludes gets a
    positive one, so a Hessian is singular only through collinearity or separation.
    """
    loss, k, d = objective.loss, len(z), objective.x.width
    curvatures = objective.apply_weights(loss.compute_curvatures(z, objective.y))
    diagonal_blocks = np.array(
        [compute_hessian_block(objective, curvature, d) for curvature in curvatures]
    )
    if loss.rows_per_model == 1:
        return diagonal_blocks
    is_free = ~objective.penalty.fixed
    hessian = np.zeros((k, d, k, d))
    first_indices, second_indices = np.triu_indices(k, 1)
    cross_blocks = _compute_cross_class_grams(
        objective, z, first_indices, second_indices
    ) * np.outer(is_free, is_free)
    hessian[first_indices, :, second_indices] = hessian[second_indices, :, first_indices] = (
        -cross_blocks / objective.m
    )
    hessian[range(k), :, range(k)] = diagonal_blocks
    # Softmax is invariant to adding a constant to a column's k weights: penalize that direction.
    mean_diagonal = np.diagonal(diagonal_blocks, axis1=1, axis2=2).sum(axis=0) / k
    hessian += np.diag(mean_diagonal / k)[None, :, None, :]
    return hessian.reshape(1, k * d, k * d)


def compute_hessian_block(objective: Objective, curvature: Floats, column_count: int) -> Floats:
    """Return the diagonal block H[a, a] of `objective` over the first `column_count` columns.

    `curvature`, shape (n,), holds the weighted second derivatives in the scores of row a of θ.
    """
    block = objective.x.compute_gram(curvature, column_count)
    block[np.diag_indices(column_count)] += objective.penalty.l2[:column_count]
    fixed_indices = np.flatnonzero(objective.penalty.fixed[:column_count])
    block[fixed_indices, :] = 0
    block[:, fixed_indices] = 0
    block[fixed_indices, fixed_indices] = objective.m
    return block / objective.m


def _compute_cross_class_grams(
    objective: Objective, z: Floats, first_indices: Ints, second_indices: Ints
) -> Floats:
    """Return Σ weight·(−∂²loss / ∂zₐ∂z_b)·xᵀx for each pair of rows of θ, shape (pairs, d, d)."""
    x, y, d = objective.x, objective.y, objective.x.width
    grams = np.zeros((len(first_indices), d, d))
    if len(z) < _MIN_PAIRED_CLASSES or d > _MAX_PAIRED_COLUMNS:
        for first_index in range(len(z) - 1):  # In batches of pairs, to bound memory.
            pair_indices = np.flatnonzero(first_indices == first_index)
            cross_weights = objective.apply_weights(
                objective.loss.compute_cross_class_weights(
                    z, y, first_indices[pair_indices], second_indices[pair_indices]
                )
            )
            grams[pair_indices] = [
                x.compute_gram(pair_weights, d) for pair_weights in cross_weights
            ]
        return grams
    # One large product over all class pairs and column pairs is faster than many small ones.
    left_columns, right_columns = np.triu_indices(d)
    totals = np.zeros((len(first_indices), len(left_columns)))
    for row_slice in split_into_slices(len(x), _PAIRED_BLOCK_ROWS):
        columns = x.to_dense(row_slice).T
        products = objective.apply_weights(
            columns[left_columns] * columns[right_columns], row_slice
        )
        totals += (
            objective.loss.compute_cross_class_weights(
                z[:, row_slice], y[:, row_slice], first_indices, second_indices
            )
            @ products.T
        )
    grams[:, left_columns, right_columns] = grams[:, right_columns, left_columns] = totals
    return grams
