"""Telling whether a file or a table's row means a recording that the project already has."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

from django.db.models import Q

from apps.projects.models import Project, Site
from apps.recordings.models import Recording
from pamqa.audio.names import parse_name
from pamqa.errors import Refusal
from pamqa.text import match_key

AUDIO_EXTENSION = re.compile(r"\.(wav|flac|mp3|og[ga]|opus|wac|w4v|m4a|aiff?)$")
AUDIOMOTH_ID = re.compile(r"[0-9A-F]{16}", re.IGNORECASE)


def stem_of(name: str) -> str:
    return AUDIO_EXTENSION.sub("", match_key(name))


def is_guessed(site: Site | None, file_name: str) -> bool:
    """Whether a site is missing or only a recorder's id or the name's prefix, so that a table may know better."""
    return site is None or bool(AUDIOMOTH_ID.fullmatch(site.key)) or site.key == _prefix_key(file_name)


@lru_cache(maxsize=4096)  # Recorders on one schedule give a name to a file of every site.
def _prefix_key(file_name: str) -> str:
    return match_key(parse_name(file_name).site_hint)


@dataclass(frozen=True)
class Reference:
    """What a file or a row says of its recording."""

    name: str
    site: Site | None
    start: datetime | None

    @cached_property
    def stem(self) -> str:
        return stem_of(self.name)

    @cached_property
    def clock(self) -> str:
        return self.start.replace(tzinfo=None).isoformat() if self.start else ""

    @property
    def instant(self) -> datetime | None:
        return self.start if self.start and self.start.tzinfo else None


class RecordingIndex:
    """The recordings that a batch of references could mean, fetched in a few queries."""

    def __init__(self, project: Project, references: Sequence[Reference], *, without_audio: bool = False) -> None:
        self.by_stem: dict[str, list[Recording]] = defaultdict(list)
        self.by_slot: dict[tuple[int | None, object], list[Recording]] = defaultdict(list)
        self.by_first_slot: dict[tuple[int | None, object], list[Recording]] = defaultdict(list)
        clocks = {reference.clock for reference in references if reference.clock}
        instants = {reference.instant for reference in references if reference.instant}
        recordings = Recording.objects.select_related("site").filter(**({"path": ""} if without_audio else {}))
        at_sites = recordings.filter(site__in={reference.site for reference in references if reference.site})
        found = {
            *recordings.filter(project=project, stem__in={reference.stem for reference in references}),
            *at_sites.filter(Q(clock__in=clocks) | Q(first_clock__in=clocks)),
            *at_sites.filter(Q(started_at__in=instants) | Q(first_started_at__in=instants)),
        }
        for recording in sorted(found, key=lambda recording: recording.pk):
            self.add(recording)

    def add(self, recording: Recording) -> None:
        self.by_stem[recording.stem].append(recording)
        for moment in (recording.clock, recording.started_at):
            if recording.site_id and moment:
                self.by_slot[recording.site_id, moment].append(recording)
        for moment in (recording.first_clock, recording.first_started_at):
            if recording.site_id and moment:
                self.by_first_slot[recording.site_id, moment].append(recording)

    def candidates(self, reference: Reference) -> list[Recording]:
        """Those of the same name, else those of the same site and time."""
        site_id = reference.site.pk if reference.site else None
        named = self.by_stem[reference.stem]
        if named and not is_guessed(reference.site, reference.name):
            named = [r for r in named if r.site_id == site_id or is_guessed(r.site, r.name)]
        named = [r for r in named if match_key(r.name) == match_key(reference.name)] or named
        if len(named) > 1:
            named = [r for r in named if r.site_id == site_id] or named
            named = [r for r in named if self._same_time(r, reference)] or named
        # Tables made from the files keep the times that the files gave. After an hourly schedule was corrected by
        # an hour, each of those is also the present time of the next recording.
        moments = (reference.instant, reference.clock)
        slots = (index.get((site_id, moment)) for index in (self.by_first_slot, self.by_slot) for moment in moments)
        return named or next(filter(None, slots), [])

    def find(self, reference: Reference) -> Recording | None:
        matches = self.candidates(reference)
        if len(matches) > 1:
            raise Refusal(f"{len(matches)} recordings fit “{reference.name}”. Give its site and its full file name.")
        return matches[0] if matches else None

    @staticmethod
    def _same_time(recording: Recording, reference: Reference) -> bool:
        if recording.started_at and reference.instant:
            return recording.started_at == reference.instant
        return recording.clock == reference.clock
