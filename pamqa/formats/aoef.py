"""The Acoustic Objects Exchange Format, the JSON that Whombat and soundevent write."""

from collections.abc import Iterator
from typing import Any

from more_itertools import collapse

from pamqa.formats.columns import Latitude, Longitude, Proportion, Seconds, Text, word_key
from pamqa.formats.plain_tags import COLUMNS as PLAIN
from pamqa.formats.table import Columns
from pamqa.formats.tag_layout import Layout

Item = dict[str, Any]

_SAME = "recording site recorded_at start_s end_s low_hz high_hz name scientific_name common_name vocalization author"
COLUMNS: Columns = {
    **{name: PLAIN[name] for name in (*_SAME.split(), "needs_review", "comment", "external_id")},
    "latitude": Latitude("latitude"),
    "longitude": Longitude("longitude"),
    "recording_duration_s": Seconds("duration"),
    "recogniser": Text("model"),
    "score": Proportion("score"),
}
AOEF = Layout("Whombat (AOEF)", COLUMNS, has_bare_boxes=True)
_KEYS = {
    "name": ("label", "class", "taxon", "speciescode", "soundevent"),
    "species": ("species", "scientificname", "dwcscientificname", "scientifictaxonname"),
    "common_name": ("commonname", "vernacularname", "dwcvernacularname"),
    "vocalization": ("vocalization", "calltype", "soundtype", "event"),
    "site": ("site", "sitename", "siteid"),
}
_FIELDS = {key: field for field, keys in _KEYS.items() for key in keys}
_NAMING = {"name", "species", "common_name"}


def is_aoef(document: Any) -> bool:
    return isinstance(document, dict) and "collection_type" in (document.get("data") or ())


def aoef_rows(document: Item) -> Iterator[Item]:
    """Yield a row for each sound event, and for each clip that has none."""
    data = _Collection(document["data"])
    for item in data.all("sound_event_annotations", "sound_event_predictions"):
        event = data.by_id[item["sound_event"]]
        yield data.recording(event["recording"]) | _box(event["geometry"]) | data.label(item)
    for item in data.all("clip_annotations", "clip_predictions"):
        if not item.get("sound_events"):
            clip, label = data.by_id[item["clip"]], data.label(item)
            span = {"start_s": clip["start_time"], "end_s": clip["end_time"]}
            if label.keys() & {"name", "scientific_name", "common_name"}:
                yield data.recording(clip["recording"]) | span | label
            elif "clip_annotations" in document["data"] and data.was_heard_whole(clip):
                yield data.recording(clip["recording"]) | {"name": "NONE"}
    if document["data"]["collection_type"] in ("dataset", "recording_set"):
        for item in data.all("recordings"):
            if (label := data.label(item)).keys() & {"name", "scientific_name", "common_name"}:
                yield data.recording(item["uuid"]) | {"start_s": 0, "end_s": item["duration"]} | label


class _Collection:
    def __init__(self, data: Item) -> None:
        self.data = data
        self.by_id = {item["uuid"]: item for item in self.all("recordings", "sound_events", "clips", "users")}
        self.tags = {tag["id"]: (_FIELDS.get(word_key(tag["key"])), tag["value"]) for tag in self.all("tags")}
        self.unfinished = {
            task["clip"]
            for task in self.all("tasks")
            if not {"completed", "verified"} & {badge["state"] for badge in task.get("status_badges") or []}
        }

    def all(self, *lists: str) -> list[Item]:
        return [item for name in lists for item in self.data.get(name) or []]

    def was_heard_whole(self, clip: Item) -> bool:
        length_s = clip["end_time"] - clip["start_time"]
        return clip["uuid"] not in self.unfinished and length_s > self.by_id[clip["recording"]]["duration"] - 0.1

    def recording(self, uuid: str) -> Item:
        item = self.by_id[uuid]
        return {
            "recording": item["path"],
            "site": dict(self.tags[number] for number in item.get("tags") or []).get("site"),
            "recorded_at": item.get("date") and item.get("time") and f"{item['date']} {item['time']}",
            "recording_duration_s": item.get("duration"),
            "latitude": item.get("latitude"),
            "longitude": item.get("longitude"),
        }

    def label(self, item: Item) -> Item:
        """What an annotation or a prediction says. A prediction's tags are pairs of a tag and its score."""
        pairs = [tag if isinstance(tag, list) else (tag, None) for tag in item.get("tags") or []]
        said: dict[str | None, list[str]] = {}
        for number, _ in sorted(pairs, key=lambda pair: -(pair[1] or 0)):
            field, value = self.tags[number]
            said.setdefault(field, []).append(value)
        scores = [score for number, score in pairs if score is not None and self.tags[number][0] in _NAMING]
        score = max(scores, default=item.get("score"))
        # Of a machine's names the best counts. A person's several names stay together, to be asked about.
        row: Item = {field: " / ".join(values[:1] if scores else values) for field, values in said.items() if field}
        row.pop("site", None)
        if "species" in row:
            row |= {"name": None, "scientific_name": row.pop("species")}
        user, notes = self.by_id.get(item.get("created_by"), {}), item.get("notes") or []
        return row | {
            "external_id": item["uuid"],
            "author": user.get("name") or user.get("username"),
            "comment": " ".join(note["message"] for note in notes),
            "needs_review": any(note.get("is_issue") for note in notes),
            "score": score,
            "recogniser": None if score is None else f"{self.data.get('name', '')} {self.data.get('version') or ''}",
        }


def _box(geometry: Item | None) -> Item:
    if not geometry:
        return {"start_s": 0}
    kind, coordinates = geometry["type"], geometry["coordinates"]
    if kind == "TimeStamp":
        return {"start_s": coordinates}
    if kind == "TimeInterval":
        return {"start_s": coordinates[0], "end_s": coordinates[1]}
    # All other shapes are times and frequencies in turn, however deeply nested.
    numbers = list(collapse(coordinates))
    times, hertz = numbers[::2], numbers[1::2]
    return {"start_s": min(times), "end_s": max(times), "low_hz": min(hertz), "high_hz": max(hertz)}
