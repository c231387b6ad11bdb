"""Dates as a trend and cycles, times of day as a cycle, and durations as days."""

import datetime as dt
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from priory._base.types import Array, Floats
from priory._estimators.tables.columns import Column, Distinct, distinct, is_gap, quote
from priory._estimators.tables.date_text import (
    FIRST_YEAR,
    ORDERS,
    parse_date,
    parse_duration,
    parse_time,
)

# Times are whole microseconds in a float, which is exact from 1685 to 2255 and has NaN for a gap.
_MICROSECOND = dt.timedelta(microseconds=1)
_SECOND = 1e6
_DAY = 86_400 * _SECOND
_EPOCH = dt.datetime(1970, 1, 1)
_CYCLES = {"day": _DAY, "week": 7 * _DAY, "year": 365.2425 * _DAY}
_LEAST_SPAN = 0.9  # of a cycle: twelve monthly rows span eleven months
_LEAST_ARC = 1 / 8  # of a cycle that the rows must spread over; more than a change of clocks
_SHORTEST_MONTH = 27 * _DAY  # monthly rows fall on every weekday, and say nothing of the week
_OFFSET_STEP = 900 * _SECOND  # clocks change on a quarter of an hour
_ASKABLE = -700_000 * _DAY, 2_900_000 * _DAY  # a little inside the years 1 to 9999 of `datetime`
_WAY_OUT = "correct the cell or leave it empty, or give the column the dtype 'category'"


def _parsed(column: Distinct, kind: type, parse: Callable[[str], object], noun: str) -> list[Any]:
    """Return each distinct cell as an instance of `kind`, or None for a gap."""
    found = []
    for index, cell in enumerate(column.cells):
        value = parse(cell) if isinstance(cell, str) else cell
        if not isinstance(value, kind) and not is_gap(cell):
            raise column.error(index, f", among {noun}; {_WAY_OUT}")
        found.append(value)
    return found


def _microseconds(duration: dt.timedelta | None) -> float:
    if duration is None:
        return math.nan
    return duration.days * _DAY + duration.seconds * _SECOND + duration.microseconds


def _from_numpy(values: Array) -> Floats:
    ticks = values.astype(f"{values.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(values), np.nan, ticks)


def _offsets(zone: dt.tzinfo, utc: Floats) -> Floats:
    """Return how far a zone's clocks are ahead of UTC at each instant."""
    epoch = _EPOCH.replace(tzinfo=dt.UTC)

    def at_start_of(step: float, times: Floats) -> Floats:
        starts, inverse = np.unique(times // step * step, return_inverse=True)
        instants = (epoch + start * _MICROSECOND for start in starts.tolist())
        return np.array([_microseconds(t.astimezone(zone).utcoffset()) for t in instants])[inverse]

    # The zone is asked once a day, and more often only on the days when its clocks change.
    utc = np.clip(np.nan_to_num(utc), *_ASKABLE)
    offsets = at_start_of(_DAY, utc)
    changes = offsets != at_start_of(_DAY, utc + _DAY)
    if changes.any():
        offsets[changes] = at_start_of(_OFFSET_STEP, utc[changes])
    return offsets


def _sine_and_cosine(times: Floats, period: float) -> list[Floats]:
    angle = times % period * (2 * np.pi / period)
    return [np.sin(angle), np.cos(angle)]


def _order_of(column: Distinct) -> str:
    """Return the order of day and month that the text needs, or "" if any will do."""
    texts = {i: c for i, c in enumerate(column.cells) if isinstance(c, str) and not is_gap(c)}
    # Text that starts with a year, or with a month's name, reads the same in any order.
    texts = {i: text for i, text in texts.items() if text[0].isdigit() and not text[:4].isdigit()}
    readings = {order: [parse_date(text, order) for text in texts.values()] for order in ORDERS}
    if readings["dmy"] == readings["mdy"] == readings["ymd"]:
        return ""
    failures = {order: dates.count(None) for order, dates in readings.items()}
    best = [order for order in ORDERS if failures[order] == min(failures.values())]
    if failures[best[0]]:
        return best[0]  # reading it names the cell at fault
    spans = {order: np.ptp([d.toordinal() for d in readings[order] if d]) for order in best}
    if best[0] != "ymd" and spans.get("ymd", math.inf) >= spans[best[0]]:
        # Nearly any 31/01/20 could start with its year, but few do, and their span shows it.
        best = [order for order in best if order != "ymd"]
    for index, *dates in zip(texts, *(readings[order] for order in best), strict=True):
        if len(set(dates)) > 1:
            choices = " or ".join(sorted({f"{date:%Y-%m-%d}" for date in dates}))
            raise column.error(
                index,
                f", which may be {choices}, and no row settles the order of day and month; convert "
                'the column to dates, as by pd.to_datetime(column, format="%d/%m/%Y")',
            )
    return best[0] if len(best) == 1 else ""


def _first_year_of(column: Distinct, order: str) -> int:
    """Return the start of the hundred years that keep a column's two-digit years together."""
    texts = (c for c in column.cells if isinstance(c, str) and not re.search(r"\d{4}", c))
    years = sorted({date.year for text in texts if (date := parse_date(text, order or ORDERS[0]))})
    if not years:
        return FIRST_YEAR
    holes = np.diff(years, prepend=years[-1] - 100)
    widest = int(holes.argmax())
    return FIRST_YEAR if widest == 0 else 1900 + int(years[widest] - holes[widest] // 2) % 100


def _clock_times(
    column: Column, order: str, first_year: int
) -> tuple[Floats, Floats, dt.tzinfo | None]:
    """Return the times on the clock, their offsets from UTC or NaN, and their zone if it is one."""
    if column.values.dtype.kind == "M":
        times = _from_numpy(column.values)
        if column.zone is None:
            return times, np.full(len(times), np.nan), None
        offsets = np.where(np.isnan(times), np.nan, _offsets(column.zone, times))
        return times + offsets, offsets, column.zone
    cells = distinct(column.values).cleaned()
    order = order or _order_of(cells) or ORDERS[0]
    dates = _parsed(cells, dt.date, lambda text: parse_date(text, order, first_year), "dates")
    times, offsets = np.full((2, len(dates)), np.nan)
    zones = set()
    for index, date in enumerate(dates):
        if date is not None:
            times[index] = (date.toordinal() - _EPOCH.toordinal()) * _DAY
        if isinstance(date, dt.datetime):
            times[index] += _since_midnight(date)
            if date.tzinfo is not None:
                offsets[index] = _microseconds(date.utcoffset())
                zones.add(_zone_name(date.tzinfo))
    zone = ZoneInfo(zones.pop()) if len(zones) == 1 and "" not in zones else None
    return times[cells.inverse], offsets[cells.inverse], zone


def _zone_name(zone: dt.tzinfo | None) -> str:
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or ""


def _since_midnight(time: dt.time | dt.datetime) -> float:
    return (3600 * time.hour + 60 * time.minute + time.second) * _SECOND + time.microsecond


def _resolves(times: Floats, cycle: str) -> bool:
    """Return whether sorted, distinct times span a cycle and fall on different parts of it."""
    period = _CYCLES[cycle]
    if len(times) < 2 or times[-1] - times[0] < _LEAST_SPAN * period:
        return False
    if cycle == "week" and np.diff(times).min() >= _SHORTEST_MONTH:
        return False
    phases = np.sort(times % period / period)
    widest_hole = np.diff(phases, append=phases[0] + 1).max()
    return bool(1 - widest_hole >= _LEAST_ARC)


@dataclass(frozen=True)
class Dates:
    """Days since 1970, then a sine and cosine for each cycle, all by the training rows' clock."""

    cycles: tuple[str, ...] = ()
    order: str = ""
    first_year: int = FIRST_YEAR  # of those that two digits stand for
    zone: str = ""  # its name, if it has one
    offsets: tuple[float, ...] = ()  # otherwise those seen, the commonest first

    def __post_init__(self) -> None:
        if not set(self.cycles) <= set(_CYCLES) or self.order not in ("", *ORDERS):
            raise ValueError(f"{quote(self)} is not a format of dates")
        if self.first_year not in range(1900, 2000):
            raise ValueError(f"two-digit years cannot start in {quote(self.first_year)}")
        if not all(abs(offset) < _DAY for offset in self.offsets):
            raise ValueError(f"{quote(self.offsets)} are not offsets from UTC")
        if self.zone:
            ZoneInfo(self.zone)  # refuses an unknown name

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles)

    @classmethod
    def learn(cls, column: Column) -> "Dates":
        order = ""
        first_year = FIRST_YEAR
        if column.values.dtype.kind != "M":
            cells = distinct(column.values).cleaned()
            order = _order_of(cells)
            first_year = _first_year_of(cells, order)
        times, offsets, zone = _clock_times(column, order, first_year)
        times = np.unique(times[~np.isnan(times)])
        seen, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
        cycles = tuple(cycle for cycle in _CYCLES if _resolves(times, cycle))
        commonest_first = tuple(seen[np.argsort(-counts)].tolist())
        return cls(cycles, order, first_year, _zone_name(zone), commonest_first)

    def read(self, column: Column, notes: list[str]) -> Floats:
        times, offsets, _ = _clock_times(column, self.order, self.first_year)
        if self.zone:
            utc = times - offsets
            times = np.where(np.isnan(utc), times, utc + _offsets(ZoneInfo(self.zone), utc))
        elif self.offsets:
            is_foreign = ~np.isnan(offsets) & ~np.isin(offsets, self.offsets)
            times = np.where(is_foreign, times - offsets + self.offsets[0], times)
        waves = [wave for name in self.cycles for wave in _sine_and_cosine(times, _CYCLES[name])]
        return np.array([times / _DAY, *waves]).T


@dataclass(frozen=True)
class TimesOfDay:
    """A sine and a cosine, so that 23:59 is next to 00:00."""

    @property
    def width(self) -> int:
        return 2

    def read(self, column: Column, notes: list[str]) -> Floats:
        cells = distinct(column.values).cleaned()
        found = _parsed(cells, dt.time, parse_time, "times of day")
        times = np.array([math.nan if time is None else _since_midnight(time) for time in found])
        return np.array(_sine_and_cosine(times[cells.inverse], _DAY)).T


@dataclass(frozen=True)
class Durations:
    """A number of days."""

    @property
    def width(self) -> int:
        return 1

    def read(self, column: Column, notes: list[str]) -> Floats:
        if column.values.dtype.kind == "m":
            return _from_numpy(column.values)[:, None] / _DAY
        cells = distinct(column.values).cleaned()
        found = _parsed(cells, dt.timedelta, parse_duration, "durations")
        return np.array(list(map(_microseconds, found)))[cells.inverse, None] / _DAY
