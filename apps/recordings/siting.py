"""Which site a file is from."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath

from apps.projects.models import Project
from apps.recordings.matching import AUDIOMOTH_ID
from apps.recordings.models import Deployment
from pamqa.audio.names import parse_name
from pamqa.audio.probe import AudioInfo
from pamqa.text import match_key
from pamqa.zones import in_zone, parse_zone

SITE_SOURCES = {
    "prefix": "The start of the file's name",
    "recorder": "The recorder's serial number",
    "folder:0": "The chosen folder itself",
    "folder:1": "The first level of folders in it",
    "folder:2": "The second level of folders",
    "folder:3": "The third level of folders",
    "folder:4": "The fourth level of folders",
}
#: Folders that say when or what, not where.
NOT_A_SITE = re.compile(
    r"[\d\W_]{4,}|\(\d+\)|data\d?|audio|recordings?|raw|wav|flac|mp3|audio ?moths?|song ?meters?|untitled|no name",
    re.IGNORECASE,
)


class Deployments:
    """A project's table of deployments, by recorder."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.by_recorder: dict[str, list[Deployment]] = defaultdict(list)
        for deployment in Deployment.objects.filter(site__project=project).select_related("site"):
            self.by_recorder[recorder_key(deployment.recorder)].append(deployment)

    def of_recorder(self, serial: str, path: PurePath) -> list[Deployment]:
        """A table may call a recorder by its serial number, by its files' prefix, or by their folder."""
        if not self.by_recorder:
            return []
        names = (serial, parse_name(path.name).site_hint, *path.parts[-2:-5:-1])
        return next(filter(None, (self.by_recorder.get(recorder_key(name)) for name in names if name)), [])

    def covering(self, stays: list[Deployment], start: datetime | None) -> Deployment | None:
        """The stay that a recording belongs to. None if it lies in none, or in those of two sites."""
        found = [stay for stay in stays if self._covers(stay, start)]
        return found[0] if len({stay.site_id for stay in found}) == 1 else None

    def _covers(self, stay: Deployment, start: datetime | None) -> bool:
        if start is None:
            return not (stay.starts or stay.ends)
        start = in_zone(start, parse_zone(stay.clock_zone) if stay.clock_zone else None)
        if start.tzinfo and (zone := stay.site.timezone or self.project.timezone):
            start = start.astimezone(parse_zone(zone))
        return (not stay.starts or _has_reached(start, stay.starts)) and not (
            stay.ends and _has_reached(start, stay.ends)
        )


def recorder_key(name: str) -> str:
    """Without the leading zeros that a spreadsheet drops, or the word that an AudioMoth puts before its id."""
    return re.sub(r"^audiomoth (?=[\da-f]{16}$)|^0+(?=\d+$)", "", match_key(name))


def _has_reached(start: datetime, limit: str) -> bool:
    moment = datetime.fromisoformat(limit)
    if moment.tzinfo and start.tzinfo:
        return start >= moment
    return start.replace(tzinfo=None) >= moment.replace(tzinfo=None)


@dataclass(frozen=True)
class Siting:
    name: str
    source: str  # In words, for the preview.
    is_guess: bool = False


def site_by_rule(rule: str, path: Path, folder: Path, info: AudioInfo) -> Siting | None:
    """The site by one of SITE_SOURCES, if the file has that."""
    kind, _, level = rule.partition(":")
    if kind == "folder":
        levels = _levels(path, folder)
        name = levels[int(level)] if int(level) < len(levels) else ""
    else:
        name = {"prefix": info.site_hint, "recorder": info.serial}.get(kind, "")
    return Siting(name, kind) if name else None


def site_guess(path: Path, folder: Path, info: AudioInfo, known_keys: set[str]) -> Siting:
    """A site that the project already has, else the name's prefix, else the nearest folder, else the recorder."""
    hint = Siting(info.site_hint, "recorder" if info.site_hint == info.serial else "prefix", is_guess=True)
    is_recorder = bool(AUDIOMOTH_ID.fullmatch(hint.name))
    if not is_recorder and match_key(hint.name) in known_keys:
        return hint
    chosen, *below = _levels(path, folder)
    nearest_first = [Siting(name, "folder", is_guess=True) for name in reversed(below)]
    for siting in (*nearest_first, Siting(chosen, "folder", is_guess=True)):
        if match_key(siting.name) in known_keys:
            return siting
    if hint.name and not is_recorder:
        return hint
    return next((siting for siting in nearest_first if not NOT_A_SITE.fullmatch(siting.name)), hint)


def _levels(path: Path, folder: Path) -> tuple[str, ...]:
    """The chosen folder's name, and those of the folders between it and the file."""
    return (path.parent.name,) if path == folder else path.parts[len(folder.parts) - 1 : -1]
