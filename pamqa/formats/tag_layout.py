"""What every layout of a tag table is turned into."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from pamqa.formats.table import Columns

SCHEMA = pl.Schema(
    {
        "line": pl.Int64(),
        "external_id": pl.String(),
        "recording": pl.String(),
        "external_recording_id": pl.String(),
        "site": pl.String(),
        "latitude": pl.Float64(),
        "longitude": pl.Float64(),
        "site_is_hidden": pl.Boolean(),
        "recorded_clock": pl.Datetime("us"),
        "utc_offset_s": pl.Int64(),
        "recording_duration_s": pl.Float64(),
        "start_s": pl.Float64(),
        "end_s": pl.Float64(),
        "low_hz": pl.Float64(),
        "high_hz": pl.Float64(),
        "scientific_name": pl.String(),
        "common_name": pl.String(),
        "code": pl.String(),
        "name": pl.String(),
        "vocalization": pl.String(),
        "abundance": pl.String(),
        "individual": pl.String(),
        "comment": pl.String(),
        "author": pl.String(),
        "recogniser": pl.String(),
        "score": pl.Float64(),
        "needs_review": pl.Boolean(),
        "verified": pl.Boolean(),
        "task_id": pl.String(),
        "task_method": pl.String(),
        "task_duration_s": pl.Float64(),
        "task_status": pl.String(),
        "is_effort": pl.Boolean(),
    }
)

UNNAMED = pl.all_horizontal(pl.col("scientific_name", "common_name", "code", "name") == "")


@dataclass(frozen=True)
class Layout:
    """One kind of tag table.

    `columns` are named as in SCHEMA where they hold the same, and `recorded_at` is the recording's start. `convert`
    derives the rest of SCHEMA that the layout can give. A table must have the columns in `needs`.
    """

    label: str
    columns: Columns
    needs: tuple[str, ...]
    convert: Callable[[pl.DataFrame], pl.DataFrame] = lambda frame: frame
