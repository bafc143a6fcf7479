"""Symmetrization: at a neutral venue, swapping the sides must swap the probabilities exactly.

A swap negates each difference feature and exchanges the two sides' classes. So each weight is
averaged with its swapped counterpart. The part of the intercept that this removes from a home game
is added to the weight of `home_side`.
"""

import numpy as np

from ..encoders.numeric import NumericEncoder
from ..ratings.history import HOME_SIDE
from ..utils.arrays import Floats
from .problem import Problem


def symmetrize_weights(problem: Problem, theta: Floats) -> Floats:
    """Return `theta`, shape (k, design width), made symmetric in the two sides of `problem`."""
    swap_matrix, design = _build_swap_matrix(problem), problem.design
    reference_row = np.append(1.0, np.zeros(design.width - 1))  # Equal teams at a neutral venue.
    for encoder, span in design:
        reference_row[span] = encoder.get_reference_row()
    reference_scores = theta @ reference_row
    symmetric_scores = (reference_scores + swap_matrix @ reference_scores) / 2
    symmetric_theta: Floats = (theta - swap_matrix @ theta) / 2
    home_encoders = [
        (encoder, span)
        for encoder, span in design.select_encoders(NumericEncoder)
        if encoder.name == HOME_SIDE
    ]
    if problem.options.neutral and not home_encoders:
        raise problem.metadata.origin.create_error(
            f"--neutral needs the feature {HOME_SIDE}, and both home and neutral games; "
            "leave it out"
        )
    for home_side, span in home_encoders:
        symmetric_theta[:, span.start] = theta[:, span.start] + home_side.scale * (
            reference_scores - symmetric_scores
        )
    symmetric_theta[:, 0] = symmetric_scores - symmetric_theta[:, 1:] @ reference_row[1:]
    return symmetric_theta


def _build_swap_matrix(problem: Problem) -> Floats:
    """Return the (k, k) matrix that maps a game's class scores to those with the sides swapped."""
    assert problem.schema.history
    result_by_class = problem.schema.history.layout.results
    results = np.array([result_by_class.get(name, np.nan) for name in problem.schema.classes])
    swap_matrix = (results[:, None] == 1 - results) * 1.0
    if not (swap_matrix.sum(axis=0) == 1).all():
        raise problem.metadata.origin.create_error(
            "--neutral needs a class for each side's win; with --scores, leave --target out"
        )
    return swap_matrix if len(results) > 2 else -np.eye(1)
