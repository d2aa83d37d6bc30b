"""Read a table of tags, in any layout that is known."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from pamqa.formats import limits
from pamqa.formats.errors import FormatError, RefusedRow, quoted
from pamqa.formats.plain_tags import PLAIN
from pamqa.formats.sites import with_whole_positions
from pamqa.formats.spool import Spool
from pamqa.formats.table import Table, refuse
from pamqa.formats.tag_layout import SCHEMA, UNNAMED, Layout
from pamqa.formats.wildtrax import AI_COLUMNS, wildtrax_layout


@dataclass
class TagFile:
    """A table that has been checked to its end. `row_count` counts the rows of `batches()`, not the refused ones."""

    format: str
    row_count: int = 0
    refused: list[RefusedRow] = field(default_factory=list)
    _spool: Spool = field(default_factory=Spool, repr=False)

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield the rows in the file's order, with the columns of `SCHEMA`. It can be called again."""
        return iter(self._spool)


def read_tags(path: Path | str) -> TagFile:
    table = Table(path, [*PLAIN.columns.values(), *AI_COLUMNS.values()])
    layout = _layout(table)
    tags = TagFile(layout.label)
    paths = _Paths(table.name)
    for batch in table.batches(layout.columns, max_rows=limits.TAG_ROWS):
        frame = _checked(layout.convert(_filled_out(batch)))
        paths.check(frame)
        rows = table.sift(frame, SCHEMA, tags.refused).frame
        if rows.height:
            tags._spool.append(rows)
            tags.row_count += rows.height
    return tags


def _layout(table: Table) -> Layout:
    missing = table.missing(PLAIN.columns, *PLAIN.needs)
    if not missing:
        return PLAIN
    layout = wildtrax_layout(table)
    if layout is None:
        raise table.lacking(f"{', '.join(missing)} (it is neither a plain table of tags nor a WildTrax report)")
    table.require(layout.columns, *layout.needs)
    return layout


def _filled_out(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        pl.lit("" if dtype == pl.String else None, dtype).alias(name)
        for name, dtype in SCHEMA.items()
        if name not in frame.columns
    )


def _checked(frame: pl.DataFrame) -> pl.DataFrame:
    start, end, low, high = pl.col("start_s"), pl.col("end_s"), pl.col("low_hz"), pl.col("high_hz")
    moment, effort = pl.col("recorded_at").struct, pl.col("is_effort")
    nothing_heard = pl.any_horizontal(pl.col("code", "name").str.to_uppercase() == "NONE")
    frame = refuse(
        frame.with_columns(is_effort=nothing_heard | (UNNAMED & start.is_null() & pl.col("score").is_null())),
        (~effort & UNNAMED, "The tag has no species."),
        (~effort & start.is_null(), "The tag has no start time."),
        (~effort & (end < start), "The tag ends before it starts."),
        (~effort & (high < low), "The tag's low frequency is above its high frequency."),
    )
    has_band = (high > low.fill_null(0)).fill_null(True)
    return with_whole_positions(frame).with_columns(
        pl.col("needs_review", "verified", "site_is_hidden").fill_null(False),
        recorded_clock=pl.when(moment["has_time"]).then(moment["reading"]),
        utc_offset_s=moment["utc_offset_s"],
        end_s=pl.when(end > start).then(end),
        low_hz=pl.when(has_band).then(low),
        high_hz=pl.when(has_band).then(high),
        vocalization=pl.col("vocalization")
        .str.to_lowercase()
        .str.replace(r"^(song|call)s?\.?$", "${1}")
        .str.replace(r"^non[-_ ]?vocal\.?$", "non-vocal"),
    )


class _Paths:
    """Folders are dropped from recordings' names. This stops that from making one recording of two."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._seen: dict[tuple[object, ...], str] = {}

    def check(self, frame: pl.DataFrame) -> None:
        if "recording_path" not in frame.columns:
            return
        pathed = frame.filter(pl.col("recording_path") != pl.col("recording"))
        files = pathed.select(pl.col("recording_path").str.replace_all(r"\\", "/"), "recording", "site")
        for path, *identity in files.unique(maintain_order=True).iter_rows():
            if (other := self._seen.setdefault(tuple(identity), path)) != path:
                raise FormatError(
                    f"{self._file_name} names two recordings with one file name, {quoted(other)} and {quoted(path)}. "
                    "Tell them apart with a site column, or write one path for both."
                )
