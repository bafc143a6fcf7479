"""One-vs-all logistic regression, for m students, d features and k houses.

x      (m, d)  the standardized marks; the first column is all ones, for the intercept
theta  (k, d)  the weights θ, one row per house
z      (k, m)  the scores θᵀx
y      (k, m)  1 where the student belongs to that house, else 0
"""

import numpy as np

from .utils.arrays import Bools, Floats, Ints

EXPONENTIAL_TAIL = -40  # Below this score, the sigmoid equals e^z to every digit of a float64.


def encode_one_vs_all(houses: Ints, k: int) -> Bools:
    """Return y: one row of binary targets for each of the `k` values in `houses`."""
    return np.array([houses == house for house in range(k)])


def compute_scores(theta: Floats, x: Floats) -> Floats:
    """Return z = θᵀx: the log-odds of each house, for each student."""
    z: Floats = theta @ x.T
    return z


def sigmoid(z: Floats) -> Floats:
    """Return h = g(z) = 1 / (1 + e^−z), which maps the log-odds `z` to a probability."""
    with np.errstate(over="ignore"):  # e^−z may overflow to ∞, and 1/∞ = 0 is correct.
        h: Floats = 1 / (1 + np.exp(-z))
    return h


def log_loss(z: Floats, y: Bools) -> Floats:
    """Return −[y·log h + (1 − y)·log(1 − h)] for each student. The cost J(θ) is its mean.

    The logarithms are computed from `z`, because h can round to 0 or 1, and log 0 is infinite.
    """
    abs_z = np.abs(z)
    log_h = (z - abs_z) / 2 - np.log(1 + np.exp(-abs_z))
    log_one_minus_h = log_h - z
    losses: Floats = -np.where(y, log_h, log_one_minus_h)
    return losses


def compute_residuals(z: Floats, y: Bools) -> Floats:
    """Return h − y: the predicted probability minus the target."""
    return sigmoid(z) - y


def gradient(residuals: Floats, x: Floats, m: float) -> Floats:
    """Return ∂J/∂θⱼ = 1/m · Σ (h − y)·xⱼ, of shape (k, d). `residuals` is h − y."""
    partial_derivatives: Floats = residuals @ x / m
    return partial_derivatives


def l2_penalty(theta: Floats, strengths: Floats, m: float) -> Floats:
    """Return λ/2m · Σθⱼ² for each house. `strengths` holds each weight's λ: 0 for the intercept."""
    penalty: Floats = (theta * theta) @ strengths / (2 * m)
    return penalty


def l2_gradient(theta: Floats, strengths: Floats, m: float) -> Floats:
    """Return λ/m · θⱼ, the gradient of `l2_penalty`."""
    return theta * (strengths / m)


def predict(z: Floats) -> Ints:
    """Return each student's house with the highest h, or highest `z`: the sigmoid is increasing."""
    houses: Ints = z.argmax(axis=0)
    return houses


def compute_probabilities(z: Floats) -> Floats:
    """Return h / Σh, so that each student's k probabilities sum to 1."""
    # In the exponential tail, shifting all k scores preserves the ratios of h and avoids 0/0.
    h = sigmoid(z - np.minimum(z.max(axis=0) - EXPONENTIAL_TAIL, 0))
    probabilities: Floats = h / h.sum(axis=0)
    return probabilities
