"""Dictionary-encoded string columns, and the ordering and spelling normalization of levels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..utils.arrays import Bools, Floats, Ints, RowIndexer
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.text import fold_name, format_conjunction, normalize_text, quote_text
from .numerals import is_missing, is_missing_text, parse_bare_number

MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MISSING_LEVEL = "(missing)"
_BOOLEAN_KEYS = {"true": "1.0", "false": "0.0"}
_NA_LIKE_NAMES = ("Na", "na", "Nan")  # Not missing: the symbol of sodium, or a person's name.
_REGION_CODES = {"EU", "EMEA", "APAC", "LATAM", "SA", "AS", "AF", "OC", "ASIA", "ZA"}


@dataclass(frozen=True)
class CategoricalArray:
    """A dictionary-encoded string column: row i is levels[codes[i]], and "" is missing."""

    codes: Ints
    levels: Sequence[str]

    @classmethod
    def from_cells(cls, cells: Sequence[str]) -> CategoricalArray:
        """Encode `cells`, with the levels in order of first occurrence."""
        index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return cls(np.fromiter(map(index.__getitem__, cells), np.int32, len(cells)), list(index))

    def to_list(self) -> list[str]:
        """Return the string of each row."""
        if len(self.codes) < len(self.levels):
            return [self.levels[code] for code in self.codes.tolist()]
        cells: list[str] = np.array(self.levels, dtype=object).take(self.codes).tolist()
        return cells

    def take(self, indexer: RowIndexer) -> CategoricalArray:
        """Return the rows that `indexer` selects. Unused levels are retained."""
        return CategoricalArray(self.codes[indexer], self.levels)

    def sum_by_level(self, weights: Floats | None = None) -> Floats:
        """Return the sum of the row `weights` (1 by default) for each level."""
        return np.bincount(self.codes, weights, len(self.levels)).astype(np.float64)

    def count_levels(self, weights: Floats | None = None) -> dict[str, int]:
        """Return the row count of each level that occurs, with optional frequency `weights`."""
        counts = zip(self.levels, self.sum_by_level(weights).tolist(), strict=True)
        return {level: int(count) for level, count in counts if count}

    def is_in(self, levels: Collection[str]) -> Bools:
        """Return the mask of the rows whose value is in `levels`."""
        matches: Bools = np.array([level in levels for level in self.levels], dtype=bool)
        return matches.take(self.codes)

    def rename_levels(self, new_names: Mapping[str, str]) -> CategoricalArray:
        """Return the array with `new_names` applied. Levels with the same new name are merged."""
        if not new_names:
            return self
        merged = CategoricalArray.from_cells([new_names.get(level, level) for level in self.levels])
        return merged.take(self.codes)

    def encode_with_levels(self, known_levels: Sequence[str]) -> Ints:
        """Return each row's index in `known_levels`, or len(known_levels) if it is absent."""
        index = _build_level_index(tuple(known_levels))
        new_codes = [index.get(level, len(known_levels)) for level in self.levels]
        return np.array(new_codes, dtype=np.int32).take(self.codes)


@lru_cache(maxsize=64)
def _build_level_index(levels: tuple[str, ...]) -> dict[str, int]:
    return {level: code for code, level in enumerate(levels)}


def find_missing_levels(levels: Collection[str]) -> list[str]:
    """Return the non-empty `levels` that denote a missing value.

    If `levels` contains another region code, NA means North America and is not missing.
    """
    exempt_levels = {*_NA_LIKE_NAMES, *(["NA"] if _REGION_CODES.intersection(levels) else [])}
    is_numeric = all(is_missing(level) or parse_bare_number(level) is not None for level in levels)
    is_na_value = is_missing if is_numeric else is_missing_text
    return [
        level for level in levels if level and level not in exempt_levels and is_na_value(level)
    ]


def is_missing_level(level: str) -> bool:
    """Return whether `level` is a non-empty NA value, without reference to any other level."""
    return bool(level) and level not in _NA_LIKE_NAMES and is_missing_text(level)


@lru_cache(maxsize=1 << 16)
def normalize_spelling(level: str) -> str:
    """Return a key that is equal for all variant spellings of `level`.

    For example, `Left`, `left` and `Left.` have one key, as do `1`, `01`, `1.0` and `TRUE`.
    """
    number = parse_bare_number(level)
    if number is not None and abs(number) < 2**53:
        return repr(number + 0.0)
    key = fold_name(level).rstrip(". ") or level
    return _BOOLEAN_KEYS.get(key, key)


def group_spellings(levels: Iterable[str]) -> dict[str, list[str]]:
    """Group `levels` by their `normalize_spelling` key."""
    variants_by_key = defaultdict(list)
    for level in levels:
        variants_by_key[normalize_spelling(level)].append(level)
    return variants_by_key


def sort_levels(levels: Collection[str], declared: Sequence[str] = ()) -> list[str]:
    """Sort `levels` in `declared` order, else natural order, else lexicographically; "" is last."""
    non_missing = sorted(level for level in levels if level)
    if declared:
        ranks = {level: rank for rank, level in enumerate(declared)}
        non_missing.sort(key=lambda level: ranks.get(level, len(ranks)))
    elif sort_keys := _compute_natural_sort_keys(non_missing):
        non_missing.sort(key=sort_keys.__getitem__)
    return non_missing + [""] * ("" in levels)


def has_natural_order(levels: Collection[str]) -> bool:
    """Return whether `levels` are all numbers, all months or all weekdays."""
    return bool(_compute_natural_sort_keys(levels))


def _compute_natural_sort_keys(levels: Collection[str]) -> dict[str, float]:
    """Return sort keys if `levels` are all numbers, all months or all weekdays, or else {}."""
    if all(parse_bare_number(level) is not None for level in levels):
        return {level: parse_bare_number(level) or 0 for level in levels}
    for names in (MONTHS, WEEKDAYS):
        ranks = {spelling: rank for rank, name in enumerate(names) for spelling in (name, name[:3])}
        if all(level.lower() in ranks for level in levels):
            return {level: ranks[level.lower()] for level in levels}
    return {}


def map_rare_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each rare variant spelling in `counts` to the most frequent spelling of its group.

    A group with two frequent variants is not merged, since its spellings may be distinct values.
    """
    replacements: dict[str, str] = {}
    for variants in group_spellings(counts).values():
        canonical, *others = sorted(variants, key=counts.__getitem__, reverse=True)
        max_count = max(counts[canonical] / 20, min(counts[canonical] / 3, 2))
        if all(counts[other] <= max_count for other in others):
            replacements |= dict.fromkeys(others, canonical)
    return replacements


def map_unknown_spellings(known_levels: Sequence[str], levels: Iterable[str]) -> dict[str, str]:
    """Map each of `levels` that `known_levels` lacks to its only variant there, or to "" if NA.

    Any other unknown level is omitted.
    """
    unknown_levels = sorted(set(levels).difference(known_levels))
    variants_by_key, replacements = group_spellings(known_levels) if unknown_levels else {}, {}
    for level in unknown_levels:
        variants = variants_by_key.get(normalize_spelling(level), [])
        if level and is_missing(level) and not (variants and level in _NA_LIKE_NAMES):
            replacements[level] = ""
        elif len(variants) == 1:
            replacements[level] = variants[0]
    return replacements


def map_label_variants(known_levels: Sequence[str], levels: Collection[str]) -> dict[str, str]:
    """Map variant spellings in `levels` to those of `known_levels` that `levels` lacks.

    If a known level itself occurs in `levels`, its variants there are distinct labels.
    """
    return {
        variant: canonical
        for variant, canonical in map_unknown_spellings(known_levels, levels).items()
        if canonical and canonical not in levels
    }


def match_known_level(spelling: str, known_levels: Sequence[str]) -> str:
    """Return the entry of `known_levels` that the user's `spelling` denotes, or it normalized."""
    level = "" if spelling == MISSING_LEVEL else normalize_text(spelling)
    return map_unknown_spellings(known_levels, [level]).get(level, level)


def merge_spellings(
    column: str, text: CategoricalArray, replacements: Mapping[str, str], diagnostics: Diagnostics
) -> CategoricalArray:
    """Apply `replacements` to the levels of `text`, and report them for `column`."""
    if examples := [
        f"{quote_text(variant)} as {quote_text(canonical)}"
        for variant, canonical in replacements.items()
        if canonical
    ]:
        message = f"column {quote_text(column)}: read {EXAMPLES_PLACEHOLDER}"
        diagnostics.add(message, examples=examples, redaction="variant spellings as one")
    return text.rename_levels(replacements)


def normalize_levels(
    column: str,
    text: CategoricalArray,
    diagnostics: Diagnostics,
    counts: Floats | None = None,
    *,
    declared: Sequence[str] = (),
    protected_levels: Collection[str] = (),
) -> CategoricalArray:
    """Return `text` with rare spellings merged, unused levels dropped and the others sorted.

    `counts` holds frequency weights, and `declared` the level order of `column`, if any. A level
    in `declared` or `protected_levels` is never replaced.
    """
    level_counts = text.count_levels(counts)
    protected_levels = {*protected_levels, *declared}
    replacements = {
        variant: canonical
        for variant, canonical in map_rare_spellings(level_counts).items()
        if variant not in protected_levels
    }
    levels = sort_levels([level for level in level_counts if level not in replacements], declared)
    for variants in group_spellings(levels).values():
        if len(variants) > 1:
            message = (
                f"column {quote_text(column)}: {EXAMPLES_PLACEHOLDER} may be different values, "
                "so they are not merged; if they mean one value, spell them identically"
            )
            spellings = format_conjunction(list(map(quote_text, variants)))
            diagnostics.add(message, examples=[spellings], redaction="some similar spellings")
    return CategoricalArray(
        merge_spellings(column, text, replacements, diagnostics).encode_with_levels(levels), levels
    )


def align_labels(
    column: str, text: CategoricalArray, classes: Sequence[str], diagnostics: Diagnostics
) -> CategoricalArray:
    """Return the true labels `text` of `column`, with variant spellings mapped to `classes`."""
    counts = text.count_levels()
    replacements = {
        variant: canonical
        for variant, canonical in map_rare_spellings(counts).items()
        if variant not in classes
    }
    frequent_levels = [level for level in counts if level not in replacements]
    class_by_level = map_label_variants(classes, frequent_levels)
    replacements = {
        variant: class_by_level.get(canonical, canonical)
        for variant, canonical in replacements.items()
    } | class_by_level
    return merge_spellings(column, text, replacements, diagnostics)
