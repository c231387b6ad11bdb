"""Dates, times of day and durations that are written as text."""

import datetime as dt
import re

ORDERS = ("dmy", "mdy", "ymd")  # of day, month and year, in a date such as 01/02/03

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3])
} | {"sept": 9}
FIRST_YEAR = 1969  # of the hundred that two digits usually stand for, as in POSIX

_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]\.?m\.?)? ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)?"
)
_TIME = re.compile(_CLOCK)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAMED_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>[12]\d{3})"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATE_FORMS = [
    re.compile(rf"{_WEEKDAY}{form}(?:(?:t|,? | at ){_CLOCK})?")
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<middle>\d\d?)(?P=mark){_ANY_YEAR}",
        r"(?P<first>\d\d?)\. ?(?P<middle>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<first>\d\d)\.(?P<middle>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a version
        rf"{_DAY}[-/ ]?{_NAMED_MONTH},?[-/ ]?{_ANY_YEAR}",
        rf"{_NAMED_MONTH}[-/ ]{_DAY},?[-/ ]{_ANY_YEAR}",
        rf"{_YEAR}[-/ ]{_NAMED_MONTH}[-/ ]{_DAY}",
        rf"{_YEAR}年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_YEAR}[-/m](?P<month>\d\d)",
        rf"(?P<month>\d\d?)/{_YEAR}",
        rf"{_NAMED_MONTH},?[-/ ]{_YEAR}",
        rf"{_YEAR}[- ]{_NAMED_MONTH}",
        rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T].*)?")
_DURATION = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?\+?)?(?:(?:(?P<hours>\d+):(?=\d\d:))?"
    r"(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:\.\d+)?))?"
)
_DIGIT = re.compile(r"\d")


def parse_date(text: str, order: str, first_year: int = FIRST_YEAR) -> dt.datetime | None:
    """Return the date that text spells, taking `order` where the text does not settle it."""
    try:
        if _ISO.fullmatch(text):
            return dt.datetime.fromisoformat(text)
    except ValueError:
        pass  # it may still be a date with a time such as "3:00 PM"
    if not _DIGIT.search(text):
        return None
    text = text.lower()
    for form in _DATE_FORMS:
        if match := form.fullmatch(text):
            try:
                return dt.datetime.combine(
                    _date(match.groupdict(), order, first_year), _time(match)
                )
            except ValueError:
                return None
    return None


def _date(parts: dict[str, str], order: str, first_year: int) -> dt.date:
    if "first" in parts:
        fields = dict(zip(order, (parts["first"], parts["middle"], parts["year"]), strict=True))
        year, month, day = fields["y"], fields["m"], fields["d"]
    elif "quarter" in parts:
        year, month, day = parts["year"], str(3 * int(parts["quarter"]) - 2), "1"
    else:
        year, month, day = parts["year"], parts["month"], parts.get("day", "1")
    full_year = int(year)
    if len(year) <= 2:
        full_year = first_year + (full_year - first_year) % 100
    return dt.date(full_year, _MONTHS.get(month) or int(month), int(day))


def _time(match: re.Match[str]) -> dt.time:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].startswith("p") else 0)
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    zone = None
    if match["zone"]:
        zone = dt.time.fromisoformat("00:00" + (match["zone"].lstrip("zutcgm") or "Z")).tzinfo
    return dt.time(hour, minute, second, microsecond, zone)


def parse_time(text: str) -> dt.time | None:
    match = _TIME.fullmatch(text.lower())
    try:
        return _time(match) if match else None
    except ValueError:
        return None


def parse_duration(text: str) -> dt.timedelta | None:
    """Return what "3 days 04:05:06", "26:05:06" or "45:30" (minutes and seconds) says."""
    match = _DURATION.fullmatch(text)
    try:
        return match and dt.timedelta(**{k: float(v) for k, v in match.groupdict("0").items()})
    except OverflowError:
        return None
