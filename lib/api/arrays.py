"""Validation and conversion of scikit-learn's X, y and sample_weight.

scikit-learn's estimator checks match phrases in these error messages.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..encoders.csr_block import CsrBlock
from ..utils.arrays import Floats, Ints, split_into_slices
from ..utils.errors import DslrError, DslrWarning
from ..utils.threads import MIN_PARALLEL_ROWS, run_parallel

_TRANSPOSE_BLOCK_ROWS = 4096  # Small enough for a block to stay in the CPU cache.


class InputError(DslrError, ValueError):
    """Invalid input to Classifier. It is a ValueError because scikit-learn expects one."""


class UnavailableAttributeError(InputError, AttributeError):
    """A fitted attribute that this fit does not have. `hasattr` is False for it."""


def get_sklearn_exception(name: str, fallback: Any) -> Any:
    """Return the class `name` of sklearn.exceptions, or `fallback` if that is not installed."""
    try:
        from sklearn import exceptions
    except ImportError:
        return fallback
    return getattr(exceptions, name)


def convert_features(X: Any) -> Floats:
    """Return the array `X`, shape (n, features), as contiguous floats of shape (features, n)."""
    array = np.asarray(X)
    _validate_matrix(array)
    if array.dtype == np.float64 and array.flags.f_contiguous:
        return array.T
    columns = np.empty(array.shape[::-1])

    def transpose_block(block: slice) -> None:
        columns[:, block] = array[block].T

    try:
        run_parallel(
            transpose_block,
            split_into_slices(len(array), _TRANSPOSE_BLOCK_ROWS),
            len(array) >= MIN_PARALLEL_ROWS,
        )
    except ValueError as error:
        raise InputError(f"an array must hold numbers ({error}); pass text in a frame") from None
    return columns


def convert_sparse_features(X: Any) -> CsrBlock:
    """Return the SciPy sparse matrix `X`, shape (n, features), as a block without duplicates."""
    _validate_matrix(X)
    matrix = X.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # sum_duplicates works in place.
        matrix.sum_duplicates()
    block = CsrBlock(
        matrix.indptr.astype(np.intp),
        matrix.indices.astype(np.intp),
        matrix.data.astype(np.float64, copy=False),
        slice(0, matrix.shape[1]),
    )
    if not (is_finite := np.isfinite(block.values)).all():
        entry = is_finite.argmin()
        row_index = np.searchsorted(block.row_starts, entry, "right") - 1
        raise create_non_finite_error(int(row_index), int(block.codes[entry]))
    return block


def create_non_finite_error(row_index: int, column_index: int) -> InputError:
    """Return the error for a NaN or an infinity in a sparse matrix, or given to a model of one."""
    return InputError(
        f"X has NaN or inf in row {row_index}, column {column_index}, and sparse features are not "
        "imputed; replace it, as with SimpleImputer"
    )


def _validate_matrix(array: Any) -> None:
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported; X must hold real numbers")
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {array.shape}. Reshape your data with "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row"
        )
    for size, axis_name in zip(array.shape, ("sample(s)", "feature(s)"), strict=True):
        if not size:
            raise InputError(
                f"X has 0 {axis_name} (shape={array.shape}) while a minimum of 1 is required."
            )


def encode_labels(y: Any, row_count: int) -> tuple[NDArray[Any], Ints]:
    """Return the sorted classes of `y`, and each row's class index, shape (`row_count`,)."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    labels = np.asarray(y)
    if labels.shape == (row_count, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected; pass y.ravel()",
            get_sklearn_exception("DataConversionWarning", DslrWarning),
            stacklevel=4,
        )
        labels = labels.ravel()
    if labels.shape != (row_count,):
        raise InputError(
            f"y must have one label for each of {row_count} rows, not the shape {labels.shape}"
        )
    codes, classes = pd.factorize(labels, sort=True)
    if (codes < 0).any():
        raise InputError(f"y has no label (NaN) in row {codes.argmin()}; leave such rows out")
    if labels.dtype.kind == "f" and not (np.isfinite(classes) & (classes == classes.round())).all():
        raise InputError("Unknown label type: y is continuous, but must hold classes")
    return np.asarray(classes, dtype=labels.dtype), codes


def convert_sample_weights(sample_weight: Any, row_count: int) -> Floats:
    """Return `sample_weight` as floats of shape (`row_count`,). They must not all be zero."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (row_count,):
        raise InputError(f"sample_weight must have the shape ({row_count},), not {weights.shape}")
    if not weights.any():
        raise InputError("every sample weight is zero; at least one must be positive")
    return weights
