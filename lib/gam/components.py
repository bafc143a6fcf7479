"""Decomposition of a GAM term into components, each with a basis and a separate L2 penalty.

`proportions` holds the proportion of the rows in each of an encoder's columns. A basis has one row
for each of those columns, and one column for each coefficient.
"""

from typing import NamedTuple

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.splines import MarginalEncoder, SplineEncoder, TensorProductEncoder
from ..encoders.text import TextEncoder
from ..utils.arrays import Floats

# Tokens are too correlated for a diagonal Hessian to estimate their penalty, so it is an input.
TEXT_COMPONENT = "words"
_COSINE_BASIS_SIZE = 4
_MAX_PAIR_MODES = 60

GamEncoder = SplineEncoder | CategoricalEncoder | TensorProductEncoder | TextEncoder


class Component(NamedTuple):
    """One summand basis·β of an encoder's weights, with a zero-mean Gaussian prior on β."""

    component_type: str  # Components of one type have a common hyperprior on their variance.
    basis: Floats | None  # None for the identity basis.
    has_local_variances: bool = False  # Whether each coefficient has a separate variance scale.
    is_selected: bool = False  # Selected from many candidates, so its estimate is biased upward.


class Modes(NamedTuple):
    """Principal components of a basis, in order of decreasing variance."""

    basis: Floats
    variances: Floats


def build_components(term: GamEncoder, proportions: Floats) -> list[Component]:
    """Return the components of `term`, given the `proportions` of its columns, shape (width,)."""
    if isinstance(term, SplineEncoder):
        return _build_spline_components(term, proportions)
    if isinstance(term, TensorProductEncoder):
        return [_build_interaction_component(term, proportions)]
    return [Component(TEXT_COMPONENT if isinstance(term, TextEncoder) else "levels", None)]


def _build_spline_components(spline: SplineEncoder, proportions: Floats) -> list[Component]:
    """Return the linear, first-difference, cosine and missing-value components of `spline`."""
    knots = np.array(spline.knots)
    linear_basis = (knots - knots[0]) / (np.ptp(knots) or 1)
    components = [Component("linear", _build_spline_basis(linear_basis[:, None], proportions))]
    if len(knots) > 2:
        components.append(
            Component(
                "difference", _build_difference_basis(spline, proportions), has_local_variances=True
            )
        )
    if len(knots) > 3:
        knot_proportions = _compute_knot_proportions(proportions)
        ranks = np.cumsum(knot_proportions) - knot_proportions / 2
        frequencies = np.arange(1, _COSINE_BASIS_SIZE + 1)
        cosine_basis = np.cos(np.pi * np.outer(ranks, frequencies)) / frequencies**2
        components.append(Component("cosine", _build_spline_basis(cosine_basis, proportions)))
    if spline.has_missing_values:
        components.append(
            Component("levels", _center_basis(_build_missing_indicator(spline), proportions))
        )
    return components


def _build_interaction_component(pair: TensorProductEncoder, proportions: Floats) -> Component:
    """Return the highest-variance products of the principal modes of the two axes of `pair`."""
    joint_proportions = proportions.reshape(pair.first.width, pair.second.width)
    first_modes = compute_principal_modes(pair.first, joint_proportions.sum(axis=1))
    second_modes = compute_principal_modes(pair.second, joint_proportions.sum(axis=0))
    variances = np.outer(first_modes.variances, second_modes.variances).ravel()
    top_indices = np.argsort(-variances, kind="stable")[:_MAX_PAIR_MODES]
    products = np.asarray(np.kron(first_modes.basis, second_modes.basis), np.float64)
    return Component("pair", products[:, top_indices], has_local_variances=True, is_selected=True)


def compute_principal_modes(axis: MarginalEncoder, proportions: Floats) -> Modes:
    """Return the principal components of the basis of `axis`, weighted by `proportions`.

    That basis is one-hot for a categorical feature. For a spline, it is the first-difference basis
    and the missing-value indicator.
    """
    basis = np.eye(axis.width)
    if isinstance(axis, SplineEncoder):
        basis = np.hstack(
            [_build_difference_basis(axis, proportions), _build_missing_indicator(axis)]
        )
    basis = _normalize_basis(basis, proportions)
    variances, rotation = np.linalg.eigh(basis.T @ (proportions[:, None] * basis))
    order = np.flatnonzero(variances > 1e-9)[::-1]
    return Modes(basis @ rotation[:, order], variances[order])


def _build_difference_basis(spline: SplineEncoder, proportions: Floats) -> Floats:
    """Return a basis in which each function rises from 0 to 1 between two adjacent knots."""
    knot_count = len(spline.knots)
    return _build_spline_basis(np.tri(knot_count, knot_count - 1, -1), proportions)


def _build_missing_indicator(spline: SplineEncoder) -> Floats:
    """Return the indicator of a missing value, which is the last column of `spline`."""
    return np.eye(spline.width)[:, -1:]


def _compute_knot_proportions(proportions: Floats) -> Floats:
    """Return each knot's proportion of the rows with a non-missing value."""
    knot_proportions: Floats = proportions[:-1] / (proportions[:-1].sum() or 1)
    return knot_proportions


def _build_spline_basis(knot_values: Floats, proportions: Floats) -> Floats:
    """Normalize `knot_values` into a basis, with each function's mean for a missing value."""
    column_means = _compute_knot_proportions(proportions) @ knot_values
    return _normalize_basis(np.vstack([knot_values, column_means]), proportions)


def _center_basis(basis: Floats, proportions: Floats) -> Floats:
    """Center `basis` to a mean of 0 over the rows. An unused last encoder column gets 0."""
    centered: Floats = basis - proportions @ basis
    if not proportions[-1] > 0:
        centered[-1] = 0
    return centered


def _normalize_basis(basis: Floats, proportions: Floats) -> Floats:
    """Center `basis` and scale it to a total variance of at most 1, so penalties are comparable.

    A constant basis is returned with no columns.
    """
    basis = _center_basis(basis, proportions)
    variance = _compute_total_variance(basis, proportions)
    if variance <= 1e-12:
        return basis[:, :0]
    # A count that is nearly always 0 has a low variance over the rows. Scaling that to 1 would
    # allow its few nonzero rows a huge effect, so the unweighted variance also bounds the scale.
    is_used = proportions > 0
    uniform_variance = _compute_total_variance(basis, is_used / is_used.sum())
    scaled: Floats = basis / max(variance, uniform_variance) ** 0.5
    return scaled


def _compute_total_variance(basis: Floats, proportions: Floats) -> float:
    deviations = basis - proportions @ basis
    return float((proportions @ deviations**2).sum())
