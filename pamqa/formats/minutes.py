"""Lists of the species that were heard in each minute of a recording."""

import polars as pl

from pamqa.formats.columns import Label, Number, Text
from pamqa.formats.plain_tags import COLUMNS as PLAIN
from pamqa.formats.plain_tags import RECORDING
from pamqa.formats.table import Columns, Table
from pamqa.formats.tag_layout import Layout

COLUMNS: Columns = {
    "recording": Label(*RECORDING, filled=True),
    "minute": Number("minute", filled=True, low=1, high=10**6),
    "name": Text("species"),
    "site": PLAIN["site"],
    "author": PLAIN["author"],
}


def minutes_layout(table: Table) -> Layout | None:
    if table.missing(COLUMNS, "recording", "minute", "name") or not table.missing(PLAIN, "start_s"):
        return None
    return Layout("Species by the minute", COLUMNS, convert=_convert)


def _convert(frame: pl.DataFrame) -> pl.DataFrame:
    names = pl.col("name").str.strip_chars(",; ").replace("", "NONE").str.replace_all(r"\s*[,;][,;\s]*", ",")
    listed = pl.when(pl.col("fault").is_null()).then(names).otherwise(pl.lit("?")).str.split(",")
    end = pl.col("minute") * 60
    return frame.with_columns(name=listed, start_s=end - 60, end_s=end).explode("name")
