"""Calibration statistics of a binary model: the slope, the intercept and the O/E ratio.

The definitions are those of Steyerberg and Vergouwe (European Heart Journal 35, 2014).
"""

import math
from dataclasses import dataclass

import numpy as np

from ..logistic import log_loss, sigmoid
from ..utils.arrays import Bools, Floats
from .intervals import Estimate, SamplingDesign, build_estimate, compute_effective_sample_size

_MIN_EVENTS = 20  # Effective rows or clusters per class. With fewer, normal intervals undercover.
_MAX_STEPS, _STEP_TOLERANCE = 30, 1e-9
_MIN_PROBABILITY = 1e-12


@dataclass(frozen=True)
class CalibrationStatistics:
    """The calibration slope, the calibration intercept and the observed/expected ratio."""

    slope: Estimate | None  # Ideally 1; below 1, the model is overconfident.
    intercept: Estimate | None  # Ideally 0; below 0, the probabilities are too high.
    observed_over_expected: Estimate
    no_interval_reason: str | None


def get_no_interval_reason(y_true: Bools, sampling: SamplingDesign) -> str | None:
    """Return why `y_true` has too few events for intervals under `sampling`, or None."""
    normalized_weights = sampling.normalize_weights(len(y_true))
    class_weights = [
        sampling.sum_by_cluster(normalized_weights * mask) for mask in (y_true, ~y_true)
    ]
    if all(
        weights.any() and compute_effective_sample_size(weights) >= _MIN_EVENTS - 1e-6
        for weights in class_weights
    ):
        return None
    unit_name = "rows" if sampling.groups is None else "groups"
    return f"a class has fewer than {_MIN_EVENTS} {unit_name}"


def compute_calibration_statistics(
    p: Floats, y_true: Bools, sampling: SamplingDesign
) -> CalibrationStatistics:
    """Return the calibration statistics of the probabilities `p` for `y_true`, both shape (n,).

    The slope is b in logit P(event) = a + b·logit p. The intercept is a, with b fixed at 1.
    """
    p = np.clip(p, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    log_odds, ones = np.log(p / (1 - p)), np.ones(len(p))
    normalized_weights, no_interval_reason = (
        sampling.normalize_weights(len(p)),
        get_no_interval_reason(y_true, sampling),
    )
    interval_sampling = None if no_interval_reason else sampling
    observed, expected = float(normalized_weights @ y_true), float(normalized_weights @ p)
    log_ratio = build_estimate(
        math.log(observed / expected),
        normalized_weights * (y_true / observed - p / expected),
        interval_sampling,
    )
    log_interval = log_ratio.interval
    # The slope has no finite estimate if the probabilities separate the classes or are constant.
    positive_log_odds, negative_log_odds = log_odds[y_true], log_odds[~y_true]
    has_overlap = (
        positive_log_odds.min() < negative_log_odds.max()
        and negative_log_odds.min() < positive_log_odds.max()
    )
    design_matrix = np.array([ones, log_odds])
    return CalibrationStatistics(
        slope=_estimate_last_coefficient(
            design_matrix, np.zeros(len(p)), y_true, normalized_weights, interval_sampling
        )
        if has_overlap
        else None,
        intercept=_estimate_last_coefficient(
            ones[None], log_odds, y_true, normalized_weights, interval_sampling
        ),
        observed_over_expected=Estimate(
            observed / expected,
            (math.exp(log_interval[0]), math.exp(log_interval[1])) if log_interval else None,
        ),
        no_interval_reason=no_interval_reason,
    )


def _estimate_last_coefficient(
    x: Floats,
    offset: Floats,
    y_true: Bools,
    normalized_weights: Floats,
    sampling: SamplingDesign | None,
) -> Estimate | None:
    """Fit a logistic regression on `x` with `offset`, and return its last coefficient.

    The interval uses the sandwich variance. Return None if Newton's method does not converge.
    """

    def compute_loss(coefficients: Floats) -> float:
        return float(log_loss(coefficients @ x + offset, y_true) @ normalized_weights)

    theta = np.zeros(len(x))
    for _ in range(_MAX_STEPS):
        p = sigmoid(theta @ x + offset)
        inverse = np.linalg.pinv((x * (normalized_weights * p * (1 - p))) @ x.T)
        weighted_residuals = normalized_weights * (y_true - p)
        step = inverse @ (x @ weighted_residuals)
        if np.abs(step).max() < _STEP_TOLERANCE:
            return build_estimate(float(theta[-1]), inverse[-1] @ x * weighted_residuals, sampling)
        if np.abs(step).max() > 0.1:  # Far from the optimum, a full step may overshoot.
            current_loss = compute_loss(theta)
            while (
                not compute_loss(theta + step) <= current_loss
                and np.abs(step).max() > _STEP_TOLERANCE
            ):
                step /= 2
        theta += step
    return None
