"""Time zones as people write them, and recorders' clock readings in them."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from pamqa.errors import Refusal

OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])\s*(\d{1,2}):?([0-5]\d)?", re.IGNORECASE)


@cache
def zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


@cache
def parse_zone(text: str) -> tzinfo:
    """Read an IANA name in any letter case, or a fixed offset such as UTC-6 or +10:00.

    >>> str(parse_zone("america/new york")), str(parse_zone("UTC-6"))
    ('America/New_York', 'UTC-06:00')
    """
    written = text.strip().replace("−", "-")
    if (match := OFFSET.fullmatch(written)) and int(match[2]) <= 14:
        shift = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-shift if match[1] == "-" else shift)
    if written.upper() in ("UTC", "Z"):
        return ZoneInfo("UTC")
    for name in zone_names():
        if name.casefold() == written.replace(" ", "_").casefold():
            return ZoneInfo(name)
    raise Refusal(f"“{text}” is not a time zone. Give a name such as America/Edmonton, or an offset such as UTC-6.")


def zone_at(latitude: float, longitude: float) -> str:
    from tzfpy import get_tz

    return get_tz(longitude, latitude)


def in_zone(clock: datetime, zone: tzinfo | None) -> datetime:
    """Give a clock reading its offset, unless it has one.

    It stays without one where no zone is known, and in the hour that the zone skips or goes through twice.
    """
    if clock.tzinfo or zone is None:
        return clock
    first, second = clock.replace(tzinfo=zone), clock.replace(tzinfo=zone, fold=1)
    return first if first.utcoffset() == second.utcoffset() else clock
