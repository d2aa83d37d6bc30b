"""HawkEars's scores.csv. Its label files are read in `audacity`, and its selection tables in `raven`."""

from pamqa.formats.columns import Label, Proportion, Seconds, Text
from pamqa.formats.table import Columns, Table
from pamqa.formats.tag_layout import Layout

COLUMNS: Columns = {
    "recording": Label("recording", filled=True),
    "name": Text("name", filled=True),
    "start_s": Seconds("start_time"),
    "end_s": Seconds("end_time"),
    "score": Proportion("score"),
}
HAWKEARS = Layout("HawkEars scores", COLUMNS, recogniser="HawkEars")


def hawkears_layout(table: Table) -> Layout | None:
    has_others = table.unread(COLUMNS) - {"low_frequency_hz", "high_frequency_hz"}
    return None if has_others or table.missing(COLUMNS, *COLUMNS) else HAWKEARS
