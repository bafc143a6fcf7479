"""Standard errors and standardized values of all ordinal cutpoints, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.miscmodels.ordinal_model import OrderedModel

OPTIONS = ("--multiclass", "ordinal", "--l2", 0, "--summary")


def generate_ratings():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 2, 400)
    y = np.digitize(0.8 * (x - 5) + rng.logistic(size=400), [-1.5, 0.3, 2.5])
    return pd.DataFrame({"x": x, "y": y})


def fit_ordered_model(y, x):
    model = OrderedModel(y, x.to_frame(), distr="logit")
    initial_parameters = model.fit(method="bfgs", disp=0).params
    return model.fit(method="newton", start_params=initial_parameters, disp=0)


def get_cutpoints(report):
    return pd.DataFrame(report["summary"]["classes"]["higher"][1:])


def test_cutpoint_standard_errors_match_the_delta_method(dslr):
    table = generate_ratings()
    fit = fit_ordered_model(table["y"], table["x"])
    # statsmodels estimates the first cutpoint and the logarithms of the increments.
    jacobian = np.tril(np.ones((3, 3))) * [1, *np.exp(fit.params.iloc[2:])]
    covariance = jacobian @ fit.cov_params().to_numpy()[1:, 1:] @ jacobian.T
    actual = get_cutpoints(dslr.train(table, *OPTIONS))["std_error"]
    assert list(actual) == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)


def test_cutpoint_weights_match_a_fit_on_the_standardized_feature(dslr):
    table = generate_ratings()
    fit = fit_ordered_model(table["y"], (table["x"] - table["x"].mean()) / table["x"].std(ddof=0))
    expected = fit.model.transform_threshold_params(fit.params.to_numpy())[1:-1]
    actual = get_cutpoints(dslr.train(table, *OPTIONS))["weight"]
    assert list(actual) == pytest.approx(expected, abs=1e-4)
