"""Numbers as people and spreadsheets write them. A ValueError's text finishes a sentence about the cell."""

import math
import re
import unicodedata
from collections.abc import Mapping, Set
from enum import Enum


class Clue(Enum):
    """A pattern that only one way of writing numbers gives. It settles cells such as 1,234 in the same table."""

    DECIMAL_COMMA = r"^[-+−]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}|\d[\d. \u00a0\u202f]{4,}),\d+)([^\d.,]|$)"
    DECIMAL_POINT = r"^[-+−]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,}|\d[\d, \u00a0\u202f]{4,})\.\d+)([^\d.,]|$)"
    THOUSANDS_POINT = r"^[-+−]?\d{1,3}\.\d{3}[.,]\d"
    SEMICOLONS = ";"  # Spreadsheets separate cells with them where the comma is the decimal mark.


EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"

_NUMBER = re.compile(r"([-+]?) ?([\d.,][\d.,' ]*?)(e[-+]?\d{1,3})? ?([^\d.,]*)")
_PLAIN = re.compile(r"\d+[.,]?\d*|[.,]\d+")
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_PART = r"(\d{1,3}(?:[.,]\d+)?)"
_ANGLE = re.compile(rf"""([-+nsew]?) ?{_PART}(?:[°o ] ?(?:{_PART}['′ ]? ?(?:{_PART}(?:"|''|′′)?)?)?)? ?([nsew]?)""")


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    return text.translate(str.maketrans("−–’”", "--'\""))


def parse_number(
    text: str, *, clues: Set[object] = frozenset(), units: Mapping[str, float] | None = None, small: bool = False
) -> float:
    """Return a cell's number, times the factor of its unit. A `small` quantity never has thousands."""
    match = _NUMBER.fullmatch(_tidy(text))
    factors = {"": 1.0, **(units or {})}
    if not match or match[4] not in factors:
        raise ValueError("is not a number")
    sign, digits, exponent, unit = match.groups("")

    either_way = re.match(EITHER_WAY, digits) and not (small or exponent or factors[unit] != 1)
    if _PLAIN.fullmatch(digits) and not (either_way and _marks_thousands(digits, clues)):
        digits = digits.replace(",", ".")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    else:
        raise ValueError("is not a number")
    value = float(sign + digits + exponent)
    if not math.isfinite(value):
        raise ValueError("is not a number")
    return value if factors[unit] == 1 else round(value * factors[unit], 12 if factors[unit] < 1 else 6)


def _marks_thousands(digits: str, clues: Set[object]) -> bool:
    comma, point = Clue.DECIMAL_COMMA in clues, Clue.DECIMAL_POINT in clues
    if "." in digits:
        if Clue.THOUSANDS_POINT in clues and not point:
            return True
        if point or not comma:
            return False
    elif comma != point:
        return point
    elif not comma and Clue.SEMICOLONS in clues:
        return False
    whole, decimal = re.sub("[.,]", "", digits), digits.replace(",", ".")
    raise ValueError(f"could be {whole} or {decimal}: write all numbers with one decimal mark and no thousands marks")


def parse_degrees(text: str, hemispheres: str) -> float:
    """Return decimal degrees from -113.49, 113.49 W or 113°29'24"W. `hemispheres` is "ns" or "ew"."""
    match = _ANGLE.fullmatch(_tidy(text))
    if not match:
        return parse_number(text, small=True)
    before, *parts, after = match.groups("")
    degrees, minutes, seconds = (float(part.replace(",", ".") or 0) for part in parts)
    side = before + after
    if side not in {"", "+", "-", *hemispheres, f"-{hemispheres[1]}"} or max(minutes, seconds) >= 60:
        raise ValueError(f"is not a position in degrees {' or '.join(hemispheres.upper())}")
    value = round(degrees + minutes / 60 + seconds / 3600, 12)
    return -value if side[-1:] in {"-", hemispheres[1]} else value
