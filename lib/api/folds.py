"""Suppression of warnings in the fits that scikit-learn repeats for each fold or candidate."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

import numpy as np

from ..utils.diagnostics import Diagnostics
from .data import emit_diagnostics_as_warnings

# scikit-learn does not tell an estimator that it is in a fold, so the call stack is searched.
_FOLD_FUNCTIONS = {
    "_fit_and_score",
    "_fit_and_predict",
    "_fit_and_score_over_thresholds",
    "_fit_classifier_calibrator_pair",
    "_incremental_fit_estimator",
    "_permutation_test_score",
    "RFE._fit",
}


def collect_diagnostics() -> AbstractContextManager[Diagnostics]:
    """Return a context whose Diagnostics are emitted as warnings, except inside a fold."""
    return _discard_diagnostics() if _is_inside_fold() else emit_diagnostics_as_warnings()


@contextmanager
def _discard_diagnostics() -> Iterator[Diagnostics]:
    with np.errstate(all="ignore"):  # Results are checked for overflow.
        yield Diagnostics()


def _is_inside_fold() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        module_name = str(frame.f_globals.get("__name__"))
        if frame.f_code.co_qualname in _FOLD_FUNCTIONS and module_name.startswith("sklearn."):
            return True
        frame = frame.f_back
    return False
