"""Telling whether a file is one that the project has already."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from apps.projects.models import Project
from apps.recordings.models import Recording
from pamqa.audio.errors import AudioError
from pamqa.audio.levels import Level, level_of
from pamqa.audio.probe import AudioInfo
from pamqa.text import match_key


class Twins:
    """A project's recordings by fingerprint, fetched as a registration meets them."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.groups: dict[str, _Group] = {}

    def fetch(self, fingerprints: Iterable[str]) -> None:
        # A dead recorder leaves thousands of files with one fingerprint. Those are fetched once, not for every batch.
        self.groups = {key: group for key, group in self.groups.items() if len(group.by_path) > 2}
        wanted = set(fingerprints) - self.groups.keys()
        for recording in self.project.recordings.filter(fingerprint__in=wanted).select_related("site").order_by("pk"):
            self.add(recording)

    def add(self, recording: Recording) -> None:
        group = self.groups.setdefault(recording.fingerprint, _Group())
        group.by_path[recording.path] = recording
        group.by_clock[recording.clock_as_read].append(recording)
        group.by_stem[recording.stem].append(recording)

    def find(self, file: Recording, info: AudioInfo, site_name: str) -> Recording | None:
        """Equal sound is one recording, unless the files' names give it two times or two sites."""
        group = self.groups.get(info.fingerprint)
        if group is None:
            return None
        first = next(iter(group.by_path.values()))
        if file.path in group.by_path or info.time_source == "metadata":
            return group.by_path.get(file.path, first)
        at_its_time = group.by_clock[file.clock] if file.clock else []
        alike = group.by_stem[file.stem] or [r for r in at_its_time if r.stem in file.stem or file.stem in r.stem]
        if not alike and file.clock and not group.by_clock[""]:
            return None
        if _is_silent(Path(file.path), info, first):
            at_its_site = (r for r in alike if (r.site.key if r.site else "") == match_key(site_name))
            return next((r for r in at_its_site if not _differ(r.path, file.path)), None)
        return (alike or group.by_clock[""] or [first])[0]


class _Group:
    def __init__(self) -> None:
        self.by_path: dict[str, Recording] = {}
        self.by_clock: dict[str, list[Recording]] = defaultdict(list)
        self.by_stem: dict[str, list[Recording]] = defaultdict(list)


def _is_silent(path: Path, info: AudioInfo, twin: Recording) -> bool:
    """Silence is the same everywhere, so its fingerprint says nothing of which recording it is."""
    try:
        return info.is_featureless or (info.level or twin.level or level_of(path)) == Level.SILENT
    except AudioError:
        return False


def _differ(known: str, other: str) -> bool:
    try:
        return not filecmp.cmp(known, other, shallow=False)
    except OSError:
        return False  # The first has moved, and this is probably where to.
