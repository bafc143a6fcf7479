"""Survival functions of the normal, χ², t and F distributions, for p-values and intervals.

`df` is a number of degrees of freedom.
"""

import math
from functools import lru_cache

import numpy as np

from .arrays import Floats

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within this many SDs.
MIN_P_VALUE = 1e-300  # A lower bound, so that a p-value never underflows to 0.
_NORMAL_LIMIT_DF = 1e7  # Above these degrees of freedom, t is treated as normal.
_MAX_FRACTION_TERMS = 10_000


def chi_squared_sf(statistic: float, df: int) -> float:
    """Return P(χ² > `statistic`). For `df` = 1, that is the two-sided p-value of z = √statistic.

    With h = statistic / 2, it is Σ hᵃ·e⁻ʰ / a! over a = df/2 − 1, df/2 − 2, … down to 0 or ½,
    plus erfc(√h) if `df` is odd (Abramowitz and Stegun, 26.4.4 and 26.4.5).
    """
    half_statistic = statistic / 2
    if not half_statistic > 0 or df < 1:
        return 1.0
    if half_statistic == math.inf:
        return MIN_P_VALUE
    is_odd = df % 2 == 1
    tail = math.erfc(math.sqrt(half_statistic)) if is_odd else 0.0
    for step in range(df // 2):
        power = step + 0.5 if is_odd else step
        log_factorial = math.lgamma(power + 1)
        tail += math.exp(power * math.log(half_statistic) - half_statistic - log_factorial)
    return min(max(tail, MIN_P_VALUE), 1.0)


def compute_independence_p_value(table: Floats) -> float:
    """Return the p-value of Pearson's χ² test of independence on the contingency `table`."""
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = float(((table - expected) ** 2 / expected).sum())
    return chi_squared_sf(statistic, (table.shape[0] - 1) * (table.shape[1] - 1))


def f_sf(statistic: float, numerator_df: int, denominator_df: float) -> float:
    """Return P(F > `statistic`), for `numerator_df` and `denominator_df` degrees of freedom."""
    if denominator_df > _NORMAL_LIMIT_DF or not statistic > 0:
        return chi_squared_sf(statistic * numerator_df, numerator_df)
    x = denominator_df / (denominator_df + numerator_df * statistic)
    return max(_compute_incomplete_beta(x, denominator_df / 2, numerator_df / 2), MIN_P_VALUE)


def compute_t_p_value(t: float, df: float) -> float:
    """Return P(|T| > |`t`|) for Student's T. An infinite `df` gives the normal distribution."""
    return f_sf(min(abs(t), 1e100) ** 2, 1, df)


@lru_cache(maxsize=1024)
def compute_t_critical_value(df: float) -> float:
    """Return the two-sided 95% critical value of Student's t for `df`, found by bisection."""
    if df > _NORMAL_LIMIT_DF:
        return Z_95
    low, high = Z_95, 1e6
    while high - low > 1e-11 * high:
        middle = math.sqrt(low * high)
        if compute_t_p_value(middle, df) > 0.05:
            low = middle
        else:
            high = middle
    return high


def _compute_incomplete_beta(x: float, a: float, b: float) -> float:
    """Return the regularized incomplete beta function Iₓ(a, b).

    Iₓ(a, b) = xᵃ(1 − x)ᵇ / (a·B(a, b)) / (1 + d₁/(1 + d₂/(1 + …)))
    The continued fraction is DLMF 8.17.22, evaluated by Lentz's method.
    """
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):  # The fraction converges quickly only below this bound.
        return 1 - _compute_incomplete_beta(1 - x, b, a)
    fraction, numerator_ratio, denominator_ratio = 1.0, 1.0, 0.0
    for term_index in range(1, _MAX_FRACTION_TERMS):
        m = term_index // 2
        if term_index % 2:  # noqa: SIM108
            coefficient = -(a + m) * (a + b + m)
        else:
            coefficient = m * (b - m)
        d = coefficient * x / ((a + term_index - 1) * (a + term_index))
        numerator_ratio = 1 + d / numerator_ratio or 1e-300
        denominator_ratio = 1 / (1 + d * denominator_ratio or 1e-300)
        fraction *= numerator_ratio * denominator_ratio
        if abs(numerator_ratio * denominator_ratio - 1) < 1e-15:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    log_powers = a * math.log(x) + b * math.log1p(-x)
    return math.exp(log_powers - log_beta) / (a * fraction)
