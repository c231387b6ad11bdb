"""Numbers, however they are written: `20,8`, `1,234.50`, `$20.80`, `(5)`, `20.8%`, `20 kg`."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory._base.types import Floats
from priory._estimators.tables.columns import (
    FEW_LEVELS,
    Column,
    Distinct,
    as_plain_floats,
    distinct,
    is_gap,
    quote,
)

_CURRENCY = (
    r"(?:[A-Z]{0,3}[$£¥¢฿\u20a0-\u20c0]|kr\.?|Rs\.?|zł|Kč"
    r"|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR|KRW|SGD|HKD)"
)
_NUMERAL = re.compile(
    rf"""(?P<sign>[-+])?\ ?(?P<currency>{_CURRENCY})?\ ?(?P<late_sign>[-+])?
    (?P<digits>[.,]?\d(?:[\d.,'_]|\ (?=\d))*)(?P<exponent>[eE][-+]?\d+)?
    (?P<space>\ )?(?P<unit>{_CURRENCY}|[%‰]|(?:°\ ?|/)?[^\W\d_]+[23]?(?:[/·][^\W_]+)*\.?|°)?""",
    re.VERBOSE,
)
_BRACKETED = re.compile(rf"({_CURRENCY} ?)?\(([^-+()]+)\)(.*)")  # an accountant's minus
_PUNCTUATION = str.maketrans("−–‐‑’＋－．，％＄￥", "----'+-.,%$¥")


def _digits_pattern(mark: str, separators: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+"
    indian = r"[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else grouped
    return re.compile(rf"(?:\d*|{grouped}|{indian})(?:[{mark}]\d*)?")


_DIGITS = {".": _digits_pattern(".", ", '_"), ",": _digits_pattern(",", ". '_")}
_TO_PYTHON = {".": str.maketrans("", "", ", '_"), ",": str.maketrans(",", ".", ". '_")}
_POINT_CURRENCIES = frozenset({"$", "US$", "£", "¥", "₹"})  # written with no decimal comma
_ORDINALS = frozenset({"st", "nd", "rd", "th", "er", "e", "º", "ª"})
_MULTIPLES = frozenset({"k", "K", "M", "bn", "mn", "thousand", "million", "billion"})
_PERIODS = frozenset({"min", "minute", "h", "hr", "hour", "day", "week", "month", "yr", "year"})
# These tell "20kg" from a code such as "3a". After a space, any one word is a unit.
_UNITS = (
    _MULTIPLES
    | _PERIODS
    | {"%", "‰", "°", "°C", "°F", "s", "ms", "sec", "second", "mg", "µg", "μg", "ug", "g", "kg"}
    | {"t", "lb", "oz", "gram", "ton", "pound", "nm", "µm", "μm", "mm", "cm", "m", "km", "in"}
    | {"ft", "yd", "mi", "mile", "m2", "m²", "m3", "m³", "sqft", "sqm", "ha", "ml", "mL", "cl"}
    | {"l", "L", "cc", "gal", "km/h", "mph", "m/s", "W", "kW", "MW", "Wh", "kWh", "hp", "V", "mV"}
    | {"mA", "Hz", "kHz", "MHz", "GHz", "Pa", "kPa", "hPa", "bar", "psi", "mmHg", "kB", "KB", "MB"}
    | {"GB", "TB", "cal", "kcal", "kJ", "ppm", "ppb", "dB", "px", "bpm", "rpm", "mg/L", "mg/dL"}
    | {"g/L", "mmol/L"}
)
_SHORTEST_PLURAL = 3  # "lbs" and "days" are plurals, and "ms" is not
_BOOLEANS = {"true": 1.0, "false": 0.0}

STRAY = (
    ", among numbers; correct the cell or leave it empty, or give the column the dtype 'category'"
)
_AMBIGUOUS = (
    ", where the separator may mark thousands or decimals; convert the column to numbers, as "
    'read_csv does with thousands="," or decimal=","'
)
INFINITE = "; infinity is not allowed, though NaN is"


class Numeral(NamedTuple):
    """What a piece of text says: its value with a decimal point, and with a decimal comma."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""
    is_code_like: bool = False  # letters that are no known unit touch the digits

    @property
    def is_ambiguous(self) -> bool:
        return None not in (self.with_point, self.with_comma) and self.with_point != self.with_comma


def parse_numeral(text: str) -> Numeral | None:
    if text.lstrip("+-").lower() in ("inf", "infinity") and text[1] not in "+-":
        return Numeral(float(text), float(text))
    if not text.isascii():
        text = text.translate(_PUNCTUATION)
    if text.endswith(")") or "(" in text:
        bracketed = _BRACKETED.fullmatch(text)
        text = "-" + "".join(bracketed.groups("")).strip() if bracketed else text
    match = _NUMERAL.fullmatch(text)
    if match is None:
        return None
    sign, currency, late_sign, digits, exponent, space, unit = match.groups("")
    if (sign and late_sign) or unit.lower() in _ORDINALS:
        return None
    with_point, with_comma = (
        float(sign + late_sign + digits.translate(_TO_PYTHON[mark]) + exponent)
        if _DIGITS[mark].fullmatch(digits)
        else None
        for mark in ".,"
    )
    if with_point is None and with_comma is None:
        return None
    unit = _standard_unit(unit)
    is_code_like = bool(unit) and not space and not _is_known(unit)
    return Numeral(with_point, with_comma, f"{currency} {unit}".strip(), is_code_like)


def _standard_unit(unit: str) -> str:
    """Return one spelling for "kg", "Kg", "kgs" and "kg."."""
    unit = unit.replace(" ", "").removesuffix(".")
    if unit in _UNITS or len(unit) < 2 or re.fullmatch(_CURRENCY, unit):
        return unit
    unit = unit.lower()
    return unit.removesuffix("s") if len(unit) >= _SHORTEST_PLURAL else unit


def _is_known(unit: str) -> bool:
    return all(part in _UNITS or re.fullmatch(_CURRENCY, part) for part in unit.split())


def parse_numerals(column: Distinct) -> dict[int, Numeral]:
    """Return the numerals among a cleaned column's text, by the index of the cell."""
    parsed = ((i, parse_numeral(c)) for i, c in enumerate(column.cells) if isinstance(c, str))
    return {index: numeral for index, numeral in parsed if numeral is not None}


def are_codes(numerals: dict[int, Numeral]) -> bool:
    """Return whether the letters after the digits name things, and are not units."""
    units = Counter(numeral.unit for numeral in numerals.values() if numeral.unit)
    is_few = len(numerals) <= FEW_LEVELS
    if len(units) > 1:
        if is_few and set(units) <= _PERIODS:  # a choice of terms: "6 months" or "1 year"
            return True
        if is_few:
            return sum(map(_is_known, units)) <= len(units) / 2
        return sum(count for unit, count in units.items() if _is_known(unit)) < units.total() / 2
    if not any(numeral.is_code_like for numeral in numerals.values()):
        return False
    # An unknown unit that touches the digits is believed if it follows many numbers, and all.
    is_whole = all(numeral.with_point == numeral.with_comma for numeral in numerals.values())
    is_letter = len(next(iter(units))) == 1
    return is_few or units.total() < len(numerals) or (is_whole and is_letter)


@dataclass(frozen=True)
class Numbers:
    """How a column writes its numbers. The default is a column that showed no habit."""

    decimal_mark: str = ""
    groups_with_points: bool = False  # as in 1.234,5
    unit: str = ""

    def __post_init__(self) -> None:
        if self.decimal_mark not in ("", ".", ",") or not isinstance(self.unit, str):
            raise ValueError(f"{self} is not a format of numbers")

    @property
    def width(self) -> int:
        return 1

    @classmethod
    def learn(cls, column: Distinct, numerals: dict[int, Numeral]) -> "Numbers":
        unit = _common_unit(column, numerals)
        needs_point = [i for i, numeral in numerals.items() if numeral.with_comma is None]
        needs_comma = [i for i, numeral in numerals.items() if numeral.with_point is None]
        ambiguous = [i for i, numeral in numerals.items() if numeral.is_ambiguous]
        if needs_point and needs_comma:
            rarer, commoner = sorted([needs_comma, needs_point], key=len)
            raise column.error(
                rarer[0],
                f", and also {quote(column.cells[commoner[0]])}; use one decimal mark throughout",
            )
        if needs_comma:
            has_points = any("." in column.cells[i].rstrip(".") for i in needs_comma + ambiguous)
            return cls(",", has_points, unit)
        if needs_point or unit in _POINT_CURRENCIES:
            # A column of clean numbers says nothing of what a comma would mean in it.
            is_clean = not unit and not any("," in column.cells[i] for i in numerals)
            return cls("" if is_clean else ".", False, unit)
        for index in ambiguous:
            # 1.234 is what it seems, except in euros, which do not have three decimals.
            if "," in column.cells[index] or unit in ("€", "EUR"):
                raise column.error(index, _AMBIGUOUS)
        return cls(unit=unit)

    def read(self, column: Column, notes: list[str]) -> Floats:
        """Return the numbers, as (rows, 1), with NaN for a gap."""
        values = as_plain_floats(column.values)
        if values is None:
            values = self._parse(distinct(column.values).cleaned(), notes)
        return values[:, None]

    def _parse(self, column: Distinct, notes: list[str]) -> Floats:
        numerals = parse_numerals(column)
        if not self.unit and are_codes(numerals):
            numerals = {index: numeral for index, numeral in numerals.items() if not numeral.unit}
        unit = _common_unit(column, numerals, self.unit)
        if unit != self.unit:
            notes.append(
                f"is written in {unit!r}, and had no unit in training; the unit is ignored, so "
                "check that the scale is the same"
            )
        written = self
        if not self.decimal_mark and any(numeral.is_ambiguous for numeral in numerals.values()):
            written = Numbers.learn(column, numerals)
        values = np.empty(len(column.cells))
        for index, cell in enumerate(column.cells):
            if index in numerals:
                values[index] = written._value(cell, numerals[index])
            elif is_gap(cell):
                values[index] = math.nan
            else:
                try:
                    values[index] = _BOOLEANS.get(str(cell).lower(), cell)
                except (TypeError, ValueError):
                    raise column.error(index, STRAY) from None
        return values[column.inverse]

    def _value(self, text: str, numeral: Numeral) -> float | None:
        prefers_comma = self.decimal_mark == "," and ("," in text or self.groups_with_points)
        if numeral.with_point is None or (prefers_comma and numeral.with_comma is not None):
            return numeral.with_comma
        return numeral.with_point


def _common_unit(column: Distinct, numerals: dict[int, Numeral], learnt: str = "") -> str:
    """Return the unit of the cells that have one, and refuse a second."""
    units = [numeral.unit for numeral in numerals.values() if numeral.unit]
    unit = learnt or next(iter(units), "")
    if not unit:
        return ""
    for index, cell in enumerate(column.cells):
        numeral = Numeral(cell, cell) if isinstance(cell, float) else numerals.get(index)
        if numeral is None or numeral.unit == unit:
            continue
        if numeral.unit or (not learnt and _is_on_another_scale(numeral, unit)):
            raise column.error(
                index,
                f", among numbers in {unit!r}; convert the column to one unit, or give it the "
                "dtype 'category'",
            )
    return unit


def _is_on_another_scale(bare: Numeral, unit: str) -> bool:
    """Beside "20 kg", "21" has only lost its unit. Not so "500" by "20k", or "0.2" by "20%"."""
    size = abs(bare.with_point or bare.with_comma or 0)
    if unit == "%":
        return 0 < size < 1
    return size > 0 and not _MULTIPLES.isdisjoint(unit.split())
