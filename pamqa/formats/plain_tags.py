"""The plain table of tags, which pamqa also exports."""

from pamqa.formats.columns import (
    HERTZ,
    FileName,
    Flag,
    Label,
    Latitude,
    Longitude,
    Moment,
    Number,
    Proportion,
    Seconds,
    Text,
)
from pamqa.formats.tag_layout import Layout

PLAIN = Layout(
    "Plain table of tags",
    {
        "external_id": Label("tag_id"),
        "recording": FileName("recording", filled=True),
        "recording_path": Text("recording"),
        "site": Label("site"),
        "latitude": Latitude("latitude"),
        "longitude": Longitude("longitude"),
        "recorded_at": Moment("recorded_at"),
        "start_s": Seconds("start_s"),
        "end_s": Seconds("end_s"),
        "low_hz": Number("low_hz", low=0, high=10**6, units=HERTZ),
        "high_hz": Number("high_hz", low=0, high=10**6, units=HERTZ),
        "name": Text("species", filled=True),
        "common_name": Text("common_name"),
        "vocalization": Text("vocalization", "vocalisation"),
        "abundance": Label("abundance"),
        "individual": Label("individual"),
        "comment": Text("comment", "comments"),
        "author": Text("author"),
        "score": Proportion("score"),
        "needs_review": Flag("needs_review"),
    },
    needs=("recording", "start_s", "name"),
)
