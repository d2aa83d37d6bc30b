"""The small tables that every export joins to its stream of tags."""

from datetime import datetime

import polars as pl

from apps.projects.models import Project
from apps.recordings.models import local_start
from pamqa.bulk import read_frame

RECORDING_FIELDS = {
    "id": pl.Int64,
    "name": pl.String,
    "site_id": pl.Int64,
    "clock": pl.String,
    "utc_offset_s": pl.Int64,
    "duration_s": pl.Float64,
    "sample_rate": pl.Int64,
    "channels": pl.Int64,
}
SITE_FIELDS = {
    "id": pl.Int64,
    "name": pl.String,
    "latitude": pl.Float64,
    "longitude": pl.Float64,
    "uncertainty_m": pl.Float64,
    "timezone": pl.String,
    "is_hidden": pl.Boolean,
}
SPECIES_TEXT = "scientific_name common_name code kind rank kingdom taxon_class order family"


def recording_frame(project: Project) -> pl.DataFrame:
    """Each recording with its site. `local_start` is ISO 8601, and has no offset while the clock's zone is unknown."""
    sites = read_frame(project.sites.all(), SITE_FIELDS).rename({"id": "site_id", "name": "site"})
    recordings = read_frame(project.recordings.order_by("pk"), RECORDING_FIELDS)
    recordings = recordings.join(sites, on="site_id", how="left", maintain_order="left")
    starts: list[datetime | None] = [
        local_start(clock, offset_s, zone or project.timezone)
        for clock, offset_s, zone in recordings.select("clock", "utc_offset_s", "timezone").iter_rows()
    ]
    written = pl.Series([start and start.isoformat() for start in starts], dtype=pl.String)
    # A bare clock reading in a column of instants would be read as UTC.
    recorded_at = pl.when(pl.col("utc_offset_s").is_not_null()).then(written)
    recordings = recordings.with_columns(local_start=written, recorded_at=recorded_at)
    return recordings.rename({"id": "recording_id", "name": "recording"}).drop("clock", "timezone")


def species_frame(project: Project) -> pl.DataFrame:
    species = read_frame(project.species.all(), {"id": pl.Int64} | dict.fromkeys(SPECIES_TEXT.split(), pl.String))
    written = pl.coalesce(pl.col("scientific_name", "code", "common_name").replace("", None))
    return species.with_columns(written_name=written)


def named(column: str, names: dict[int, str] | pl.DataFrame, field: str = "") -> pl.Expr:
    """The name behind each id in `column`, from a mapping or from a frame's `field`."""
    if isinstance(names, pl.DataFrame):
        names = dict(names.select("id", field).iter_rows())
    return pl.col(column).replace_strict(names, default=None, return_dtype=pl.String)


def maker(project: Project) -> pl.Expr:
    """Who or what made a tag."""
    people, recognisers = (dict(rows.values_list("pk", "name")) for rows in (project.people, project.recognisers))
    return pl.coalesce(named("author_id", people), named("recogniser_id", recognisers))
