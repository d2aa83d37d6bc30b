"""batdetect2's JSON, one file for each recording."""

from collections.abc import Iterator
from typing import Any

from pamqa.formats.aoef import COLUMNS, Item
from pamqa.formats.tag_layout import Layout

BATDETECT2 = Layout("batdetect2 results", COLUMNS, has_bare_boxes=True)


def is_batdetect2(document: Any) -> bool:
    return isinstance(document, dict) and {"annotation", "time_exp", "id"} <= document.keys()


def batdetect2_rows(document: Item) -> Iterator[Item]:
    for call in document["annotation"]:
        yield {
            "recording": document["id"],
            "recording_duration_s": document.get("duration"),
            "start_s": call["start_time"],
            "end_s": call["end_time"],
            "low_hz": call.get("low_freq"),
            "high_hz": call.get("high_freq"),
            "scientific_name": call.get("class"),
            "vocalization": call.get("event"),
            # People's annotations have the same shape, without this.
            "score": call.get("class_prob"),
            "recogniser": "batdetect2" if "class_prob" in call else None,
        }
