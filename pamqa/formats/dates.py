"""Dates and times as people and spreadsheets write them. A ValueError's text finishes a sentence about the cell."""

import re
import unicodedata
from collections.abc import Set
from datetime import datetime
from enum import Enum
from typing import NamedTuple


class Order(Enum):
    """A pattern that only one order of day and month gives. It settles 03/04/2024 in the same table."""

    DAY_FIRST = r"^(1[3-9]|2\d|3[01])[-/]\d{1,2}[-/]\d{4}"
    MONTH_FIRST = r"^(0?[1-9]|1[0-2])[-/](1[3-9]|2\d|3[01])[-/]\d{2}"


class AmbiguousDate(ValueError):
    """The table does not show how its dates are to be read."""


class Clock(NamedTuple):
    reading: datetime
    utc_offset_s: int | None
    has_time: bool


_MONTHS = "january february march april may june july august september october november december".split()
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d{1,2}|[a-z]{3,9})[-/.](?P<day>\d{1,2})",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>\d{4})",
    r"(?P<first>\d{1,2})[-/.](?P<second>\d{1,2})[-/.](?P<year>\d{4}|\d\d)",
    r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?[- /](?P<month>[a-z]{3,9})[.,]?[- /](?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d{1,2})(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_TIME = (
    r"(?:(?:,? |t|_)(?P<hour>\d{1,2}(?=[:h])|\d\d)[:h]?(?P<minute>\d\d)"
    r"(?::?(?P<seconds>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?)?)?"
)
_PATTERNS = [re.compile(date + _TIME) for date in _DATES]
_ADVICE = "write dates as 2024-06-30 05:30:00"


def parse_clock(text: str, clues: Set[object] = frozenset()) -> Clock:
    """Return the clock reading in a cell, and its offset from UTC if the cell states one."""
    text = " ".join(unicodedata.normalize("NFKC", text).lower().replace("−", "-").split())
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if not match:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            raise ValueError("is a spreadsheet's day number: format the column as dates, and save it again")
        raise ValueError(f"is not a date that can be read: {_ADVICE}")
    parts = match.groupdict("")
    if "first" in parts:
        parts["day"], parts["month"] = _day_and_month(parts["first"], parts["second"], parts["year"], clues)

    hour = int(parts["hour"] or 0)
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000
    try:
        reading = datetime(
            year,
            _month_number(parts["month"]),
            int(parts["day"]),
            hour,
            int(parts["minute"] or 0),
            int(parts["seconds"] or 0),
            int(parts["fraction"][:6].ljust(6, "0")),
        )
    except ValueError:
        raise ValueError(f"is not a real date and time: {_ADVICE}") from None
    if not 1900 <= year < 2200:
        raise ValueError(f"is not a date between 1900 and 2199: {_ADVICE}")

    offset = 0 if parts["utc"] else None
    if parts["sign"]:
        offset = int(parts["sign"] + "1") * (int(parts["hours"]) * 3600 + int(parts["minutes"] or 0) * 60)
    return Clock(reading, offset, has_time=bool(parts["hour"]))


def _month_number(month: str) -> int:
    if month.isdigit():
        return int(month)
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)), 0)


def _day_and_month(first: str, second: str, year: str, clues: Set[object]) -> tuple[str, str]:
    day_first, month_first = Order.DAY_FIRST in clues, Order.MONTH_FIRST in clues
    if int(second) > 12 or (month_first and not day_first and int(first) <= 12):
        return second, first
    if len(year) == 2:
        raise AmbiguousDate(f"does not show which part is the day, the month and the year: {_ADVICE}")
    if int(first) > 12 or int(first) == int(second) or (day_first and not month_first):
        return first, second
    raise AmbiguousDate(f"could have the day or the month first: {_ADVICE}")
