"""Wakefield's approximate Bayes factor for adding a coefficient to a fitted model."""

import numpy as np

from ..utils.arrays import Floats


def compute_log_evidence(gradients: Floats, curvatures: Floats, variance: float) -> Floats:
    """Return the log Bayes factor of a coefficient with prior `variance` v against one fixed at 0.

    With the log-likelihood's `gradients` U and `curvatures` I at 0, it is
    ½·[U²v / (1 + vI) − log(1 + vI)] (Wakefield, Genetic Epidemiology 33, 2009).
    """
    fit_term = gradients**2 * variance / (1 + variance * curvatures)
    complexity_term = np.log1p(variance * curvatures)
    log_evidence: Floats = (fit_term - complexity_term) / 2
    return log_evidence
