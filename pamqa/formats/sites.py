"""Tables of sites: plain ones, and WildTrax's location reports."""

import zoneinfo
from collections.abc import Set

import polars as pl

from pamqa.formats.columns import Column, Flag, Label, Latitude, Longitude, Number, Parsed, Text, each_spelling
from pamqa.formats.files import Readable
from pamqa.formats.table import Columns, Rows, Table, refuse

_POSITION = ("latitude", "longitude")

# WildTrax gives a location's owners its true position, even if it shows others a buffered one, or none.
PRIVACY: Columns = {
    "visibility": Text("location_visibility", "location_visibility_type", "visibility"),
    "buffer_m": Number("location_buffer_m", "buffer_radius_meters", low=0, units={"m": 1, "km": 1000}),
}
_IS_OPEN = pl.col("visibility").replace("", None).str.contains(r"(?i)^(visible|public|open)\b")
#: Null where the table does not say. A visibility that is not plainly open counts as hidden.
IS_PRIVATE = pl.when(pl.col("buffer_m") > 0).then(True).otherwise(~_IS_OPEN)


class Zone(Column):
    def read(self, cells: pl.Series, clues: Set[object]) -> Parsed:
        zones = {name.lower(): name for name in zoneinfo.available_timezones()} if (cells != "").any() else {}

        def zone(text: str) -> str:
            if name := zones.get(text.lower().replace(" ", "_")):
                return name
            raise ValueError("is not the name of a time zone, such as America/Edmonton")

        values, problems = each_spelling(cells, zone, pl.String)
        return values.fill_null(""), problems


def _in_degrees(*names: str) -> list[str]:
    return [name + unit for name in names for unit in ("", "_dd", "_deg", "_degrees", "_decimal_degrees", "_wgs84")]


CHOICES: Columns = {
    "site": Label(
        *("site", "site_name", "location", "location_name", "site_id", "site_code", "station", "station_name"),
        *("station_id", "name", "location_id", "locality", "point", "plot"),
        filled=True,
    ),
    "latitude": Latitude(*_in_degrees("latitude", "lat"), "decimal_latitude", "location_latitude", "y"),
    "longitude": Longitude(
        *_in_degrees("longitude", "lon", "long", "lng"), "decimal_longitude", "location_longitude", "x"
    ),
    "timezone": Zone("timezone", "tz"),
    "uncertainty_m": Number(
        *("uncertainty_m", "uncertainty", "coordinate_uncertainty_in_meters", "coordinate_uncertainty_m"),
        *("location_buffer_m", "buffer_m", "buffer_radius_meters", "accuracy_m"),
        low=0,
        high=2 * 10**7,
        units={"m": 1, "km": 1000},
    ),
    "hidden": Flag("hidden", "is_hidden", "sensitive", yes=["hidden"], no=["visible"]),
}
COLUMNS: Columns = {**CHOICES, **PRIVACY}


def with_whole_positions(frame: pl.DataFrame) -> pl.DataFrame:
    """Empty half a position, and 0, 0, which recorders write when they have none."""
    position = pl.col(_POSITION)
    whole = pl.all_horizontal(position.is_not_null()) & pl.any_horizontal(position != 0)
    return frame.with_columns(pl.when(whole).then(name).alias(name) for name in _POSITION)


def read_sites(path: Readable) -> Rows:
    """Read line, site, latitude, longitude, timezone, uncertainty_m and hidden (null where the table does not say)."""
    table = Table(path, COLUMNS.values())
    table.require(CHOICES, "site")
    if not table.has(*COLUMNS["timezone"].headers) or len(table.missing(COLUMNS, *_POSITION)) == 1:
        table.require(CHOICES, *_POSITION)

    frame = refuse(
        table.read(COLUMNS),
        (pl.col("latitude").is_null() != pl.col("longitude").is_null(), "The site has only half of its position."),
    )
    frame = with_whole_positions(frame).with_columns(hidden=pl.col("hidden").fill_null(IS_PRIVATE))

    position = pl.col(_POSITION)
    moved = pl.any_horizontal(position.ne_missing(position.filter(pl.col("fault").is_null()).first().over("site")))
    frame = refuse(frame, (moved, "An earlier row gives this site another position."))
    return table.sift(frame, ["line", "site", *_POSITION, "timezone", "uncertainty_m", "hidden"], choices=CHOICES)
