"""Paired per-side numeric columns, such as WRank and LRank. Each pair gives one difference."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..table.table import Table
from ..utils.arrays import Floats
from ..utils.text import fold_name, quote_text, split_name_words


def match_side_columns(
    table: Table, team_columns: Sequence[str], features: Sequence[str]
) -> dict[str, str]:
    """Map each first-side column in `features` to its second-side counterpart.

    The names of a pair differ as the two `team_columns` do. Raise if a feature is unpaired.
    """
    first_words, second_words = (split_name_words(name).split() for name in team_columns)
    first_affix = next(
        (word for word in first_words if word not in second_words), fold_name(team_columns[0])
    )
    second_affix = next(
        (word for word in second_words if word not in first_words), fold_name(team_columns[1])
    )
    name_by_key = {
        fold_name(name): name
        for name in (table.require_column(feature, "--features") for feature in features)
    }
    pairs = {}
    for key, name in name_by_key.items():
        candidate_keys = [key.replace(first_affix, second_affix)]
        if key.startswith(first_affix[0]):
            candidate_keys.append(second_affix[0] + key[1:])
        if key.endswith(first_affix[0]):
            candidate_keys.append(key[:-1] + second_affix[0])
        if matching_keys := [
            candidate
            for candidate in candidate_keys
            if candidate != key and candidate in name_by_key
        ]:
            pairs[name] = name_by_key[matching_keys[0]]
    paired_names = [*pairs, *pairs.values()]
    if unpaired_names := [name for name in name_by_key.values() if paired_names.count(name) != 1]:
        raise table.create_error(
            f"{quote_text(unpaired_names[0])} has no counterpart for the other side; "
            "with --winner-first or --neutral, --features takes pairs such as "
            f"{first_affix}_rank,{second_affix}_rank"
        )
    return pairs


def compute_side_differences(table: Table, pairs: Mapping[str, str]) -> dict[str, Floats]:
    """Return the first minus the second column of each of `pairs`; 0 where either is missing."""
    differences = {}
    for pair in pairs.items():
        first, second = (
            table.read_numbers(table.require_column(name, "the model needs it")) for name in pair
        )
        differences[" − ".join(pair)] = np.nan_to_num(first - second)
    return differences
