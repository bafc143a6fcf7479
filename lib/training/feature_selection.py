"""The feature selection that pair_plot.py shows and `--features selected` trains on."""

from collections.abc import Mapping

from .. import hogwarts
from ..courses import HOMOGENEOUS, find_redundant_courses
from ..schema.correlations import compute_correlation_matrix
from ..schema.schema import FeatureFrame
from ..utils.arrays import sample_indices
from .association import ClassPartition, FeatureAssociation
from .backward_elimination import find_redundant_features

_DUPLICATE_CORRELATION = 0.9999
_MAX_ROWS = 20_000


def find_features_to_drop(
    inputs: FeatureFrame,
    classes: ClassPartition,
    associations: Mapping[str, FeatureAssociation],
    target: str,
) -> dict[str, str]:
    """Return the features of `inputs` to drop, each mapped to its reason.

    By the rule of courses.py, the candidates are the features that `associations` finds homogeneous
    across `classes`, and the weaker of each correlated pair. For the Hogwarts `target` all are
    dropped; otherwise only duplicates and those that backward elimination removes.
    """
    homogeneous = [name for name, association in associations.items() if association.is_homogeneous]
    explained_variances = {
        name: associations[name].explained_variance
        for name in inputs.numbers
        if name not in homogeneous
    }
    row_indices = sample_indices(inputs.row_count, _MAX_ROWS)
    sample = inputs.take(row_indices)
    correlations = compute_correlation_matrix(
        [sample.numbers[name] for name in explained_variances]
    )
    indices = {name: index for index, name in enumerate(explained_variances)}

    def correlation(first: str, second: str) -> float:
        return float(correlations[indices[first], indices[second]])

    correlated_features = find_redundant_courses(explained_variances, correlation)
    correlation_reasons = {
        name: f"collinear with {stronger}" for name, stronger in correlated_features.items()
    }
    if hogwarts.is_target(target):
        return dict.fromkeys(homogeneous, HOMOGENEOUS) | correlation_reasons
    duplicates = [
        name
        for name in correlated_features
        if abs(correlation(name, correlated_features[name])) >= _DUPLICATE_CORRELATION
    ]
    reasons = dict.fromkeys(homogeneous, "weak association, not significant") | correlation_reasons
    candidates = reasons.keys() - duplicates
    redundant_features = []
    if candidates:
        redundant_features = find_redundant_features(
            sample.drop_columns(duplicates), classes.y[row_indices], classes.class_count, candidates
        )
    return {name: reasons[name] for name in (*duplicates, *redundant_features)}
