"""Song Scope's results. They have no header."""

import re

import polars as pl

from pamqa.formats.columns import Number, Percentage, Seconds, Text
from pamqa.formats.table import Columns
from pamqa.formats.tag_layout import END_S, Layout

COLUMNS: Columns = {
    "recording": Text("file", filled=True),
    "start_s": Seconds("offset", filled=True),
    "length_s": Seconds("duration"),
    "level": Number("level"),
    "quality": Number("quality"),
    "score": Percentage("score"),
    "model": Text("recogniser", filled=True),
    "comment": Text("comment"),
}


def songscope_layout(row: list[str]) -> Layout | None:
    """Return the layout of a file with this first row, if it is a result."""
    if len(row) < 7 or not re.fullmatch(r"\d+:\d\d:\d\d[.,]\d+", row[1].strip()) or not re.search(r"\.\w+$", row[0]):
        return None
    return Layout("Song Scope results", COLUMNS, convert=_convert, recogniser="Song Scope")


def _convert(frame: pl.DataFrame) -> pl.DataFrame:
    # A recogniser is named for its species, as in CONI_Boom2.0. Each has its own scale of scores.
    model = pl.col("model")
    return frame.with_columns(end_s=END_S, name=model.str.replace(r"(?s)_.*", ""), recogniser="Song Scope " + model)
