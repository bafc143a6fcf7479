"""Backward elimination by Wald test in `--features selected`."""

import numpy as np

from lib.schema.schema import FeatureFrame
from lib.training.backward_elimination import find_redundant_features


def test_elimination_removes_noise_and_one_of_two_collinear_features():
    rng = np.random.default_rng(0)
    signal, perturbation, noise = rng.normal(size=(3, 1000))
    inputs = FeatureFrame(
        1000, {"one": signal, "other": signal + 0.02 * perturbation, "noise": noise}, {}
    )
    y = (signal + rng.logistic(size=1000) > 0) * 1
    redundant_features = find_redundant_features(
        inputs, y, class_count=2, candidates=["one", "other", "noise"]
    )
    assert (len(redundant_features), "noise" in redundant_features) == (2, True)
