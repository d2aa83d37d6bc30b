"""Tables of deployments: which recorder stood at which site, and when."""

import re
from collections.abc import Set
from datetime import datetime, time, timedelta, timezone
from pathlib import Path
from typing import Any

import polars as pl

from pamqa.errors import Refusal
from pamqa.formats import sites
from pamqa.formats.columns import Column, Label, Moment, Parsed, each_spelling
from pamqa.formats.dates import parse_clock
from pamqa.formats.table import Columns, Rows, Table, refuse
from pamqa.zones import parse_zone

_FROM = ("from", "start", "deployment", "deploy", "deployed", "deployment_start", "begin", "installed", "setup")
_TO = ("to", "end", "retrieval", "retrieve", "retrieved", "deployment_end", "until", "stop", "collected", "removed")


class ClockZone(Column):
    def read(self, cells: pl.Series, clues: Set[object]) -> Parsed:
        def zone(text: str) -> str:
            if hours := re.fullmatch(r"([+-−]?)(\d\d?)(?:[.,](\d+))?", text):
                text = f"{hours[1] or '+'}{hours[2]}:{round(float('0.' + (hours[3] or '0')) * 60):02}"
            try:
                return str(parse_zone(text))
            except Refusal:
                raise ValueError("is not a zone such as UTC-6 or America/Edmonton") from None

        values, problems = each_spelling(cells, zone, pl.String)
        return values.fill_null(""), problems


class TimeOfDay(Column):
    def read(self, cells: pl.Series, clues: Set[object]) -> Parsed:
        def clock(text: str) -> time:
            try:
                return parse_clock(text if re.match(r"\d{4}-", text) else f"2000-01-01 {text}").reading.time()
            except ValueError:
                raise ValueError("is not a time of day such as 05:30") from None

        return each_spelling(cells, clock, pl.Time)


def _spelled(words: tuple[str, ...], *forms: str) -> list[str]:
    return [form.format(word) for form in forms for word in words]


_DATE_FORMS = ("{}", "{}_datetime", "{}_date", "date_{}", "{}_on", "{}_at")
_TIME_FORMS = ("{}_time", "time_{}")
COLUMNS: Columns = {
    "recorder": Label(
        *("recorder", "serial", "serial_number", "serial_no", "recorder_serial", "equipment_serial", "device_serial"),
        *_spelled(("recorder", "device", "aru", "unit", "audiomoth", "equipment"), "{}_id", "{}", "{}_name", "{}_code"),
        "prefix",
        filled=True,
    ),
    **{name: sites.COLUMNS[name] for name in ("site", "latitude", "longitude")},
    "from": Moment(*_spelled(_FROM, *_DATE_FORMS, *_TIME_FORMS)),
    "to": Moment(*_spelled(_TO, *_DATE_FORMS, *_TIME_FORMS)),
    # Not "timezone", which in such a table is as often the site's.
    "clock_zone": ClockZone(
        "clock_zone", "clock", "clock_timezone", "recorder_timezone", "recorder_zone", "utc_offset"
    ),
}


def read_deployments(path: Path | str) -> Rows:
    """Read line, recorder, site, starts, ends, clock_zone, latitude and longitude.

    `starts` and `ends` are ISO 8601, or "" where open. `ends` is the first moment after the stay, so a last day that
    has no time counts whole.
    """
    table = Table(path, COLUMNS.values())
    table.require(COLUMNS, "recorder", "site")
    if len(table.missing(COLUMNS, "latitude", "longitude")) == 1:
        table.require(COLUMNS, "latitude", "longitude")
    times = {
        f"{side}_time": TimeOfDay(*(_spelled(words, *_TIME_FORMS) if table.has(*_spelled(words, *_DATE_FORMS)) else ()))
        for side, words in (("from", _FROM), ("to", _TO))
    }
    frame = sites.with_whole_positions(table.read({**COLUMNS, **times}))
    rows = frame.select("from", "from_time", "to", "to_time").rows()
    frame = frame.with_columns(
        starts=pl.Series([_limit(row[0], row[1], timedelta()) for row in rows], dtype=pl.String),
        ends=pl.Series([_limit(row[2], row[3], timedelta(days=1)) for row in rows], dtype=pl.String),
    )
    backwards = (pl.col("ends") != "") & (pl.col("ends") <= pl.col("starts"))
    frame = refuse(frame, (backwards, "The deployment ends before it starts."))
    return table.sift(frame, ["line", "recorder", "site", "starts", "ends", "clock_zone", "latitude", "longitude"])


def _limit(moment: dict[str, Any] | None, clock: time | None, without_time: timedelta) -> str:
    if not moment or moment["reading"] is None:
        return ""
    reading: datetime = moment["reading"]
    if clock is not None:
        reading = datetime.combine(reading, clock)
    elif not moment["has_time"] or (reading.time() == time() and moment["utc_offset_s"] is None):
        reading += without_time  # Spreadsheets write a bare date as its midnight.
    if moment["utc_offset_s"] is not None:
        reading = reading.replace(tzinfo=timezone(timedelta(seconds=moment["utc_offset_s"])))
    return reading.isoformat(timespec="seconds")
