"""Columns of levels: their names, their codes, and the signs that two names are one level."""

import math
import numbers
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory._base.limits import MAX_LEVELS
from priory._base.types import Array
from priory._estimators.tables.columns import (
    Column,
    Distinct,
    distinct,
    is_missing,
    quote,
    some_of,
    tidy,
)
from priory._estimators.tables.date_text import parse_date

GAP = -1  # the code of an empty cell; those of unseen levels are lower

_FEWEST_TO_JUDGE = 12  # rows; among fewer, distinct values need not be identifiers
_DISTINCT_SHARE = 0.9  # of the rows, above which the values are identifiers
# People's names repeat by chance. They differ from real levels in that none is common.
_NAMES_DISTINCT_SHARE = 0.7
_NAMES_COMMONEST_SHARE = 0.03
_NEARLY_ALL = 0.9  # of the filled rows; if so many are unseen, the column may be the wrong one
_TRUTH_VALUES = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}


def standard_form(text: str) -> str:
    """Return text such that spaces and Unicode form make no difference."""
    return tidy(text if text.isascii() else unicodedata.normalize("NFKC", text))


def _spelling(cell: object) -> str:
    """Return a cell as text, which is "" for a gap."""
    if is_missing(cell):
        return ""
    # A column of integers turns to floats as soon as one is missing.
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool) and cell % 1 == 0:
        return str(math.floor(cell))
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def count_levels(column: Distinct) -> Counter[str]:
    """Return the number of rows that hold each level."""
    counts: Counter[str] = Counter()
    for cell, count in zip(column.cells, column.counts().tolist(), strict=True):
        counts[standard_form(_spelling(cell))] += count
    del counts[""]
    return counts


def are_identifiers(counts: Counter[str]) -> bool:
    n_rows = counts.total()
    if n_rows < _FEWEST_TO_JUDGE:
        return False
    none_is_common = max(counts.values()) <= _NAMES_COMMONEST_SHARE * n_rows
    return len(counts) > (_NAMES_DISTINCT_SHARE if none_is_common else _DISTINCT_SHARE) * n_rows


def case_variants(names: Iterable[str]) -> str:
    """Return words for the names that differ only in case, or "" if none do."""
    groups = defaultdict(list)
    for name in names:
        groups[name.casefold()].append(quote(name))
    return some_of([" and ".join(group) for group in groups.values() if len(group) > 1])


def _loose_form(name: str) -> str:
    """Return a name without what respelling changes: case, accents, separators, padding zeros."""
    name = name.casefold().strip("'\"")
    try:
        if re.fullmatch(r"[-+]?\d*[.,]\d+", name):
            return _spelling(float(name.replace(",", ".")))
    except ValueError:
        return name
    name = "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
    name = re.sub(r"(?<![\d.])0+(?=\d)", "", name)
    # The sign in "A-" means something, and so does the dash in "1-12".
    name = re.sub(r"(?<=[^\W\d])[-_. ]+(?=\w)|(?<=\d)[-_. ]+(?=[^\W\d])|\.$", "", name)
    return _TRUTH_VALUES.get(name, name)


def _kind_of(name: str) -> str:
    if re.fullmatch(r"[-+]?\d+", name):
        return "whole numbers"
    if re.fullmatch(r"[-+]?\d*\.\d+(e[-+]?\d+)?", name):
        return "fractions"
    if name in ("True", "False"):
        return "booleans"
    return "dates" if parse_date(name, "dmy") or parse_date(name, "mdy") else "text"


@dataclass(frozen=True)
class LeftOut:
    """A column that is not read."""

    @property
    def width(self) -> int:
        return 0


@dataclass(frozen=True)
class Categories:
    levels: tuple[str, ...]
    is_verbatim: bool = False  # as in files of format 1: names are only stripped, and "" is one

    def __post_init__(self) -> None:
        if isinstance(self.levels, str) or not all(isinstance(name, str) for name in self.levels):
            raise TypeError(f"the levels {quote(self.levels)} are not all text")
        if len(set(self.levels)) != len(self.levels):
            raise ValueError(f"the levels {quote(self.levels)} repeat")

    @property
    def width(self) -> int:
        return 0

    @classmethod
    def learn(cls, counts: Counter[str], notes: list[str]) -> "Categories":
        commonest = sorted(counts, key=lambda name: (-counts[name], name))[:MAX_LEVELS]
        levels = tuple(sorted(commonest))
        if variants := case_variants(levels):
            notes.append(
                f"has levels that differ only in case, which are kept apart: {variants}; if they "
                "mean the same, spell them alike"
            )
        return cls(levels)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {"": GAP} | {name: code for code, name in enumerate(self.levels)}

    @cached_property
    def _by_loose_form(self) -> dict[str, str]:
        return {_loose_form(name): name for name in self.levels}

    @cached_property
    def _kinds(self) -> set[str]:
        kinds = {_kind_of(name) for name in self.levels if name}
        return kinds | {"whole numbers"} if "fractions" in kinds else kinds

    def read(self, column: Column, notes: list[str]) -> Array:
        """Return the code of each row."""
        cells = distinct(column.values)
        codes, unseen = [], []
        for cell in cells.cells:
            code = self._codes.get(cell) if type(cell) is str else None
            if code is None:
                name = _spelling(cell) if self.is_verbatim else standard_form(_spelling(cell))
                code = self._codes.get(name)
                if code is None:
                    code = GAP - 1 - zlib.crc32(name.encode(errors="replace"))
                    unseen.append(name)
            codes.append(code)
        by_row = np.array(codes, np.int64)[cells.inverse]
        if unseen:
            notes.extend(self._doubts(unseen, by_row))
        return by_row

    def _doubts(self, unseen: list[str], codes: Array) -> list[str]:
        """Return the reason, if there is one, to think that unseen levels are not really new."""
        unseen = unseen[:MAX_LEVELS]  # enough to show a habit
        respelt = [
            f"{quote(name)} for {quote(known)}"
            for name in unseen
            if (known := self._by_loose_form.get(_loose_form(standard_form(name))))
        ]
        if respelt:
            return [
                f"has levels that look like known ones respelt: {some_of(respelt)}; they count as "
                "unseen, so spell them as in training"
            ]
        n_unseen = np.count_nonzero(codes < GAP)
        if n_unseen < max(_FEWEST_TO_JUDGE, _NEARLY_ALL * np.count_nonzero(codes != GAP)):
            return []
        strange = [name for name in unseen if _kind_of(name) not in self._kinds]
        if not self._kinds or len(strange) <= len(unseen) / 2:
            return []
        return [
            f"holds {_kind_of(strange[0])}, such as {quote(strange[0])}, and in training held "
            f"levels such as {quote(self.levels[-1])}; nearly every row counts as unseen, so check "
            "that it is the same column, coded the same way"
        ]
