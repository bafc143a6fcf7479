"""Fitting of a logistic GA²M (--flexible): splines, categorical terms and pairwise interactions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.design import Design, validate_limit
from ..encoders.splines import MarginalEncoder, SplineEncoder
from ..encoders.text import TextEncoder
from ..model.importance import compute_importances
from ..model.training_record import TermImportance
from ..schema.correlations import compute_correlation_matrix
from ..schema.schema import FeatureFrame, Schema
from ..solvers.fit import Progress, SolverResult
from ..solvers.objective import Objective
from ..utils.arrays import Floats
from ..utils.text import pluralize
from .components import Component, GamEncoder, build_components
from .dataset import GamDataset
from .evidence import COARSE_TOLERANCE, EvidenceMaximizer, PenaltyBlock
from .interaction_search import InteractionSearch
from .monotone import MonotonicConstraints

MAX_FEATURES = 300
_MAX_INTERACTION_FEATURES = 60
_DUPLICATE_CORRELATION = 0.995
_MIN_KNOTS, _MAX_KNOTS = 12, 64
_TOTAL_KNOT_BUDGET, _MIN_BUDGETED_KNOTS = 1200, 5
# With more terms, each spline has so few knots that a cosine basis adds cost but no flexibility.
_MAX_COSINE_TERMS = 150
_SEARCH_COUNT, _PAIRS_PER_SEARCH = 2, 10
_MIN_LOG_BAYES_FACTOR = 2.0
_MAIN_EFFECT_ROUNDS, _INTERACTION_ROUNDS = 8, 4
_MAX_PENALTY_SEARCH_CELLS = 100_000  # Rows × classes. Larger datasets are subsampled.
_METHOD = "preconditioned L-BFGS, with penalties by MacKay's evidence rule"


@dataclass(frozen=True)
class TermStatistics:
    """The column proportions, posterior SDs and effective degrees of freedom of a term."""

    proportions: Floats  # Of the rows, in each of its columns.
    posterior_stds: Floats  # Of its weights.
    effective_df: float


class GamFit(NamedTuple):
    """A fitted GAM, with its `term_statistics` keyed by term name."""

    design: Design
    objective: Objective
    fit: SolverResult
    term_statistics: dict[str, TermStatistics]


class GamConfig(NamedTuple):
    """The interaction limit, text penalties and monotonic constraints of a GAM."""

    max_pairs: int | None  # None for the default limit.
    text_penalties: Sequence[tuple[TextEncoder, float]]  # Each encoder with its L2 penalty.
    monotonic_constraints: Mapping[str, int]  # By feature: 1 for increasing, −1 for decreasing.


def fit_gam(dataset: GamDataset, schema: Schema, config: GamConfig, progress: Progress) -> GamFit:
    """Fit the main effects of `schema`, add interactions up to the limit in `config`, and refit.

    On a large `dataset`, the penalties and interactions are estimated on a subsample, and only the
    final fit uses all the rows.
    """
    features = _build_main_effects(dataset.inputs, schema)
    sample = dataset.subsample_balanced(
        _MAX_PENALTY_SEARCH_CELLS // len(dataset.loss.modeled_classes)
    )
    fitter = _GamFitter(sample, features, progress)
    for text_encoder, penalty in config.text_penalties:
        fitter.add_term(text_encoder, variance=1 / penalty)
    main_effect_count = len(fitter.terms)
    fitter.fit_terms(sample, _MAIN_EFFECT_ROUNDS)
    max_pairs = _SEARCH_COUNT * _PAIRS_PER_SEARCH if config.max_pairs is None else config.max_pairs
    _add_interactions(fitter, sample, features, max_pairs)
    # A pair may have been only a proxy for another pair that the search also added.
    pairs = fitter.terms[main_effect_count:]
    redundant_pairs = [
        pair for pair in pairs if fitter.compute_log_bayes_factor(pair) < _MIN_LOG_BAYES_FACTOR
    ]
    if redundant_pairs or sample is not dataset:
        progress("fitting all the rows")
        fitter.terms = [term for term in fitter.terms if term not in redundant_pairs]
        fitter.shift_intercepts(dataset.compute_null_scores() - sample.compute_null_scores())
        fitter.fit_terms(dataset, round_count=0)
    return fitter.build_result(config.monotonic_constraints)


def _build_main_effects(inputs: FeatureFrame, schema: Schema) -> list[MarginalEncoder]:
    """Return an encoder for each feature of `schema`.

    The knot count grows with the row count, within a total budget for all numeric features.
    """
    validate_limit(len(schema.features), "features", MAX_FEATURES, "for --flexible ")
    row_knot_limit = int(np.clip(round(0.6 * math.sqrt(inputs.row_count)), _MIN_KNOTS, _MAX_KNOTS))
    budget_knot_limit = max(_TOTAL_KNOT_BUDGET // max(len(inputs.numbers), 1), _MIN_BUDGETED_KNOTS)
    features: list[MarginalEncoder] = []
    for name, levels in schema.features.items():
        if levels is None:
            spline = SplineEncoder.fit(name, inputs, min(row_knot_limit, budget_knot_limit))
            # Knots on both sides of the empty interval let extreme values differ from the inliers.
            edges = [edge for tail in schema.tails.get(name, ()) for edge in astuple(tail)]
            features.append(replace(spline, knots=sorted({*spline.knots, *edges})))
        else:
            features.append(CategoricalEncoder.fit(name, inputs, levels))
    return features


def _add_interactions(
    fitter: _GamFitter, dataset: GamDataset, features: Sequence[MarginalEncoder], max_pairs: int
) -> None:
    """Add at most `max_pairs` interactions among `features` to `fitter`, refitting per search."""
    eligible_features = (
        _select_interaction_features(fitter, features, dataset.inputs) if max_pairs else []
    )
    if len(eligible_features) < 2:
        return
    search = InteractionSearch(eligible_features, dataset.inputs, dataset.cluster_structure)
    for _ in range(_SEARCH_COUNT):
        candidates = search.find_best_candidates(
            fitter.maximizer.objective,
            fitter.maximizer.theta,
            existing_names=[term.name for term in fitter.terms],
            max_count=min(max_pairs, _PAIRS_PER_SEARCH),
        )
        if not candidates:
            return
        fitter.progress(f"fitting {pluralize(len(candidates), 'more interaction')}")
        for pair, variance in candidates:
            fitter.add_term(pair, variance)
        fitter.fit_terms(dataset, _INTERACTION_ROUNDS)
        max_pairs -= len(candidates)


def _select_interaction_features(
    fitter: _GamFitter, features: Sequence[MarginalEncoder], inputs: FeatureFrame
) -> list[MarginalEncoder]:
    """Return the strongest `features`, without near-duplicates, whose pairs would be redundant."""
    is_duplicate = (
        np.abs(compute_correlation_matrix(list(inputs.numbers.values()))) > _DUPLICATE_CORRELATION
    )
    duplicate_names = {
        name for index, name in enumerate(inputs.numbers) if is_duplicate[index, :index].any()
    }
    distinct_features = [feature for feature in features if feature.name not in duplicate_names]
    sorted_features = sorted(distinct_features, key=fitter.compute_squared_norm)
    strongest_names = {feature.name for feature in sorted_features[-_MAX_INTERACTION_FEATURES:]}
    return [feature for feature in features if feature.name in strongest_names]


def rank_terms(gam_fit: GamFit) -> list[TermImportance]:
    """Return the terms of `gam_fit` in order of importance, as the weights file records them."""
    roles = {encoder.name: encoder.role for encoder in gam_fit.design.encoders}
    return [
        TermImportance(name, roles[name], *importance, gam_fit.term_statistics[name].effective_df)
        for name, importance in compute_importances(
            gam_fit.design, gam_fit.objective, gam_fit.fit.theta
        ).items()
    ]


class _GamFitter:
    """The current terms and their penalty blocks, which warm-start each successive fit."""

    maximizer: EvidenceMaximizer  # These three attributes describe the latest fit.
    _design: Design
    _proportions: Floats

    def __init__(
        self, dataset: GamDataset, features: Sequence[MarginalEncoder], progress: Progress
    ) -> None:
        self.progress = progress
        self.terms: list[GamEncoder] = list(features)
        self._initial_variances = {term.name: min(0.3, 2 / len(features)) for term in features}
        self._blocks: dict[str, list[PenaltyBlock]] = {}
        self._intercept = PenaltyBlock(
            Component("intercept", None), math.inf, dataset.compute_null_scores()
        )
        self._losses: list[Floats] = []

    def add_term(self, term: GamEncoder, variance: float) -> None:
        """Add `term`, with the initial prior `variance`."""
        self.terms.append(term)
        self._initial_variances[term.name] = variance

    def shift_intercepts(self, shift: Floats) -> None:
        """Add `shift`, shape (k, 1), to the intercepts."""
        self._intercept.beta = self._intercept.beta + shift

    def compute_squared_norm(self, term: GamEncoder) -> float:
        """Return ‖β‖² over the components of `term`."""
        return sum(float((block.beta**2).sum()) for block in self._blocks[term.name])

    def compute_log_bayes_factor(self, pair: GamEncoder) -> float:
        """Return the log Bayes factor for including `pair`."""
        return sum(map(self.maximizer.compute_log_bayes_factor, self._blocks[pair.name]))

    def fit_terms(self, dataset: GamDataset, round_count: int) -> None:
        """Encode `dataset`, then fit with `round_count` penalty updates. 0 skips the fit."""
        if self._blocks:
            self._losses += self.maximizer.losses
            del self.maximizer  # Free its design matrix before allocating the next.
        self._design = Design(list(self.terms))
        self._design.validate_training_limits()
        objective = dataset.build_objective(self._design)
        self._proportions = objective.x.compute_column_means()
        parts = [(slice(0, 1), self._intercept)]
        for term, columns in zip(self.terms, self._design.spans, strict=True):
            if term.name not in self._blocks:
                self._blocks[term.name] = list(
                    self._create_blocks(term, self._proportions[columns])
                )
            for block in self._blocks[term.name]:
                block.icc = dataset.cluster_structure.estimate_feature_icc(
                    objective.x, columns, block.component.basis
                )
                parts.append((columns, block))
        self.maximizer = EvidenceMaximizer(objective, parts, dataset.cluster_structure)
        if round_count:
            self.maximizer.fit_penalties(round_count, self.progress)
            self.maximizer.minimize_objective(COARSE_TOLERANCE)

    def build_result(self, monotonic_constraints: Mapping[str, int]) -> GamFit:
        """Run the final fit under `monotonic_constraints`, and return it with its term statistics.

        Each spline and interaction is centered over the rows, and the intercept absorbs the shift.
        """
        objective, design = self.maximizer.objective, self._design
        # A tighter tolerance would change no metric of the fit in its fourth digit.
        converged = self.maximizer.minimize_objective(max(1e-3, 1e-5 * len(objective.x)))
        monotone = MonotonicConstraints(design, monotonic_constraints)
        if monotonic_constraints:
            self.maximizer.minimize_constrained(monotone.find_violated_constraints)
        theta, term_statistics = monotone.repair_weights(self.maximizer.theta), {}
        posterior_stds = self.maximizer.compute_posterior_stds(
            [(span, self._proportions[span]) for span in design.spans]
        )
        for (term, columns), term_stds in zip(design, posterior_stds, strict=True):
            proportions = self._proportions[columns]
            # A row's token values do not sum to 1, unlike its spline basis values.
            if not isinstance(term, TextEncoder):
                shift = theta[:, columns] @ (proportions - term.get_mean_row())
                theta[:, columns] -= shift[:, None]
                theta[:, 0] += shift
            effective_df = sum(block.effective_df for block in self._blocks[term.name])
            term_statistics[term.name] = TermStatistics(proportions, term_stds, effective_df)
        losses = np.array(self._losses + self.maximizer.losses)
        status = "converged" if converged else "stopped"
        fit = SolverResult(
            theta=theta,
            losses=list(losses.T),
            converged=converged,
            method=_METHOD,
            outcome=f"{status} after {pluralize(len(losses) - 1, 'round')}",
            step_name="round",
        )
        return GamFit(design, objective, fit, term_statistics)

    def _create_blocks(self, term: GamEncoder, proportions: Floats) -> Iterator[PenaltyBlock]:
        """Yield the blocks of `term` at β = 0, with a lower prior variance for nonlinear ones."""
        for component in build_components(term, proportions):
            if component.component_type == "cosine" and len(self.terms) > _MAX_COSINE_TERMS:
                continue
            prior_variance = self._initial_variances[term.name]
            if component.component_type in ("difference", "cosine"):
                prior_variance *= 0.3
            coefficient_count = term.width if component.basis is None else component.basis.shape[1]
            if coefficient_count:
                yield PenaltyBlock(
                    component,
                    prior_variance,
                    beta=np.zeros((len(self._intercept.beta), coefficient_count)),
                )
