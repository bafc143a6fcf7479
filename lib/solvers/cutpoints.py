"""Block coordinate descent on the cutpoints and the weights of an ordinal model.

The optimal scores grow with the spacing of the cutpoints, so updating the cutpoints alone converges
slowly. Each update therefore also optimizes a shift and a scale of all the scores, which gives the
next fit of the weights a starting point near its optimum.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..utils.arrays import Floats
from .fit import OptimizerConfig
from .hessian import compute_hessians
from .linalg import invert_hessians
from .objective import Objective
from .ordinal import CutpointDerivatives, Ordinal
from .solve import minimize_objective

_MAX_CUTPOINT_UPDATES, _MAX_NEWTON_STEPS, _MAX_HALVINGS = 40, 12, 30
_CUTPOINT_TOLERANCE = 1e-7
_MAX_CUTPOINT_VARIANCE = 1000  # Above this, the data do not identify the cutpoint.
_STEP_TOLERANCE = 1e-3  # Convergence is quadratic: the next step is about its square.
_DEFAULT_OPTIMIZER = OptimizerConfig("lbfgs", iterations=300)


class CutpointUpdate(NamedTuple):
    """A `loss` with updated cutpoints, whose optimal scores are about `shift` + `scale`·z."""

    loss: Ordinal
    shift: float
    scale: float

    def measure_change(self, previous: Ordinal) -> float:
        """Return the largest absolute change in a cutpoint since `previous`."""
        return float(np.abs(np.subtract(self.loss.thresholds, previous.thresholds)).max())


def optimize_cutpoints(
    objective: Objective, start: Floats | None = None
) -> tuple[Objective, Floats]:
    """Return `objective` with its jointly optimal cutpoints, and the optimal weights.

    `start` holds the initial weights. If the loss is not ordinal, only the weights are fitted.
    """
    optimizer = (
        OptimizerConfig("proximal-newton", iterations=300)
        if objective.penalty.l1.any()
        else _DEFAULT_OPTIMIZER
    )
    theta = minimize_objective(objective, optimizer, start).theta
    for _ in range(_MAX_CUTPOINT_UPDATES):
        if not isinstance(objective.loss, Ordinal):
            break
        update = update_cutpoints(objective, theta)
        if update.measure_change(objective.loss) < _CUTPOINT_TOLERANCE:
            break
        objective = replace(objective, loss=update.loss)
        start = theta * update.scale
        start[:, 0] += update.shift
        theta = minimize_objective(objective, optimizer, start).theta
    return objective, theta


def update_cutpoints(objective: Objective, theta: Floats) -> CutpointUpdate:
    """Optimize the cutpoints, and the shift and scale of the scores, by Newton's method.

    `theta` must be optimal for the current cutpoints of `objective`.
    """
    assert isinstance(objective.loss, Ordinal)
    y, first_cutpoint = objective.y, objective.loss.thresholds[0]
    weights = objective.apply_weights(np.ones(len(objective.x)))
    score_basis = np.vstack([np.ones(len(weights)), objective.x.compute_scores(theta)])
    # At the optimum, the derivatives of the penalty and the loss in the scale sum to 0.
    scale_penalty = max(-float(objective.compute_residuals(theta)[0] @ score_basis[1]), 0)

    def unpack_parameters(parameters: Floats) -> tuple[Ordinal, Floats]:
        """Return the loss and scores for `parameters` = (shift, scale, *cutpoints[1:])."""
        return Ordinal((first_cutpoint, *parameters[2:].tolist())), (parameters[:2] @ score_basis)[
            None
        ]

    def compute_penalized_loss(parameters: Floats) -> float:
        loss, z = unpack_parameters(parameters)
        if not (np.diff(loss.thresholds) > 0).all():
            return np.inf
        penalty = scale_penalty * parameters[1] ** 2 / 2
        return float(loss.compute_losses(z, y)[0] @ weights + penalty)

    parameters = np.array([0, 1, *objective.loss.thresholds[1:]], dtype=np.float64)
    for _ in range(_MAX_NEWTON_STEPS):
        loss, z = unpack_parameters(parameters)
        derivatives = loss.compute_cutpoint_derivatives(z, y, weights)
        gradient = np.append(
            score_basis @ (loss.compute_residuals(z, y)[0] * weights),
            derivatives.gradients.sum(axis=1),
        )
        mixed_block = derivatives.mixed_derivatives @ score_basis.T
        affine_block = (score_basis * (loss.compute_curvatures(z, y) * weights)) @ score_basis.T
        hessian = np.block([[affine_block, mixed_block.T], [mixed_block, derivatives.hessian]])
        gradient[1] += scale_penalty * parameters[1]
        hessian[1, 1] += scale_penalty
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-12)[0]
        if (
            np.abs(step).max() < _STEP_TOLERANCE
            and (np.diff(unpack_parameters(parameters - step)[0].thresholds) > 0).all()
        ):
            parameters = parameters - step
            break
        current_loss = compute_penalized_loss(parameters)
        candidates = (
            parameters - step / 2**halving_count for halving_count in range(_MAX_HALVINGS)
        )
        parameters = next(
            (
                candidate
                for candidate in candidates
                if compute_penalized_loss(candidate) <= current_loss
            ),
            parameters,
        )
    loss, _ = unpack_parameters(parameters)
    shift, scale = parameters[:2].tolist()
    return CutpointUpdate(loss, shift, scale)


def compute_joint_hessian(objective: Objective, theta: Floats) -> Floats:
    """Return the Hessian of an ordinal `objective` at `theta`, in the weights and the cutpoints.

    The weights come first, followed by every cutpoint but the first.
    """
    derivatives = compute_cutpoint_derivatives(objective, theta)
    mixed_block = (
        objective.x.gradient(derivatives.mixed_derivatives, objective.m) * ~objective.penalty.fixed
    )
    (weight_block,) = compute_hessians(objective, theta)
    return np.block(
        [[weight_block, mixed_block.T], [mixed_block, derivatives.hessian / objective.m]]
    )


def compute_cutpoint_derivatives(objective: Objective, theta: Floats) -> CutpointDerivatives:
    """Return the cutpoint derivatives of an ordinal `objective` at `theta`."""
    assert isinstance(objective.loss, Ordinal)
    weights = objective.apply_weights(np.ones(len(objective.x)))
    return objective.loss.compute_cutpoint_derivatives(
        objective.x.compute_scores(theta), objective.y, weights
    )


def are_cutpoints_diverging(objective: Objective, theta: Floats) -> bool:
    """Return whether the cutpoints of `objective` have no finite estimate, judged at `theta`.

    Without a penalty, separation lets their spacing grow without bound at no increase in the loss.
    """
    assert isinstance(objective.loss, Ordinal)
    doubled = replace(
        objective, loss=Ordinal(tuple(2 * cutpoint for cutpoint in objective.loss.thresholds))
    )
    if doubled.evaluate(2 * theta).loss <= objective.evaluate(theta).loss:
        return True
    variances = (
        np.diag(invert_hessians(compute_joint_hessian(objective, theta)))[theta.size :]
        / objective.m
    )
    return not bool((np.abs(variances) < _MAX_CUTPOINT_VARIANCE).all())
