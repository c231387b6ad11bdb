"""Decides from the training rows what kind of thing a column holds."""

import datetime as dt
import re
from collections.abc import Callable
from typing import TypeAlias

from priory._estimators.tables.categories import Categories, LeftOut, are_identifiers, count_levels
from priory._estimators.tables.columns import (
    FEW_LEVELS,
    Column,
    Distinct,
    as_plain_floats,
    distinct,
    is_gap,
    quote,
)
from priory._estimators.tables.date_text import ORDERS, parse_date, parse_duration, parse_time
from priory._estimators.tables.dates import Dates, Durations, TimesOfDay
from priory._estimators.tables.numerals import STRAY, Numbers, are_codes, parse_numerals

# Each has a `width`: how many numbers it gives for a cell.
Format: TypeAlias = Numbers | Dates | TimesOfDay | Durations | Categories | LeftOut
FORMATS: dict[str, type[Format]] = {
    "numbers": Numbers,
    "dates": Dates,
    "times of day": TimesOfDay,
    "durations": Durations,
    "categories": Categories,
    "left out": LeftOut,
}

_SAMPLE = 200  # distinct cells that are enough to tell whether a column is dates
_STRAY_SHARE = 0.1  # of distinct cells; with more that are not numbers, they may be identifiers
_SHORT_DATE = re.compile(r"\d{4}[-/]\d\d")  # a month, but "2011-12" may be a school year


def learn_format(column: Column, notes: list[str]) -> Format:
    """Return how to read a column, adding to `notes` whatever deserves a warning."""
    if column.is_declared_category:
        return _categories(distinct(column.values), notes)
    if column.values.dtype.kind == "M":
        return Dates.learn(column)
    if column.values.dtype.kind == "m":
        return Durations()
    if as_plain_floats(column.values) is not None:
        return Numbers()
    raw = distinct(column.values)
    cells = raw.cleaned()
    return _as_times(column, cells) or _as_numbers(cells) or _categories(raw, notes)


def _categories(cells: Distinct, notes: list[str]) -> Categories | LeftOut:
    counts = count_levels(cells)
    if not are_identifiers(counts):
        return Categories.learn(counts, notes)
    notes.append(
        f"differs in nearly every row, such as {quote(next(iter(counts)))}, as names and "
        "identifiers do, so it is left out; drop it, or if it holds numbers, convert it"
    )
    return LeftOut()


def _as_times(column: Column, cells: Distinct) -> Dates | TimesOfDay | Durations | None:
    filled = [cell for cell in cells.cells if not is_gap(cell)]
    sample = filled[:: len(filled) // _SAMPLE + 1]

    def holds(kind: type, parse: Callable[[str], object]) -> bool:
        strays = [
            cell
            for cell in sample
            if not isinstance(parse(cell) if isinstance(cell, str) else cell, kind)
        ]
        if not strays:
            return True
        is_text = all(isinstance(cell, str) for cell in sample)
        if is_text and (len(filled) <= FEW_LEVELS or all(map(_SHORT_DATE.fullmatch, strays))):
            return False
        return len(strays) < len(sample) / 2  # reading it then names the stray cell

    def any_date(text: str) -> dt.datetime | None:
        return next(filter(None, (parse_date(text, order) for order in ORDERS)), None)

    if not any(re.search(r"\d", str(cell)) for cell in sample):
        return None
    if holds(dt.date, any_date):
        return Dates.learn(column)
    clocks = [cell for cell in filled if isinstance(cell, str) and ":" in cell]
    exceeds_a_day = any(parse_duration(text) and not parse_time(text) for text in clocks)
    if not exceeds_a_day and holds(dt.time, parse_time):
        return TimesOfDay()
    # "3 days" alone is a number with a unit.
    has_durations = clocks or any(isinstance(cell, dt.timedelta) for cell in sample)
    return Durations() if has_durations and holds(dt.timedelta, parse_duration) else None


def _as_numbers(column: Distinct) -> Numbers | None:
    numerals = parse_numerals(column)
    if are_codes(numerals):
        numerals = {index: numeral for index, numeral in numerals.items() if not numeral.unit}
    cells = column.cells
    counts = column.counts()
    numbers = [i for i, cell in enumerate(cells) if i in numerals or isinstance(cell, float)]
    if not numbers:
        return None if any(cells) else Numbers()
    strays = sorted({i for i, cell in enumerate(cells) if not is_gap(cell)} - set(numbers))
    if not strays:
        return Numbers.learn(column, numerals)

    if len(strays) > _STRAY_SHARE * len(cells) and _are_serial_numbers(column, numbers):
        return None
    # A few stray cells among numbers are mistakes; a few numbers among words are levels.
    bare = [i for i in numbers if i not in numerals or _is_bare(cells[i])]
    n_filled = counts[[cell is not None for cell in cells]].sum()
    is_mostly_bare = counts[bare].sum() >= n_filled / 2
    is_varied = len(numbers) > FEW_LEVELS and counts[numbers].sum() >= counts[strays].sum()
    if is_mostly_bare or is_varied:
        raise column.error(strays[0], STRAY)
    return None


def _is_bare(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _are_serial_numbers(column: Distinct, numbers: list[int]) -> bool:
    """Return whether a column is identifiers, of which some happen to be all digits."""
    is_whole = all(str(column.cells[i]).removesuffix(".0").isalnum() for i in numbers)
    return is_whole and are_identifiers(count_levels(column))
