"""Cell formatting for the effects table, with the fixed decimals that journals require."""

from ..inference.coefficients import Coefficient
from ..inference.effects_table import COLLINEAR, EffectRow

_MIN_RATIO, _MAX_RATIO = 0.001, 1000
_SMALL_RATIO = 0.02  # Below this, rounding to two decimals can cause a relative error of 25%.


def format_estimate(row: EffectRow, label: str) -> str:
    """Format the odds ratio of `row` for class `label`, with the reason if it has no interval.

    A collinear term's odds ratio is not identifiable, so only the reason is returned.
    """
    if row.no_interval_reason == COLLINEAR:
        return COLLINEAR
    suffix = f" ({row.no_interval_reason})" * bool(row.no_interval_reason)
    return format_odds_ratio(row.by_class[label]) + suffix


def format_odds_ratio(coefficient: Coefficient | None) -> str:
    """Format the odds ratio of `coefficient` and its interval, such as `1.43 (1.09 to 1.86)`.

    Use three decimals if both bounds round to the same value, or any value is below _SMALL_RATIO.
    """
    if coefficient is None:
        return ""
    if coefficient.is_reference:
        return "1 (reference)"
    inference = coefficient.inference
    bounds = [inference.odds_low, inference.odds_high] if inference else []
    has_equal_bounds = len({f"{bound:.2f}" for bound in bounds}) == 1
    decimals = 3 if has_equal_bounds or min([coefficient.odds_ratio, *bounds]) < _SMALL_RATIO else 2

    def format_ratio(ratio: float) -> str:
        if ratio < _MIN_RATIO:
            return f"<{_MIN_RATIO}"
        return f">{_MAX_RATIO:,}" if ratio > _MAX_RATIO else f"{ratio:.{decimals}f}"

    interval = f" ({' to '.join(map(format_ratio, bounds))})" if bounds else ""
    return format_ratio(coefficient.odds_ratio) + interval


def format_marginal_effect(coefficient: Coefficient) -> str:
    """Format the marginal effect of `coefficient` and its interval, in percentage points."""
    if not (marginal := coefficient.marginal):
        return ""
    estimate = f"{100 * marginal.effect:+.1f}"
    if marginal.low is None or marginal.high is None:
        return estimate
    return f"{estimate} ({100 * marginal.low:+.1f} to {100 * marginal.high:+.1f})"


def format_coefficient_p_value(coefficient: Coefficient) -> str:
    """Format the p-value of `coefficient`, or return "" if it has none."""
    return format_p_value(coefficient.inference.p_value) if coefficient.inference else ""


def format_p_value(p_value: float) -> str:
    """Format `p_value` with two decimals, with three below 0.1, or as `<0.001`."""
    if p_value < 0.001:
        return "<0.001"
    return f"{p_value:.3f}" if p_value < 0.1 else f"{p_value:.2f}"


def format_count(count: float | None) -> str:
    """Format `count` with thousands separators, or return "" if it is None."""
    return "" if count is None else f"{count:,}"
