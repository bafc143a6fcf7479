"""EvidenceMaximizer and InteractionSearch, on problems with known solutions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, special, stats

from lib.encoders.categorical import CategoricalEncoder
from lib.encoders.cluster_structure import ClusterStructure
from lib.encoders.design import Design
from lib.encoders.splines import SplineEncoder
from lib.gam.components import Component
from lib.gam.dataset import GamDataset
from lib.gam.evidence import EvidenceMaximizer, PenaltyBlock
from lib.gam.interaction_search import InteractionSearch
from lib.schema.schema import FeatureFrame
from lib.solvers.log_evidence import compute_log_evidence
from lib.solvers.losses import Binary
from lib.table.categorical import CategoricalArray

INDEPENDENT = ClusterStructure(None)


def build_maximizer(codes, y, prior_variance=1.0, clusters=INDEPENDENT):
    """Return the EvidenceMaximizer of an intercept and one category, and the category's block."""
    levels = [f"L{level}" for level in range(codes.max() + 1)]
    inputs = FeatureFrame(len(y), {}, {"k": CategoricalArray(codes, levels)})
    design = Design([CategoricalEncoder.fit("k", inputs, levels)])
    dataset = GamDataset(inputs, y * 1, None, Binary(1), clusters)
    block = PenaltyBlock(Component("levels", None), prior_variance, np.zeros((1, len(levels) + 1)))
    block.icc = float(clusters.mean_peer_count > 0)
    intercept = PenaltyBlock(Component("intercept", None), np.inf, dataset.compute_null_scores())
    blocks = [(slice(0, 1), intercept), (design.spans[0], block)]
    return EvidenceMaximizer(dataset.build_objective(design), blocks, clusters), block


def generate_level_data(effect_std, level_count=200, row_count=8000):
    rng = np.random.default_rng(0)
    effects, codes = (
        effect_std * rng.normal(size=level_count),
        rng.integers(level_count, size=row_count),
    )
    return codes, effects[codes] + rng.logistic(size=row_count) > 0, effects


@pytest.mark.parametrize("max_dense_levels", [250, 20])
@pytest.mark.parametrize("effect_std", [0.4, 1.0])
def test_prior_variance_matches_variance_of_level_effects(
    monkeypatch, effect_std, max_dense_levels
):
    monkeypatch.setattr("lib.gam.evidence._MAX_DENSE_LEVELS", max_dense_levels)
    codes, y, effects = generate_level_data(effect_std)
    maximizer, block = build_maximizer(codes, y)
    maximizer.fit_penalties(12)
    assert block.prior_variance == pytest.approx(effects.var(), rel=0.25)
    # Each level (40 rows) adds I·v / (1 + I·v) to effective_df, where v is prior_variance.
    information = 40 * special.expit(effects) * special.expit(-effects) * block.prior_variance
    assert block.effective_df == pytest.approx((information / (1 + information)).sum(), rel=0.1)


def test_evidence_shrinks_noise_and_supports_only_a_real_effect():
    log_bayes_factors = []
    for effect_std in (0, 0.5):
        maximizer, block = build_maximizer(
            *generate_level_data(effect_std, level_count=20)[:2], prior_variance=0.1
        )
        maximizer.minimize_objective(1e-3)
        log_bayes_factors.append(maximizer.compute_log_bayes_factor(block))
        maximizer.fit_penalties(20)
        assert (block.prior_variance < 0.01) == (effect_std == 0)
    assert log_bayes_factors[0] < 0 < 50 < log_bayes_factors[1]


def test_duplicated_clustered_rows_give_the_same_fit_as_the_originals():
    codes, y, _ = generate_level_data(0.5, level_count=30, row_count=900)
    original, _ = build_maximizer(codes, y)
    duplicate_clusters = ClusterStructure(np.tile(np.arange(900), 4))
    duplicated, _ = build_maximizer(np.tile(codes, 4), np.tile(y, 4), clusters=duplicate_clusters)
    for maximizer in (original, duplicated):
        maximizer.fit_penalties(8)
        maximizer.minimize_objective(1e-6)
    assert duplicated.theta == pytest.approx(original.theta, abs=0.01)


def test_posterior_stds_match_standard_errors_on_large_samples():
    codes, y, _ = generate_level_data(1.0, level_count=4)
    maximizer, _ = build_maximizer(codes, y)
    maximizer.fit_penalties(6)
    maximizer.minimize_objective(1e-6)
    proportions = np.bincount(codes, minlength=5) / len(codes)
    (posterior_stds,) = maximizer.compute_posterior_stds([(slice(1, 6), proportions)])
    covariance = sm.Logit(y, np.eye(4)[codes]).fit(disp=False).cov_params()
    centering = np.eye(4) - proportions[:4]
    expected = np.sqrt(np.diag(centering @ covariance @ centering.T))
    assert posterior_stds[0, :4] == pytest.approx(expected, rel=0.03)


def test_effective_df_increases_with_nonlinearity(dslr):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4000, 3)), columns=["line", "wave", "noise"])
    table["y"] = table["line"] + 2 * np.sin(3 * table["wave"]) + rng.logistic(size=4000) > 0
    effective_df = {
        term["term"]: term["degrees"] for term in dslr.train(table, "--flexible")["terms"]
    }
    assert 0.9 < effective_df["line"] < 0.8 * effective_df["wave"]
    assert (
        effective_df["noise"] < 0.8 * effective_df["wave"] < 25
    )  # Each spline has 42 coefficients.


@pytest.mark.parametrize(
    ("slope", "curvature", "variance"), [(3, 10, 0.5), (0, 40, 2), (9, 4, 0.01)]
)
def test_log_evidence_equals_the_integral_over_the_prior(slope, curvature, variance):
    def compute_integrand(b):
        return np.exp(slope * b - curvature * b * b / 2) * stats.norm.pdf(b, scale=variance**0.5)

    expected = np.log(integrate.quad(compute_integrand, -5, 5, points=[0])[0])
    assert compute_log_evidence(np.array(slope), np.array(curvature), variance) == pytest.approx(
        expected
    )


def find_interaction_names(strength, seed, existing_names=()):
    rng = np.random.default_rng(seed)
    numeric_features = dict(zip("abcdef", rng.normal(size=(6, 3000)), strict=True))
    z = strength * (
        numeric_features["b"] * numeric_features["e"]
        + 0.5 * numeric_features["a"] * numeric_features["c"]
    )
    inputs = FeatureFrame(3000, numeric_features, {})
    dataset = GamDataset(
        inputs, (z + rng.logistic(size=3000) > 0) * 1, None, Binary(1), INDEPENDENT
    )
    search = InteractionSearch(
        [SplineEncoder.fit(name, inputs, 20) for name in numeric_features], inputs, INDEPENDENT
    )
    candidates = search.find_best_candidates(
        dataset.build_objective(Design([])),
        dataset.compute_null_scores(),
        existing_names,
        max_count=5,
    )
    return [candidate.pair.name for candidate in candidates]


@pytest.mark.parametrize("seed", range(5))
def test_interaction_search_finds_only_true_interactions(seed):
    assert find_interaction_names(0.8, seed) == ["b × e", "a × c"]
    assert find_interaction_names(0.8, seed, existing_names=["b × e"]) == ["a × c"]
    assert find_interaction_names(0, seed) == []
