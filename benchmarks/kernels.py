"""Time the numerical kernels on data already in memory: python -m benchmarks.kernels JOB FILE

Prints the duration in seconds and, for a fit, its loss and accuracy.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from datasets.generate import COURSES
from lib.analysis.description import compute_statistics
from lib.encoders.matrix import DesignMatrix
from lib.solvers.fit import OptimizerConfig
from lib.solvers.losses import OneVsAll
from lib.solvers.objective import Objective, Penalty
from lib.solvers.solve import solve_objective
from lib.utils.arrays import Floats

job, path = sys.argv[1:]
table = pd.read_csv(path)
marks = table[list(COURSES)]
imputed_marks = marks.fillna(marks.mean())
standardized_marks = np.ascontiguousarray(
    (imputed_marks - imputed_marks.mean()) / imputed_marks.std(ddof=0)
)
x = np.asfortranarray(np.column_stack([np.ones(len(table)), standardized_marks]))
y = pd.get_dummies(table["Hogwarts House"]).to_numpy().T.copy()


def build_objective() -> Objective:
    """Return the one-vs-all objective for the module's `x` and `y`."""
    design_matrix = DesignMatrix(x, np.empty((0, len(x)), np.int16), None, [])
    return Objective(
        design_matrix, y, OneVsAll(len(y)), Penalty.create_uniform(np.zeros(x.shape[1], bool), 1)
    )


def fit_scikit_learn() -> Floats:
    """Fit one model per class with the solver `job`; return theta, (classes, 1 + features)."""
    models = [LogisticRegression(solver=job).fit(standardized_marks, labels) for labels in y]
    return np.array([[*model.intercept_, *model.coef_[0]] for model in models])


def fit_reference_sgd() -> Floats:
    """Return theta after 100 epochs of unvectorized SGD, one class and one row at a time."""
    x_row_major, theta = np.ascontiguousarray(x), np.zeros((len(y), x.shape[1]))
    rng = np.random.default_rng(0)
    for class_theta, labels in zip(theta, y.astype(float), strict=True):
        for _ in range(100):
            for row_index in rng.permutation(len(x_row_major)):
                class_theta -= (
                    0.01
                    * (
                        1 / (1 + np.exp(-(x_row_major[row_index] @ class_theta)))
                        - labels[row_index]
                    )
                    * x_row_major[row_index]
                )
    return theta


JOBS: dict[str, Callable[[], object]] = {
    "statistics": lambda: compute_statistics({name: marks[name].to_numpy() for name in COURSES}),
    "pandas": marks.describe,
    "ours": lambda: solve_objective(build_objective(), OptimizerConfig("lbfgs")).theta,
    "sgd": lambda: solve_objective(build_objective(), OptimizerConfig("sgd")).theta,
    "textbook": fit_reference_sgd,
}
start_time = time.perf_counter()
result = JOBS.get(job, fit_scikit_learn)()
seconds, fit_quality = time.perf_counter() - start_time, ""
if isinstance(result, np.ndarray):
    accuracy = ((result @ x.T).argmax(axis=0) == y.argmax(axis=0)).mean()
    fit_quality = (
        f"loss {build_objective().evaluate(result).loss.mean():.9f}, accuracy {accuracy:.2%}"
    )
print(seconds, fit_quality)
