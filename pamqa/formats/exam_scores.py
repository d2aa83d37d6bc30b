"""Tables of transcribers' exam scores."""

import polars as pl

from pamqa.formats.columns import Moment, Number, Text
from pamqa.formats.files import Readable
from pamqa.formats.table import Columns, Rows, Table, refuse

_SCORE = ("score", "exam_score", "test_score", "score_percent", "score_pct", "percent")
COLUMNS: Columns = {
    "name": Text("name", "author", "observer", "transcriber", "user", "user_name", filled=True),
    "score": Number(*_SCORE, filled=True, low=0, high=100, units={"%": 1}),
    "score_text": Text(*_SCORE),
    "date": Moment("date", "exam_date", "test_date", "taken_on"),
}


def read_exam_scores(path: Readable) -> Rows:
    """Read line, name, score (in percent) and date."""
    table = Table(path, COLUMNS.values())
    table.require(COLUMNS, "name", "score")
    frame = table.read(COLUMNS).with_columns(pl.col("date").struct["reading"].dt.date().alias("date"))

    score = pl.col("score")
    bare = ~pl.col("score_text").str.contains("[%％]") & pl.col("fault").is_null()
    scores = frame.filter(bare)["score"]
    if (scores <= 1).all() and scores.is_between(0, 1, closed="none").any():
        frame = frame.with_columns(score=pl.when(bare).then((score * 100).round(9)).otherwise(score))
    else:
        doubtful = bare & score.is_between(0, 1, closed="right")
        frame = refuse(frame, (doubtful, "The score could be a proportion or a percentage: write it as 91%."))
    return table.sift(frame, ["line", "name", "score", "date"], choices=COLUMNS)
