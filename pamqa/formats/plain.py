"""Write plain CSV tables in which users' text stays text when a spreadsheet opens them."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import IO

import polars as pl

NO_TEXT = ("NA", "N/A", "n/a", "#N/A", "NULL", "null")

# Text that already has apostrophes in front gets one more, so that reading can always take one off.
FORMULA = r"'*\s*[=+\-@]"
_MISTAKABLE = rf"({FORMULA}|'*({'|'.join(NO_TEXT)})\s*$)"


def guarded(text: pl.Expr, pattern: str = _MISTAKABLE) -> pl.Expr:
    """Put an apostrophe before text that would be taken for a formula or a missing value."""
    mistakable = text.str.contains(f"^{pattern}") & ~text.str.contains(r"^-[0-9]+(\.[0-9]+)?$")
    return pl.when(mistakable).then(pl.lit("'") + text).otherwise(text)


def unguarded(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(f"^'{_MISTAKABLE}")).then(text.str.slice(1)).otherwise(text)


def is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def write_csv(stream: IO[bytes], columns: Sequence[str], batches: Iterable[pl.DataFrame]) -> int:
    """Write the named columns of each batch as UTF-8 CSV under one header, and return the number of rows."""
    header = io.StringIO()
    names = pl.DataFrame({"name": columns}, schema={"name": pl.String}).select(guarded(pl.col("name")))
    csv.writer(header, lineterminator="\n").writerow(names.to_series())
    stream.write(header.getvalue().encode())
    count = 0
    for batch in batches:
        if batch.height:
            stream.write(csv_rows(batch.select(columns)))
            count += batch.height
    return count


def csv_rows(frame: pl.DataFrame, *, separator: str = ",", guard: str = _MISTAKABLE) -> bytes:
    """Return a frame's rows, with decimal points, ISO 8601 times, and empty cells for missing values."""
    rows = io.BytesIO()
    cells = frame.select(_cell(name, dtype, guard).alias(name) for name, dtype in frame.schema.items())
    cells.write_csv(rows, include_header=False, separator=separator, float_scientific=False)
    return rows.getvalue()


def _cell(name: str, dtype: pl.DataType, guard: str) -> pl.Expr:
    column = pl.col(name)
    if is_text(dtype):
        text = column.cast(pl.String)
        return pl.when(text != "").then(guarded(text, guard))
    if isinstance(dtype, pl.Datetime):
        return column.dt.strftime("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
    return column.fill_nan(None) if dtype.is_float() else column
