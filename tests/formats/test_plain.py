import io
from datetime import UTC, datetime

import polars as pl

from pamqa.formats.plain import write_csv


def written(columns, *batches):
    stream = io.BytesIO()
    return write_csv(stream, columns, iter(batches)), stream.getvalue().decode()


def test_an_empty_table_has_its_header():
    assert written(["a", "b"], pl.DataFrame()) == (0, "a,b\n")


def test_batches_follow_one_header_in_its_order():
    frame = pl.DataFrame({"at": [datetime(2024, 6, 12, tzinfo=UTC)], "x": [-1e-7], "text": [""], "unwanted": [1]})

    assert written(["x", "text", "at"], frame, frame) == (
        2,
        "x,text,at\n" + "-0.0000001,,2024-06-12T00:00:00+00:00\n" * 2,
    )


def test_text_is_never_a_formula():
    frame = pl.DataFrame({"=a": ["=1+1", "+x", "-x", "@x", "\t=x", "a=b", "-113.5"]})

    assert written(["=a"], frame)[1].splitlines() == ["'=a", "'=1+1", "'+x", "'-x", "'@x", "'\t=x", "a=b", "-113.5"]
