"""From the typed rows of any layout to checked rows of `SCHEMA`."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from pamqa.formats.columns import Moment
from pamqa.formats.sites import with_whole_positions
from pamqa.formats.table import refuse
from pamqa.formats.tag_layout import SCHEMA, UNNAMED, Layout

UNIDENTIFIED = "UNKN"
_WORKING: dict[str, Any] = {
    "recorded_at": Moment.dtype,
    "time_of_day": pl.Float64,
    "length_s": pl.Float64,
    "is_by_hand": pl.Boolean,
}


@dataclass(frozen=True)
class Defaults:
    """What the user gives for rows that do not say."""

    author: str = ""
    species: str = ""
    site: str = ""


def tag_rows(batch: pl.DataFrame, layout: Layout, defaults: Defaults) -> pl.DataFrame:
    frame = batch.with_columns(
        pl.lit("" if dtype == pl.String else None, dtype).alias(name)
        for name, dtype in {**SCHEMA, **_WORKING}.items()
        if name not in batch.columns
    )
    frame = _with_defaults(_with_folders(layout.convert(frame)), layout, defaults)
    return _tidied(_checked(frame, layout)).with_columns(format=pl.lit(layout.label))


def _with_folders(frame: pl.DataFrame) -> pl.DataFrame:
    """Split paths, which can mix both kinds of slash. A table has few, so each is split once."""
    is_own = pl.col("recording") != ""
    tidy = pl.col("recording").str.replace_all(r"[/\\]+(\.[/\\]+)*", "/").str.replace(r"^\.?/", "")
    path = pl.when(is_own).then(tidy).otherwise("named_after")
    paths = frame.select("recording", "named_after").unique()
    paths = paths.with_columns(
        base=path.str.replace(r"(?s)^.*/", "").str.replace(r"^(\d+)[.,]0$", "${1}"),
        folder=path.str.replace(r"/?[^/]*$", ""),
    )
    joined = frame.drop("folder").join(paths, on=["recording", "named_after"], how="left", maintain_order="left")
    return joined.with_columns(recording="base")


def _with_defaults(frame: pl.DataFrame, layout: Layout, defaults: Defaults) -> pl.DataFrame:
    is_machine = pl.col("score").is_not_null()
    given = pl.coalesce(pl.col("recogniser", "author").replace("", None), pl.lit(defaults.author))
    name = defaults.species or (UNIDENTIFIED if layout.has_bare_boxes else "")
    return frame.with_columns(
        pl.col("site").replace("", defaults.site),
        name=pl.when(UNNAMED & pl.col("start_s").is_not_null()).then(pl.lit(name)).otherwise("name"),
        author=pl.when(is_machine).then(pl.lit("")).otherwise(pl.col("author").replace("", defaults.author)),
        recogniser=pl.when(is_machine)
        .then(given.replace("", layout.recogniser))
        .otherwise(pl.col("recogniser").replace("", layout.recogniser)),
    )


def _checked(frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    start, effort = pl.col("start_s"), pl.col("is_effort")
    nothing_heard = pl.any_horizontal(pl.col("code", "name").str.to_uppercase() == "NONE")
    moment, time_of_day = pl.col("recorded_at").struct, pl.col("time_of_day")
    apart = moment["reading"].dt.truncate("1d") + pl.duration(microseconds=(time_of_day * 1e6).round())
    frame = frame.with_columns(
        is_effort=nothing_heard | (UNNAMED & start.is_null() & pl.col("score").is_null()),
        recorded_clock=pl.coalesce(apart, pl.when(moment["has_time"]).then(moment["reading"])),
        utc_offset_s=moment["utc_offset_s"],
    )
    is_unscored = pl.lit(bool(layout.recogniser)) & pl.col("score").is_null() & ~pl.col("is_by_hand").fill_null(False)
    return refuse(
        frame,
        ((pl.col("recording") == "") & pl.col("recorded_clock").is_null(), "The row does not say which recording."),
        (~effort & UNNAMED, "The tag has no species."),
        (~effort & start.is_null(), "The tag has no start time."),
        (~effort & is_unscored, "The detection has no confidence."),
        (~effort & (pl.col("end_s") < start), "The tag ends before it starts."),
        (~effort & (pl.col("high_hz") < pl.col("low_hz")), "The tag's low frequency is above its high frequency."),
    )


def _tidied(frame: pl.DataFrame) -> pl.DataFrame:
    end, low, high = pl.col("end_s"), pl.col("low_hz"), pl.col("high_hz")
    has_band = (high > low.fill_null(0)).fill_null(True)
    return with_whole_positions(frame).with_columns(
        pl.col("needs_review", "verified", "site_is_hidden").fill_null(False),
        end_s=pl.when(end > pl.col("start_s")).then(end),
        low_hz=pl.when(has_band).then(low),
        high_hz=pl.when(has_band).then(high),
        vocalization=pl.col("vocalization")
        .str.to_lowercase()
        .str.replace(r"^(song|call)s?\.?$", "${1}")
        .str.replace(r"^non[-_ ]?vocal\.?$", "non-vocal"),
    )
