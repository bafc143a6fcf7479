"""Tokenization of free text into words, and of lists such as `rice, salt, ham` into items."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..stats import mean
from ..table.categorical import CategoricalArray
from ..table.numerals import sample_distinct_cells
from ..utils.arrays import Ints, RowIndexer, sort_unique, take_ragged_rows
from .identifiers import EMAIL_ADDRESS

_CELL_TERMINATOR = "\0"  # No input file may contain this character.
_LIST_DELIMITERS = ",;|"
_MAX_WORDS_PER_ITEM = 2.5
# A token that occurs in only a few clusters (one person's rows each) may be personal data.
MIN_SAVED_CLUSTERS, MIN_DISPLAYED_CLUSTERS = 2, 5
_MIN_MULTI_SELECT_LEVELS = 12  # With fewer combinations, one-hot encoding loses nothing.
_MAX_MULTI_SELECT_ITEMS = 100
_MAX_UNSPACED_NAME_LENGTH = 4  # In characters, as in a Chinese or Japanese personal name.

# Version 1 only splits at punctuation. Version 2 also redacts personal data, keeps emoticons, and
# splits unspaced scripts into characters. A saved model keeps the version that it was trained with.
TOKENIZER_VERSION = 2
_LONG_DIGIT_STRING = r"\d(?:[ \xa0.()/\u2010-\u2015\u2212-]{0,3}+\d){6,}"  # Seven digits or more.
_EMOTICON = r"[:;=]['^-]?(?:[)(\]\[|/]++|[dp])(?![\w/])|<3(?!\d)|\^_?\^|-_-"
# Thai, Lao, Myanmar, Khmer, kana and CJK ideographs. Each character becomes a token, so the
# encoder's pairs of adjacent tokens are character bigrams.
_UNSPACED_CHARACTER = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U000323af]"
)
# Punctuation inside a protected token is mapped to Unicode noncharacters while the text is split.
_PROTECTED_PUNCTUATION = ":;='^-)(][|/<>_"
_NONCHARACTERS = "".join(chr(0xFDD0 + index) for index in range(len(_PROTECTED_PUNCTUATION)))
_PROTECT = str.maketrans(_PROTECTED_PUNCTUATION, _NONCHARACTERS)
_UNPROTECT = str.maketrans(_NONCHARACTERS, _PROTECTED_PUNCTUATION)


@dataclass(frozen=True)
class Tokenizer:
    """How a text column is split into tokens."""

    is_list: bool  # Whether the tokens are the items of a delimited list, rather than words.
    version: int = TOKENIZER_VERSION


@dataclass(frozen=True)
class TokenizedColumn:
    """A tokenized text column in compressed sparse row layout.

    Row i holds tokens[j] for each j in codes[row_starts[i]:row_starts[i + 1]], in that order.
    """

    tokens: Sequence[str]
    codes: Ints
    row_starts: Ints

    @classmethod
    def from_text(cls, text: CategoricalArray, tokenizer: Tokenizer) -> TokenizedColumn:
        """Tokenize `text` with `tokenizer`.

        The distinct cells are joined and split in one pass, which is much faster than cell by cell.
        """
        distinct_codes, cell_indices = np.unique(text.codes, return_inverse=True)
        cells = (
            text.levels[code].replace(_CELL_TERMINATOR, " ") for code in distinct_codes.tolist()
        )
        joined_text = f"{_CELL_TERMINATOR.join(cells)}{_CELL_TERMINATOR}".casefold()
        if tokenizer.version > 1:
            joined_text = (
                _redact_personal_data(joined_text)
                if tokenizer.is_list
                else _preprocess_prose(joined_text)
            )
        tokens = _split_items(joined_text) if tokenizer.is_list else _split_words(joined_text)
        code_by_token: dict[str, int] = defaultdict(count().__next__)
        terminator_code = code_by_token[_CELL_TERMINATOR]
        codes = np.fromiter(map(code_by_token.__getitem__, tokens), np.intp, len(tokens))
        terminator_indices = np.flatnonzero(codes == terminator_code)
        row_starts = np.append(0, terminator_indices - np.arange(len(terminator_indices)))
        vocabulary = [
            token if token.isascii() else token.translate(_UNPROTECT) for token in code_by_token
        ]
        return cls(vocabulary, codes[codes != terminator_code], row_starts).take(cell_indices)

    def take(self, rows: RowIndexer) -> TokenizedColumn:
        """Return the subset selected by `rows`, with the same vocabulary."""
        row_starts, code_indices = take_ragged_rows(self.row_starts, rows)
        return TokenizedColumn(self.tokens, self.codes[code_indices], row_starts)


def _preprocess_prose(text: str) -> str:
    """Separate unspaced characters, redact personal data, and protect emoticons in `text`."""
    text = _redact_personal_data(_separate_unspaced_characters(text))
    return re.sub(_EMOTICON, lambda match: _protect_token(_normalize_emoticon(match[0])), text)


def _separate_unspaced_characters(text: str) -> str:
    return text if text.isascii() else re.sub(_UNSPACED_CHARACTER, r" \g<0> ", text)


def _redact_personal_data(text: str) -> str:
    """Replace e-mail addresses and long digit strings, so that no vocabulary can hold them."""
    if "@" in text:
        text = re.sub(EMAIL_ADDRESS, _protect_token("<email>"), text)
    return re.sub(_LONG_DIGIT_STRING, _protect_token("<number>"), text)


def _normalize_emoticon(emoticon: str) -> str:
    """Return the eyes and the mouth of a sideways face, so that :-))) and :) are one token."""
    return emoticon[0] + emoticon[-1] if emoticon[0] in ":;=" else emoticon


def _protect_token(token: str) -> str:
    return f" {token.translate(_PROTECT)} "


def format_token(token: str) -> str:
    """Return `token` for display: a character bigram is written without its separating space."""
    return re.sub(f"(?<={_UNSPACED_CHARACTER}) (?={_UNSPACED_CHARACTER})", "", token)


def _split_words(text: str) -> list[str]:
    """Split `text` at whitespace and punctuation, except for an apostrophe inside a word.

    A symbol such as $ or ! is a separate token. Using Unicode categories keeps combining marks,
    such as Hindi vowel signs, inside their words.
    """
    text = text.replace("’", "'")
    for character in set(text) - {"'"}:
        category = unicodedata.category(character)
        if character in f"{_CELL_TERMINATOR}!?" or category in ("Sc", "So"):
            text = text.replace(character, f" {character} ")
        elif category[0] in "PS":
            text = text.replace(character, " ")
    return f" {text}".replace(" '", " ").replace("' ", " ").split()


def _split_items(text: str) -> list[str]:
    for delimiter in _LIST_DELIMITERS:
        text = text.replace(delimiter, ",")
    items = text.replace(_CELL_TERMINATOR, f",{_CELL_TERMINATOR},").split(",")
    # A list in Python or JSON syntax also has brackets and quotes.
    stripped_items = (" ".join(item.strip(" []'\"").split()) for item in items)
    return list(filter(None, stripped_items))


def are_lists(cells: Collection[str]) -> bool:
    """Return whether most `cells` are delimited lists whose items have only a word or two."""
    sample = sample_distinct_cells(cells)
    items_by_cell = [re.split(f"[{_LIST_DELIMITERS}]", cell) for cell in sample]
    if 2 * sum(len(items) > 1 for items in items_by_cell) <= len(sample):
        return False
    word_counts = [len(item.split()) for items in items_by_cell for item in items]
    return mean(np.array(word_counts, dtype=float)) <= _MAX_WORDS_PER_ITEM


def is_multi_select(cells: Collection[str]) -> bool:
    """Return whether the distinct `cells` are varying subsets of a few items, as in a survey."""
    if len(cells) < _MIN_MULTI_SELECT_LEVELS:
        return False
    sample = sample_distinct_cells(cells)
    if 2 * sum(bool(re.search(f"[{_LIST_DELIMITERS}]", cell)) for cell in sample) <= len(sample):
        return False
    selections = [set(_split_items(cell.casefold())) for cell in sample]
    item_count = len(set().union(*selections))
    has_variable_length = len(set(map(len, selections))) > 1
    return has_variable_length and item_count <= min(len(sample) / 2, _MAX_MULTI_SELECT_ITEMS)


def _are_unspaced_prose(cells: Collection[str]) -> bool:
    lengths = [len(re.findall(_UNSPACED_CHARACTER, cell)) for cell in sample_distinct_cells(cells)]
    return sum(lengths) > _MAX_UNSPACED_NAME_LENGTH * len(lengths)


def are_prose(cells: Collection[str]) -> bool:
    """Return whether `cells` average at least two words or items, and are not personal names."""
    if not all(map(str.isascii, cells)) and _are_unspaced_prose(cells):
        return True
    words_by_cell = [
        re.split(rf"[\s{_LIST_DELIMITERS}]+", cell) for cell in sample_distinct_cells(cells)
    ]
    word_counts = np.array([len(words) for words in words_by_cell], dtype=float)
    if not words_by_cell or mean(word_counts) < 2:
        return False
    name_proportion = sum(map(_is_person_name, words_by_cell)) / len(words_by_cell)
    return name_proportion < 0.8 or _are_long_lists(cells)


def _is_person_name(words: list[str]) -> bool:
    """Return whether `words` are at most six, and all capitalized."""
    is_capitalized = all(word.lstrip('("')[:1].isupper() for word in words)
    return is_capitalized and len(words) <= 6


def _are_long_lists(cells: Collection[str]) -> bool:
    """Return whether over a tenth of `cells` have three or more items.

    `Drama, Comedy, War` is capitalized like `Surname, Name`, but the latter has only two items.
    """
    item_counts = [
        len(re.split(f"[{_LIST_DELIMITERS}]", cell)) for cell in sample_distinct_cells(cells)
    ]
    return 10 * sum(item_count > 2 for item_count in item_counts) > len(item_counts)


def count_clusters_per_code(codes: Ints, cluster_ids: Ints) -> tuple[Ints, Ints]:
    """Return the sorted distinct `codes`, and the number of distinct `cluster_ids` of each."""
    cluster_count = int(cluster_ids.max(initial=0)) + 1
    codes_per_cluster = sort_unique(codes * cluster_count + cluster_ids) // cluster_count
    starts = np.flatnonzero(np.diff(codes_per_cluster, prepend=-1))
    return codes_per_cluster[starts], np.diff(starts, append=len(codes_per_cluster))
