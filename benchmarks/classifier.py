"""Time dslr.Classifier against scikit-learn on generated arrays.

Usage: python -m benchmarks.classifier
"""

import time
from statistics import median

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lib.api import Classifier

for row_count, column_count, run_count in ((1500, 12, 101), (400_000, 30, 7)):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, column_count))
    y = x @ rng.normal(size=column_count) / 2 + rng.logistic(size=row_count) > 0
    durations_by_model: tuple[list[float], list[float]] = ([], [])
    for _ in range(run_count):
        peer_model = make_pipeline(
            StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-8)
        )
        models = Classifier(), peer_model
        for model, durations in zip(models, durations_by_model, strict=True):
            start_time = time.perf_counter()
            model.fit(x, y)
            durations.append(time.perf_counter() - start_time)
    max_difference = np.abs(models[0].predict_proba(x) - peer_model.predict_proba(x)).max()
    dslr_seconds, peer_seconds = map(median, durations_by_model)
    timing_summary = (
        f"{dslr_seconds:.4f} s against {peer_seconds:.4f} s, {peer_seconds / dslr_seconds:.2f}x"
    )
    print(
        f"{row_count:,} × {column_count}: {timing_summary}; "
        f"the probabilities differ by {max_difference:.0e}"
    )
