"""Sentences that describe the direction of each variable's effect on the prediction."""

from collections.abc import Iterable

from ..analysis.directions import Direction, Trend
from ..encoders.products import ProductEncoder
from ..inference.effects_table import EffectRow
from ..table.categorical import MISSING_LEVEL
from .context import ReportContext
from .markup import format_outcome, quote_name


def select_directions(context: ReportContext, term_names: Iterable[str]) -> list[Direction]:
    """Return one direction for each variable behind `term_names` whose effect is established."""
    directions = {
        direction.variable: direction
        for name in term_names
        if not _is_direction_unreliable(context, name)
        for direction in context.directions.get(name, ())
    }
    return list(directions.values())


def describe_direction(context: ReportContext, direction: Direction) -> str:
    """Return the sentences that state `direction` for the model's positive class or order."""
    model, variable = context.model, quote_name(direction.variable)
    target = model.schema.target
    event = (
        format_outcome(target, model.positive)
        if model.positive
        else f"a higher {quote_name(target)}"
    )
    match direction.trend:
        case Trend.NON_MONOTONIC:
            return f"The effect of {variable} both rises and falls."
        case Trend.HETEROGENEOUS:
            return f"The direction of the effect of {variable} depends on the other columns."
        case Trend.BY_LEVEL:
            sentence = _describe_levels(context, direction, event)
        case _:
            comparative = "more" if direction.trend is Trend.INCREASING else "less"
            qualifier = "" if direction.is_exact else ", on the whole"
            sentence = f"A higher {variable} makes {event} {comparative} likely{qualifier}."
    if direction.reverses_on_adjustment:
        sentence += " The sign reverses on adjustment: the crude association is the opposite."
    return sentence


def _describe_levels(context: ReportContext, direction: Direction, event: str) -> str:
    variable = quote_name(direction.variable)
    lowest, highest = (quote_name(level or MISSING_LEVEL) for level in direction.extreme_levels)
    if len(context.model.schema.features[direction.variable] or ()) == 2:
        return f"Where {variable} is {highest} and not {lowest}, {event} is more likely."
    scope = "levels" if direction.compares_all_levels else "frequent levels"
    return (
        f"Among the {scope} of {variable}, {event} is most likely with {highest} and "
        f"least likely with {lowest}."
    )


def _is_direction_unreliable(context: ReportContext, name: str) -> bool:
    """Return whether the term is collinear, is in --interact, or has no significant coefficient."""
    if context.training is None or name in context.training.collinear:
        return True
    products = [product for product, _ in context.model.design.select_encoders(ProductEncoder)]
    if any(name in (product.group_name, *product.input_levels) for product in products):
        return True
    if not (context.effects and context.effects.has_intervals):
        return False
    groups = [group for group in context.effects.groups if name in group.encoder_names]
    return not any(_is_significant(row) for group in groups for row in group.rows)


def _is_significant(row: EffectRow) -> bool:
    inference = row.first_coefficient.inference
    return inference is not None and not inference.low <= 0 <= inference.high
