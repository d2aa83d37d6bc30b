"""Read the tables that `pamqa stats agreement` and `pamqa stats simulate` take."""

from pathlib import Path

import polars as pl

from pamqa.formats.columns import Choice, Column, Flag, Label, Number, Proportion, Seconds
from pamqa.formats.errors import FormatError
from pamqa.formats.table import Columns, Table


class Verdict(Flag):
    """Agree or disagree; null for a tag that could not be verified."""

    def __init__(self, *headers: str) -> None:
        super().__init__(*headers, yes=["agree"], no=["disagree"])
        self.meanings["cannotverify"] = None
        self.expected = "1 (agree) or 0 (disagree)"


AGREEMENT_COLUMNS: dict[str, Column] = {
    "species": Label("species", filled=True),
    "agree": Verdict("agree", "verdict"),
    "tag": Label("tag", "tag_id"),
    "recording": Label("recording"),
    "transcriber": Label("transcriber", "author"),
    "test_score": Number("test_score", "exam_score", low=0, high=100, units={"%": 1.0}),
    "needs_review": Flag("needs_review", yes=["needs review"], no=["confident"]),
    "song_type": Choice(
        "song_type",
        spellings={
            "other": ["other", "call"],
            "click_trill": ["click_trill"],
            "polynoise_phrase": ["polynoise_phrase"],
        },
        expected="other, click_trill or polynoise_phrase",
    ),
    "song_call": Choice(
        "song_call", spellings={"song": ["song"], "call": ["call", "non-vocal"]}, expected="song or call"
    ),
    "max_freq": Number("max_freq", low=0, high=500, units={"khz": 1.0, "hz": 0.001}),
    "rarity": Proportion("rarity"),
    "score": Proportion("score"),
}
VERIFIED_COLUMNS = AGREEMENT_COLUMNS | {"seconds": Seconds("seconds"), "p_agree": Proportion("p_agree")}


def read_agreement_table(path: Path | str) -> pl.DataFrame:
    """Read a row for each review: `species`, `agree`, and whichever covariates the file has."""
    return _read(path, AGREEMENT_COLUMNS)


def read_verified_table(path: Path | str) -> pl.DataFrame:
    """Read a row for each verified tag: the same, and `seconds` and `p_agree` if the file has them."""
    return _read(path, VERIFIED_COLUMNS)


def _read(path: Path | str, columns: Columns) -> pl.DataFrame:
    table = Table(path, columns.values())
    table.require(columns, "species", "agree")
    columns = {name: column for name, column in columns.items() if table.has(*column.headers)}
    rows = table.sift(table.read(columns), columns)
    if rows.refused:
        raise FormatError(f"{table.name}, line {rows.refused[0].line}: {rows.refused[0].reason}")
    if not rows.frame["agree"].count():
        raise FormatError(f"{table.name} has no row that agrees or disagrees.")
    frame = rows.frame.with_columns(pl.col(pl.String).replace("", None), pl.col(pl.Boolean).cast(pl.Int8))
    # "Oven" and "OVEN" are one species.
    names = [name for name in ("species", "transcriber") if name in frame]
    frame = frame.with_columns(pl.col(name).first().over(pl.col(name).str.to_lowercase()) for name in names)
    if "test_score" in frame and (frame["test_score"] <= 1).all():
        frame = frame.with_columns(pl.col("test_score") * 100)  # A spreadsheet stores 91% as 0.91.
    if "needs_review" in frame and frame["needs_review"].count():
        frame = frame.with_columns(pl.col("needs_review").fill_null(0))  # An unticked box.
    return frame
