"""Tables of the tags that a draw chose."""

import polars as pl

from pamqa.formats.columns import Flag, Proportion
from pamqa.formats.files import Readable
from pamqa.formats.table import Columns, Rows, refuse
from pamqa.formats.tag_reference import REFERENCE, read_referring

COLUMNS: Columns = {
    "inclusion_probability": Proportion("inclusion_probability", "inclusion_prob"),
    "selected": Flag("selected"),
}


def read_selection(path: Readable) -> Rows:
    """Read line, the tag, inclusion_probability and selected. Without a `selected` column, every row is."""
    table, frame = read_referring(path, COLUMNS)
    frame = refuse(
        frame.with_columns(pl.col("selected").fill_null(not table.has("selected"))),
        (pl.col("selected") & (pl.col("inclusion_probability") == 0), "A selected tag cannot have a probability of 0."),
    )
    return table.sift(frame, ["line", *REFERENCE, *COLUMNS], choices={**REFERENCE, **COLUMNS})
