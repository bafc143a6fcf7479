"""Conclusions and evidence tables of histogram.py, scatter_plot.py and pair_plot.py."""

import csv
import io
import math
import re
import shlex

from .. import hogwarts
from ..analysis.exploration import DecisionBoundary, Exploration
from ..analysis.similarity import FeaturePair
from ..courses import MIN_KS_DISTANCE, REDUNDANT_CORRELATION
from ..training.association import FeatureAssociation
from ..training.backward_elimination import ELIMINATION_ALPHA
from ..utils.text import format_conjunction, pluralize
from .formatting import add_title, format_grid, join_lines, join_paragraphs

_MAX_ROWS = 40
_STRONG_SIMILARITY = 0.7  # At this value, either feature explains about half the other's variance.


def format_homogeneity_conclusion(exploration: Exploration) -> str:
    """Return a sentence that names the features of `exploration` that are homogeneous."""
    names, target = exploration.homogeneous_features, exploration.schema.target
    if len(exploration.associations) == 1 and not names:
        return f"{exploration.features_by_homogeneity[0]} is not homogeneous across {target}"
    if not names:
        most_homogeneous = exploration.features_by_homogeneity[0]
        return f"No feature is homogeneous across {target}; {most_homogeneous} differs least"
    verb = "is" if len(names) == 1 else "are"
    return f"{format_conjunction(names)} {verb} homogeneous across {target}"


def format_homogeneity_report(exploration: Exploration, homogeneous_features: list[str]) -> str:
    """Return the conclusion, each feature's statistics, significant subgroups and the criteria.

    `homogeneous_features` is in ascending order of distance.
    """
    associations, ranked_features = exploration.associations, exploration.features_by_homogeneity
    criteria = [
        "Distance is the maximum over pairs of classes: Kolmogorov-Smirnov for a numeric feature,",
        "total variation for a categorical one. Homogeneous means that no distance exceeds both",
        f"{MIN_KS_DISTANCE} and its critical value, and that means and dispersions are similar.",
    ]
    if len(homogeneous_features) > 1:
        best_by_variance = min(
            homogeneous_features, key=lambda name: associations[name].explained_variance
        )
        best_by_distance = homogeneous_features[0]
        criteria.append(
            f"Variance explained and the distance both favor {best_by_variance}."
            if best_by_variance == best_by_distance
            else f"Variance explained favors {best_by_variance}; "
            f"the distance favors {best_by_distance}."
        )
    rows = [
        [
            name,
            *_format_association_cells(associations[name]),
            "homogeneous" * (name in homogeneous_features),
        ]
        for name in ranked_features
    ]
    if len(rows) > _MAX_ROWS + 1:
        ellipsis_row = [f"… {len(rows) - _MAX_ROWS:,} more", "", "", "", ""]
        rows[_MAX_ROWS // 2 : -_MAX_ROWS // 2] = [ellipsis_row]
    table = format_grid(
        [["Feature", "Distance", "Variance explained", "Dispersion ratio", ""], *rows]
    )
    subgroups = [format_subgroup(exploration, name) for name in exploration.subgroups]
    subgroup_section = add_title(
        "Homogeneous except for a significant subgroup", join_lines(*subgroups[:_MAX_ROWS])
    )
    conclusion = join_lines(f"{format_homogeneity_conclusion(exploration)}.")
    return join_paragraphs(
        [conclusion, table, subgroup_section if subgroups else "", join_lines(*criteria)]
    )


def format_subgroup(exploration: Exploration, name: str) -> str:
    """Return a clause that compares the class rate inside and outside feature `name`'s subgroup."""
    subgroup = exploration.subgroups[name]
    digits = 0 if max(subgroup.class_proportion, subgroup.complement_proportion) >= 0.1 else 1
    condition = f"where {name} is {subgroup.group} ({pluralize(subgroup.row_count, 'row')})"
    outcome = f"{exploration.schema.target} is {subgroup.label}"
    return (
        f"{condition}, {outcome} for {subgroup.class_proportion:.{digits}%}, "
        f"against {subgroup.complement_proportion:.{digits}%} elsewhere"
    )


def _format_association_cells(association: FeatureAssociation) -> list[str]:
    ratio = (
        "categorical"
        if math.isnan(association.dispersion_ratio)
        else f"{association.dispersion_ratio:.2f}"
    )
    return [f"{association.distance:.3f}", f"{association.explained_variance:.4f}", ratio]


def format_similarity_conclusion(pair: FeaturePair, chosen_by_user: bool) -> str:
    """Return a sentence on the similarity of `pair`, ranked first unless `chosen_by_user`."""
    names, similarity = f"{pair.x} and {pair.y}", _format_similarity(pair)
    if chosen_by_user:
        return f"{names}: {similarity}"
    if abs(pair.value) < _STRONG_SIMILARITY:
        return f"No two features are very similar; the closest are {names}: {similarity}"
    if pair.determining_feature and round(pair.value, 9) == 1:
        dependent_feature = pair.x if pair.determining_feature == pair.y else pair.y
        return f"{pair.determining_feature} determines {dependent_feature}: {similarity}"
    return f"{names} are the most similar features: {similarity}"


def _format_similarity(pair: FeaturePair) -> str:
    return f"{pair.measure} = {pair.value:.3f}"


def format_similarity_report(conclusion: str, runners_up: list[FeaturePair]) -> str:
    """Return `conclusion`, followed by a table of `runners_up` if there are any."""
    rows = [[pair.x, pair.y, f"{pair.measure} =", f"{pair.value:.3f}"] for pair in runners_up]
    table = add_title("Runners-up", format_grid(rows, left_aligned=(0, 1))) if rows else ""
    return join_paragraphs([join_lines(conclusion), table])


def format_boundary_conclusion(boundary: DecisionBoundary, chosen_by_user: bool) -> str:
    """Return a sentence on the features of `boundary`, ranked first unless `chosen_by_user`."""
    pair = boundary.pair
    claim = "" if chosen_by_user else " separate the classes best"
    return f"{pair.x} and {pair.y}{claim}: {_format_similarity(pair)}"


def format_boundary_accuracy(boundary: DecisionBoundary) -> str:
    """Return a sentence that compares the training accuracy of `boundary` with the null model's."""
    baseline = f"null model {boundary.base_rate:.1%}"
    accuracy = f"{boundary.accuracy:.1%} accurate on all rows, imputed ones too"
    return f"A model of the two is {accuracy} ({baseline})"


def format_selection_conclusion(exploration: Exploration) -> str:
    """Return a sentence that counts the numeric and categorical features `exploration` selects."""
    selected_numeric_count = sum(
        name in exploration.numbers for name in exploration.selected_features
    )
    selected_categorical_count = len(exploration.selected_features) - selected_numeric_count
    categorical_count = len(exploration.associations) - len(exploration.numbers)
    phrases = []
    if exploration.numbers:
        phrases.append(
            _format_selected_count(
                selected_numeric_count,
                len(exploration.numbers),
                "numeric feature",
                "numeric features",
            )
        )
    if selected_categorical_count or not phrases:
        phrases.append(
            _format_selected_count(
                selected_categorical_count,
                categorical_count,
                "categorical feature",
                "categorical features",
            )
        )
    return f"Keep {' and '.join(phrases)}"


def _format_selected_count(
    selected_count: int, total_count: int, singular: str, plural: str
) -> str:
    if selected_count < total_count:
        noun = singular if total_count == 1 else plural
        return f"{selected_count or 'none'} of the {total_count:,} {noun}"
    return {1: f"the {singular}", 2: f"both {plural}"}.get(
        total_count, f"all {total_count:,} {plural}"
    )


def format_selection_report(exploration: Exploration, dropped_features: dict[str, str]) -> str:
    """Return each feature's verdict, the rule, and a --features list without `dropped_features`."""
    selected_features = [
        name for name in exploration.schema.features if name not in dropped_features
    ]
    rows = [
        [
            name,
            f"{exploration.associations[name].explained_variance:.4f}",
            _format_selection_verdict(exploration, name),
        ]
        for name in exploration.schema.features
    ]
    homogeneity_clause = "differs little between the classes"
    significance_clause = (
        f", and is also not significant given the others (p > {ELIMINATION_ALPHA})"
    )
    if hogwarts.is_target(exploration.schema.target):
        homogeneity_clause, significance_clause = "is homogeneous across the classes", ""
    rule = (
        f"A feature is dropped if it {homogeneity_clause}, or correlates with a stronger one",
        f"(|r| >= {REDUNDANT_CORRELATION}){significance_clause}.",
    )
    table = format_grid([["Feature", "Variance explained", "Verdict"], *rows], left_aligned=(0, 2))
    option = f"--features {_quote_feature_list(selected_features)}" if selected_features else ""
    return join_paragraphs(
        [
            join_lines(f"{format_selection_conclusion(exploration)}."),
            table,
            join_lines(*rule),
            join_lines(option),
        ]
    )


def _format_selection_verdict(exploration: Exploration, name: str) -> str:
    if name in exploration.dropped_features:
        return f"drop: {exploration.dropped_features[name]}"
    return (
        "keep: informative given the others"
        if exploration.associations[name].is_homogeneous
        else "keep"
    )


def _quote_feature_list(names: list[str]) -> str:
    """Return `names` as one shell argument, in the CSV form that --features parses."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(names)
    text = buffer.getvalue()
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'
