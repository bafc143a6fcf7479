"""Linear algebra on Hessians, with diagonal (Jacobi) scaling for badly scaled columns."""

import numpy as np

from ..utils.arrays import Floats

_JITTER = 1e-13
_NULL_EIGENVALUE_TOLERANCE = 1e-9


def _scale_to_unit_diagonal(hessians: Floats) -> tuple[Floats, Floats]:
    """Return `hessians` scaled to a unit diagonal, and the scale of each column.

    After scaling, one singularity tolerance applies to all columns.
    """
    scales = np.sqrt(np.diagonal(hessians, axis1=-2, axis2=-1))
    scales = np.where(scales > 1e-150, scales, np.inf)
    scaled = hessians / scales[..., None]
    scaled /= scales[..., None, :]
    diagonal_indices = np.arange(hessians.shape[-1])
    scaled[..., diagonal_indices, diagonal_indices] += _JITTER
    return scaled, scales


def invert_hessians(hessians: Floats) -> Floats:
    """Return the inverse of each matrix in `hessians`, shape (..., d, d)."""
    scaled, scales = _scale_to_unit_diagonal(hessians)
    inverses = np.asarray(np.linalg.inv(scaled), np.float64)
    inverses /= scales[..., None]
    inverses /= scales[..., None, :]
    return inverses


def solve_systems(hessians: Floats, vectors: Floats) -> Floats:
    """Return H⁻¹·vector for each H in `hessians`, in the shape of `vectors`."""
    scaled, scales = _scale_to_unit_diagonal(hessians)
    right_hand_sides = (vectors.reshape(scales.shape) / scales)[..., None]
    solutions: Floats = (np.linalg.solve(scaled, right_hand_sides)[..., 0] / scales).reshape(
        vectors.shape
    )
    return solutions


def find_null_directions(hessian: Floats) -> Floats:
    """Return a basis of the numerical null space of the scaled `hessian`, one vector per row."""
    scaled, _ = _scale_to_unit_diagonal(hessian)
    try:  # Cholesky is faster than eigh, and succeeds only if the null space is empty.
        np.linalg.cholesky(scaled - _NULL_EIGENVALUE_TOLERANCE * np.eye(len(scaled)))
        return np.empty((0, len(scaled)))
    except np.linalg.LinAlgError:
        eigenvalues, eigenvectors = np.linalg.eigh(scaled)
    null_directions: Floats = eigenvectors[:, eigenvalues < _NULL_EIGENVALUE_TOLERANCE].T
    return null_directions
