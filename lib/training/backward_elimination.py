"""Backward elimination of candidate features by the Wald test.

Near an approximate optimum the loss is quadratic. So one fit gives the weights b and their
covariance V, and the effect of removing a feature follows from those without refitting.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.design import Design
from ..encoders.encoder import Encoder
from ..encoders.numeric import NumericEncoder
from ..schema.schema import FeatureFrame
from ..solvers.fit import OptimizerConfig
from ..solvers.hessian import compute_hessian_block
from ..solvers.linalg import invert_hessians
from ..solvers.losses import Binary, OneVsAll
from ..solvers.objective import Objective, Penalty
from ..solvers.solve import minimize_objective
from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.distributions import chi_squared_sf

ELIMINATION_ALPHA = 0.01
_APPROXIMATE_OPTIMIZER = OptimizerConfig("batch", iterations=30)


@dataclass(frozen=True)
class _Estimate:
    """The weights and covariances of k binary models."""

    weights: Floats  # b, shape (k, columns, 1)
    covariances: Floats  # V, shape (k, columns, columns)

    def compute_p_value(self, encoder: Encoder, columns: slice) -> float:
        """Return the p-value of the Wald statistic Σ bᵀV⁻¹b of `columns`, summed over models."""
        block_weights = self.weights[:, columns]
        statistic = (
            block_weights * np.linalg.solve(self.covariances[:, columns, columns], block_weights)
        ).sum()
        degrees_of_freedom = encoder.degrees_of_freedom
        return chi_squared_sf(float(statistic), len(block_weights) * max(degrees_of_freedom, 1))

    def condition_on_zero(self, columns: slice) -> _Estimate:
        """Return the multivariate normal estimate given that the weights of `columns` s are 0.

        b ← b − V[:, s]·V[s, s]⁻¹·b[s]        V ← V − V[:, s]·V[s, s]⁻¹·V[s, :]
        """
        block_covariances = self.covariances[:, columns, columns]
        regression_slopes = self.covariances[:, :, columns] @ np.linalg.inv(block_covariances)
        return _Estimate(
            weights=self.weights - regression_slopes @ self.weights[:, columns],
            covariances=self.covariances - regression_slopes @ self.covariances[:, columns],
        )


def find_redundant_features(
    inputs: FeatureFrame, y: Ints, class_count: int, candidates: Collection[str]
) -> list[str]:
    """Return the `candidates` that are not significant given the other features of `inputs`.

    `y`, shape (n,), holds class indices below `class_count`. Candidates are tested in descending
    order of their initial p-values, and removed if the current one exceeds ELIMINATION_ALPHA.
    """
    numeric_encoders = [NumericEncoder.fit(name, inputs) for name in sorted(inputs.numbers)]
    categorical_columns = sorted(inputs.categories.items())
    design = Design(
        [
            *numeric_encoders,
            *(
                CategoricalEncoder.fit(name, inputs, column.levels)
                for name, column in categorical_columns
            ),
        ]
    )
    design.validate_training_limits()
    loss = Binary(1) if class_count == 2 else OneVsAll(class_count)
    penalty = Penalty.create_uniform(design.get_fixed_mask(is_penalized=True), l2=1)
    objective = Objective(
        design.build_matrix(inputs, Diagnostics()), loss.encode_targets(y), loss, penalty
    )
    estimate = _compute_estimate(objective)
    # A categorical feature with hundreds of levels is outside the Gram block, so it is kept.
    tested_terms = [
        (encoder, columns)
        for encoder, columns in design
        if encoder.name in candidates and columns.stop <= objective.x.count_gram_columns()
    ]
    redundant_features = []
    for encoder, columns in sorted(tested_terms, key=lambda term: -estimate.compute_p_value(*term)):
        if estimate.compute_p_value(encoder, columns) > ELIMINATION_ALPHA:
            redundant_features.append(encoder.name)
            estimate = estimate.condition_on_zero(columns)
    return redundant_features


def _compute_estimate(objective: Objective) -> _Estimate:
    """Fit `objective` approximately, and refine the weights with one Newton step."""
    current = objective.evaluate(minimize_objective(objective, _APPROXIMATE_OPTIMIZER).theta)
    column_count = objective.x.count_gram_columns()
    hessians = [
        compute_hessian_block(objective, curvatures, column_count)
        for curvatures in objective.compute_curvatures(current.theta)
    ]
    inverses = invert_hessians(np.array(hessians))
    weights = (
        current.theta[:, :column_count, None] - inverses @ current.gradient[:, :column_count, None]
    )
    return _Estimate(weights, covariances=inverses / objective.m)
