"""Exploratory analysis of a labeled table, for the histogram, scatter plot and pair plot."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import hogwarts
from ..encoders.design import MAX_NUMERIC_FEATURES, validate_limit
from ..logistic import encode_one_vs_all
from ..metrics import classification
from ..model.predictor import Predictor
from ..options.training import Hyperparameters, Options
from ..schema.correlations import compute_correlation_matrix
from ..schema.outliers import find_extreme_values, report_extreme_values
from ..schema.schema import FeatureFrame, Schema
from ..table.table import Source
from ..training.association import ClassPartition, FeatureAssociation, measure_associations
from ..training.dataset import Dataset
from ..training.feature_selection import find_features_to_drop
from ..training.fitting import fit_problem
from ..training.loading import read_dataset, read_labeled_table
from ..training.problem import prepare_problem
from ..training.schema_inference import infer_schema
from ..utils.arrays import Floats, Ints, sample_indices
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import format_reasons, quote_text
from .similarity import (
    FeaturePair,
    find_most_similar_pairs,
    measure_similarity,
    select_lowest_cost_pairs,
)
from .subgroups import SignificantSubgroup, find_significant_subgroup

_MAX_SIMILAR_PAIRS = 6
_MAX_CANDIDATES, _MAX_ROWS, _MAX_TRIAL_FITS = 40, 5000, 6


@dataclass(frozen=True)
class DecisionBoundary:
    """A model fitted on the two features of `pair`, with its training metrics."""

    pair: FeaturePair
    model: Predictor
    accuracy: float
    base_rate: float
    loss: float

    def compute_scores(self, x: Floats, y: Floats) -> Floats:
        """Return the score of every class at the points (`x`, `y`), shape (classes, n)."""
        inputs = FeatureFrame(len(x), {self.pair.x: x, self.pair.y: y}, {})
        z = self.model.design.build_matrix(inputs, Diagnostics()).compute_scores(self.model.theta)
        return self.model.loss.expand_to_all_classes(z)


@dataclass(frozen=True)
class Exploration:
    """A labeled dataset, and the association of each feature with the classes."""

    source_name: str
    schema: Schema
    dataset: Dataset
    classes: ClassPartition
    associations: dict[str, FeatureAssociation]

    @property
    def numbers(self) -> dict[str, Floats]:
        return self.dataset.inputs.numbers

    @cached_property
    def subgroups(self) -> dict[str, SignificantSubgroup]:
        """The significant subgroup of each homogeneous or least associated feature that has one.

        It is empty for the Hogwarts target, where only the assignment's criterion applies.
        """
        if hogwarts.is_target(self.schema.target):
            return {}
        inputs = self.dataset.inputs
        min_distance = min(
            (association.distance for association in self.associations.values()), default=0
        )
        subgroups = {
            name: find_significant_subgroup(
                inputs.categories.get(name) or inputs.numbers[name], self.classes
            )
            for name, association in self.associations.items()
            if association.is_homogeneous or association.distance == min_distance
        }
        return {name: subgroup for name, subgroup in subgroups.items() if subgroup}

    def is_homogeneous(self, name: str) -> bool:
        """Return whether feature `name` is homogeneous and has no significant subgroup."""
        return self.associations[name].is_homogeneous and name not in self.subgroups

    @cached_property
    def features_by_homogeneity(self) -> list[str]:
        """All features: the homogeneous ones first, then by ascending distance between classes."""

        def get_sort_key(name: str) -> tuple[bool, float, str]:
            return not self.is_homogeneous(name), self.associations[name].distance, name

        return sorted(self.associations, key=get_sort_key)

    @cached_property
    def homogeneous_features(self) -> list[str]:
        return self.find_homogeneous_features()

    def find_homogeneous_features(self) -> list[str]:
        """Test each feature, and return the homogeneous ones by ascending KS distance."""
        candidates = [
            name for name, association in self.associations.items() if association.is_homogeneous
        ]
        names = [name for name in candidates if name not in self.subgroups]
        return sorted(names, key=lambda name: (self.associations[name].distance, name))

    def sort_by_association(self, names: Iterable[str]) -> list[str]:
        """Return the features in `names` by descending explained variance."""
        return sorted(names, key=lambda name: -self.associations[name].explained_variance)

    @cached_property
    def dropped_features(self) -> dict[str, str]:
        """The features that feature selection drops, each with the reason."""
        return find_features_to_drop(
            self.dataset.inputs, self.classes, self.associations, self.schema.target
        )

    @property
    def selected_features(self) -> list[str]:
        return [name for name in self.schema.features if name not in self.dropped_features]

    def find_similar_pairs(self, x: str | None = None, y: str | None = None) -> list[FeaturePair]:
        """Return the most similar feature pairs, restricted to `x` and `y` if given."""
        if pairs := find_most_similar_pairs(self.dataset.inputs, x, y, _MAX_SIMILAR_PAIRS):
            return pairs
        raise self._create_no_pair_error("features")

    def find_best_boundary(self, x: str | None = None, y: str | None = None) -> DecisionBoundary:
        """Return the two-feature model of lowest loss, restricted to `x` and `y` if given.

        Only the _MAX_TRIAL_FITS pairs of lowest Wilks' λ are fitted. λ is the determinant of a
        pair's within-class scatter matrix divided by that of its total scatter matrix.
        """
        ranked = sorted(self.sort_by_association(self.numbers), key=lambda name: name not in (x, y))
        names = sorted(ranked[:_MAX_CANDIDATES])
        sample = self.dataset.take(sample_indices(self.dataset.inputs.row_count, _MAX_ROWS))
        columns = np.reshape(
            [sample.inputs.numbers[name] for name in names], (-1, sample.inputs.row_count)
        )
        total_scatter, within_scatter = _compute_scatter_matrices(
            columns, sample.metadata.labels.codes
        )
        wilks_lambda = _compute_pair_determinants(within_scatter) / _compute_pair_determinants(
            total_scatter
        )
        wilks_lambda[
            np.isnan(compute_correlation_matrix([self.numbers[name] for name in names]))
        ] = np.nan
        candidates = select_lowest_cost_pairs(names, wilks_lambda, x, y, _MAX_TRIAL_FITS)
        if not candidates:
            raise self._create_no_pair_error("numeric features")
        pairs = [measure_similarity(self.dataset.inputs, *candidate) for candidate in candidates]
        if len(pairs) > 1 and len(sample.metadata.labels.count_levels()) > 1:
            pairs.sort(key=lambda pair: self._fit_boundary(pair, sample).loss)
        return self._fit_boundary(pairs[0], self.dataset)

    def _create_no_pair_error(self, plural_noun: str) -> DslrError:
        return self.dataset.metadata.origin.create_error(
            f"a scatter plot needs two different {plural_noun} that vary over at least three "
            "shared rows; choose others with -x and -y"
        )

    def _fit_boundary(self, pair: FeaturePair, dataset: Dataset) -> DecisionBoundary:
        schema = replace(self.schema, features={pair.x: None, pair.y: None})
        options = Options(target=schema.target, features=("all",), optimizer="lbfgs")
        fit_result = fit_problem(prepare_problem(dataset, schema, options), Hyperparameters())
        model, y = fit_result.model, fit_result.metadata.labels.codes
        z = fit_result.objective.x.compute_scores(model.theta)
        loss = classification.log_loss(y, model.loss.compute_probabilities(z))
        base_rate = int(np.bincount(y).max()) / len(y)
        return DecisionBoundary(
            pair, model, classification.accuracy(y, model.decide_classes(z)), base_rate, loss
        )


def _compute_pair_determinants(scatter: Floats) -> Floats:
    """Return Saa·Sbb − Sab² for each 2 × 2 submatrix of `scatter`, indexed by a and b."""
    diagonal = np.diag(scatter)
    determinants: Floats = np.outer(diagonal, diagonal) - scatter**2 + 1e-9
    return determinants


def _compute_scatter_matrices(columns: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Return the total and within-class scatter matrices of `columns`, shape (features, n).

    Each feature is first scaled to a total sum of squares of 1. `y` holds the class indices.
    """
    is_observed = ~np.isnan(columns)
    columns = np.nan_to_num(columns)
    columns /= np.abs(columns).max(axis=1, keepdims=True) + 1e-300
    means = columns.sum(axis=1) / np.maximum(is_observed.sum(axis=1), 1)
    centered = (columns - means[:, None]) * is_observed
    centered /= np.sqrt((centered**2).sum(axis=1, keepdims=True)) + 1e-300
    class_indicators = encode_one_vs_all(y, int(y.max()) + 1)
    class_means = centered @ class_indicators.T / np.maximum(class_indicators.sum(axis=1), 1)
    residuals = centered - class_means[:, y]
    return centered @ centered.T, residuals @ residuals.T


def explore_dataset(
    source: Source,
    options: Options,
    diagnostics: Diagnostics,
    named: tuple[str, ...] = (),
    *,
    only_numbers: bool = False,
    only_courses: bool = False,
) -> Exploration:
    """Read `source` with `options`, and measure each feature's association with the classes.

    The `named` columns must be features and, with `only_numbers`, numeric ones. `only_courses`
    drops the categorical features if there is a numeric one.
    """
    labeled_table = read_labeled_table(source, replace(options, independent=True), diagnostics)
    schema = infer_schema(labeled_table, options, diagnostics, for_plotting=True)
    if only_courses and None in schema.features.values():
        categories = [name for name, levels in schema.features.items() if levels]
        schema = schema.drop_features(dict.fromkeys(categories, "not a course"))
    for name in named:
        if name not in schema.features or (only_numbers and schema.features[name] is not None):
            expected_type = "numeric feature" if only_numbers else "feature"
            role = schema.excluded.get(name, "category")
            raise labeled_table.table.create_error(
                f"{quote_text(name)} is not a {expected_type} ({role}); choose another"
            )
    if auto_excluded := {
        name: reason for name, reason in schema.excluded.items() if "--" not in reason
    }:
        diagnostics.add(f"left out {format_reasons(auto_excluded, quote_text)}")
    dataset = read_dataset(labeled_table, schema, diagnostics)
    for name, values in dataset.inputs.numbers.items():
        if extreme_values := find_extreme_values(values):
            report_extreme_values(name, extreme_values, diagnostics)
        max_magnitude = np.fmax.reduce(np.abs(values))
        if not (1e-250 < max_magnitude < 1e250 or max_magnitude == 0):
            problem = "empty" if np.isnan(max_magnitude) else "too large or too small in scale"
            raise labeled_table.table.create_error(
                f"column {quote_text(name)} is {problem}, so it cannot be drawn; leave it out"
            )
    validate_limit(len(schema.features), "features", MAX_NUMERIC_FEATURES)
    classes, inputs = ClassPartition(dataset.metadata.labels), dataset.inputs
    exploration = Exploration(
        labeled_table.table.origin.name,
        schema,
        dataset,
        classes,
        measure_associations(inputs, classes),
    )
    if not options.requests_selection or not exploration.selected_features:
        return exploration
    selected_inputs = inputs.drop_columns(exploration.dropped_features)
    return replace(
        exploration,
        schema=schema.drop_features(exploration.dropped_features),
        dataset=replace(dataset, inputs=selected_inputs),
        associations=measure_associations(selected_inputs, classes),
    )
