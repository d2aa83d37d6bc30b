"""SonoBat's table, which has a row for each file."""

import polars as pl

from pamqa.formats.columns import Proportion, Text
from pamqa.formats.table import Columns, Table
from pamqa.formats.tag_layout import Layout

COLUMNS: Columns = {"recording": Text("Filename", filled=True), "name": Text("SppAccp"), "score": Proportion("Prob")}


def sonobat_layout(table: Table) -> Layout | None:
    if table.missing(COLUMNS, "name"):
        return None
    return Layout("SonoBat table", COLUMNS, ("recording", "score"), _convert, recogniser="SonoBat")


def _convert(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col("name").replace("", "NoID"), pl.col("score").fill_null(0), start_s=0.0)
