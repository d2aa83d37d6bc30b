"""BirdNET-Analyzer's CSV and R tables. Its other result types are read with the program that each is made for."""

from pamqa.formats.columns import Label, Proportion, Seconds, Text
from pamqa.formats.plain_tags import RECORDING
from pamqa.formats.table import Columns, Table
from pamqa.formats.tag_layout import Layout

# `lat` and `lon` are what the range filter was given, and not the site's position.
COLUMNS: Columns = {
    "recording": Text(*RECORDING),
    "site": Label("site"),
    "start_s": Seconds("Start (s)", "start", "start_time", filled=True),
    "end_s": Seconds("End (s)", "end", "end_time"),
    "scientific_name": Text("Scientific name"),
    "common_name": Text("Common name"),
    "score": Proportion("Confidence"),
}
BIRDNET = Layout("BirdNET table", COLUMNS, recogniser="BirdNET", is_named_after_recording=True)


def birdnet_layout(table: Table) -> Layout | None:
    lacks = table.missing(COLUMNS, "start_s", "end_s", "scientific_name", "common_name", "score")
    return None if lacks or table.is_wordy(COLUMNS["score"]) else BIRDNET
