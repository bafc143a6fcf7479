"""The target column: selection of labeled rows, label encoding and the positive class."""

from collections.abc import Collection, Sequence
lazy import shlex

import numpy as np

from ..table.categorical import (
    CategoricalArray,
    group_spellings,
    has_natural_order,
    match_known_level,
    normalize_levels,
    normalize_spelling,
)
from ..table.table import Table
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import pluralize, quote_text, suggest_name

MAX_CLASSES = 100
_MAX_SPELLINGS_PER_CLASS = 100  # Avoids normalizing a million values that cannot be classes.
RARE_CLASS_PROPORTION = 0.2  # A class of a binary target is rare below this proportion.
_MAX_MINORITY_PROPORTION = 0.45
_YES_NO_LABELS = (("0.0", "1.0"), ("no", "yes"), ("n", "y"), ("negative", "positive"))


def resolve_target_column(head: Table, name: str) -> str:
    """Return the column that `name` matches. Raise if `head` already has too many classes."""
    target = head.require_column(name, "choose the classes with --target")
    if not head.origin.is_in_memory:
        validate_class_count(head, target, len(group_spellings(head.count_sampled_values(target))))
    return target


def validate_class_count(table: Table, target: str, class_count: int) -> None:
    """Raise if `class_count`, the number of classes in column `target`, exceeds MAX_CLASSES."""
    if class_count > MAX_CLASSES:
        raise table.create_error(
            f"column {quote_text(target)} has more than {MAX_CLASSES} classes, which is the limit; "
            "it is probably a measurement or an id, so choose another --target"
        )


def select_labeled_rows(
    table: Table, target: str, diagnostics: Diagnostics, keep: Collection[str] = ()
) -> Table:
    """Return the rows of `table` with a label in column `target`, and report the skipped rows.

    The values in `keep` are labels even if they would otherwise count as missing.
    """
    is_unlabeled = table.read_text(target, keep).is_in([""])
    if is_unlabeled.all():
        raise table.create_error(
            f"column {quote_text(target)} is empty; use a file with labels, or another --target"
        )
    if not is_unlabeled.any():
        return table
    diagnostics.add(
        f"skipped {pluralize(int(is_unlabeled.sum()), 'row')} with no label in {quote_text(target)}"
    )
    return table.take(np.flatnonzero(~is_unlabeled))


def encode_labels(
    table: Table, target: str, diagnostics: Diagnostics, counts: Floats | None = None
) -> CategoricalArray:
    """Encode column `target`, which has no missing values. The levels are the classes, in order.

    `counts` holds the frequency weights of the rows, if there are any.
    """
    declared_order = table.columns[target].order
    validate_class_count(
        table, target, len(table.read_verbatim_text(target).levels) // _MAX_SPELLINGS_PER_CLASS
    )
    labels = normalize_levels(
        target, table.read_verbatim_text(target), diagnostics, counts, declared=declared_order
    )
    if len(labels.levels) < 2:
        raise table.create_error(format_single_class_error(labels.levels[0], target))
    validate_class_count(table, target, len(labels.levels))
    return labels


def format_single_class_error(label: str, target: str) -> str:
    """Return the error message for a `target` column whose only class is `label`."""
    return (
        f"the training rows have only one class, {quote_text(label)}, in column "
        f"{quote_text(target)}; add rows of another class, or choose another --target"
    )


def find_label_index(label: str, valid_labels: Sequence[str], noun: str, option: str) -> int:
    """Return the index of `label` in `valid_labels`. The error names `noun` and `option`."""
    matched_label = match_known_level(label, valid_labels)
    if matched_label not in valid_labels:
        raise DslrError(
            f"no {noun} {quote_text(label)} ({option}); {suggest_name(label, valid_labels)}"
        )
    return valid_labels.index(matched_label)


def resolve_positive_class(classes: Sequence[str], positive_label: str | None) -> int | None:
    """Return the index of `positive_label` in two `classes`, by default 1; None if multiclass."""
    if positive_label is None:
        return 1 if len(classes) == 2 else None
    if len(classes) != 2:
        raise DslrError(f"--positive needs two classes, not {len(classes)}; leave it out")
    return find_label_index(positive_label, classes, "class", "--positive")


def validate_default_positive_class(classes: Sequence[str], class_totals: Floats) -> None:
    """For --cost without --positive: raise unless the default, the last class, is a safe choice.

    The event of interest is usually the minority. Labels such as 0/1 and no/yes state which class
    it is, so those are questioned only if the first class is rare.
    """
    if len(classes) != 2:
        return
    is_conventional = (
        has_natural_order(classes) or tuple(map(normalize_spelling, classes)) in _YES_NO_LABELS
    )
    proportion = class_totals[0] / class_totals.sum()
    if 0 < proportion < (RARE_CLASS_PROPORTION if is_conventional else _MAX_MINORITY_PROPORTION):
        raise DslrError(
            f"--cost would take {quote_text(classes[1])} as the positive class, but "
            f"{quote_text(classes[0])} is the minority ({proportion:.0%}); name the class to "
            f"detect, as in --positive {shlex.quote(classes[0])}"
        )
