"""Registering a folder of audio where it lies."""

import re
from collections import Counter, defaultdict
from datetime import tzinfo
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone
from more_itertools import chunked

from apps.accounts.models import User
from apps.projects.models import Project
from apps.projects.services import project_lock
from apps.projects.sites import SiteIndex
from apps.recordings.folders import may_read
from apps.recordings.matching import RecordingIndex, Reference
from apps.recordings.models import Recording
from apps.recordings.services import zone_question
from pamqa.audio.discover import find_audio
from pamqa.audio.errors import AudioError
from pamqa.audio.probe import AudioInfo, probe
from pamqa.errors import Refusal
from pamqa.progress import Progress
from pamqa.text import counted, tidy
from pamqa.zones import in_zone

FILES_AT_A_TIME = 250
AUDIOMOTH_ID = re.compile(r"[0-9A-F]{16}", re.IGNORECASE)
#: Folders that say when or what, not where.
NOT_A_SITE = re.compile(r"[\d\W_]{4,}|data\d?|audio|recordings?|wav|flac|mp3", re.IGNORECASE)
AUDIO_FIELDS = (
    "fingerprint",
    "duration_s",
    "sample_rate",
    "channels",
    "time_expansion",
    "device",
    "metadata",
    "remark",
)


def recordings_register(
    *,
    project: Project,
    folder: Path,
    progress: Progress,
    clock_zone: tzinfo | None = None,
    site_name: str = "",
    user: User | None = None,
) -> dict[str, Any]:
    """Give every audio file under `folder` one outcome: added, attached, already known, or set aside."""
    paths = find_audio(folder)
    if not paths:
        raise Refusal(f"There is no WAV, FLAC, MP3 or Ogg file in {folder}.")
    outcomes = Counter(added=0, attached=0, known=0, failed=0)
    for chunk in chunked(paths, FILES_AT_A_TIME):
        progress.update(outcomes.total(), len(paths))
        files, failures = _probe_all(chunk, project, user)
        for path, reason in failures.items():
            progress.problem(_shown(path, folder), reason)
        outcomes["failed"] += len(failures)
        with transaction.atomic():
            project_lock(project.pk)
            outcomes.update(_store(project, folder, files, clock_zone, site_name))
    progress.update(len(paths), len(paths))

    parts = {
        "attached": "attached to recordings known before",
        "known": "already registered",
        "failed": "set aside",
    }
    rest = "".join(f", {outcomes[key]:,} {text}" for key, text in parts.items() if outcomes[key])
    summary = f"{counted(len(paths), 'file')}: {outcomes['added']:,} added{rest}."
    return {"summary": summary, "files": len(paths), **outcomes, **zone_question(project)}


def _shown(path: Path, folder: Path) -> str:
    name = path.name if path == folder else str(path.relative_to(folder))
    return name.encode(errors="replace").decode()


def _probe_all(paths: list[Path], project: Project, user: User | None) -> tuple[dict[Path, AudioInfo], dict[Path, str]]:
    files, failures = {}, {}
    for path in paths:
        try:
            str(path).encode()
            if user and not may_read(user, path.resolve()):
                raise AudioError("It links to a place outside the folders that the operator allows.")
            files[path] = probe(path)
        except AudioError as error:
            failures[path] = str(error)
        except UnicodeEncodeError:
            failures[path] = "Its name is not valid Unicode. Rename it."
    if user and not user.is_superuser:
        same_audio = Recording.objects.filter(fingerprint__in=[info.fingerprint for info in files.values()])
        mine = same_audio.filter(project__memberships__user=user).values("fingerprint")
        foreign = set(same_audio.exclude(fingerprint__in=mine).values_list("fingerprint", flat=True))
        for path in [path for path, info in files.items() if info.fingerprint in foreign]:
            failures[path] = "It belongs to a project that you are not a member of."
            del files[path]
    return files, failures


def _site_name(path: Path, folder: Path, info: AudioInfo, sites: SiteIndex) -> str:
    """A site that the project already has, else the name's prefix, else the nearest folder, else the recorder."""
    below = path.relative_to(folder).parts[-2::-1] if path != folder else ()
    for name in (info.site_hint, *below, path.parent.name):
        if sites.find(name):
            return name
    if info.site_hint and not AUDIOMOTH_ID.fullmatch(info.site_hint):
        return info.site_hint
    return next((name for name in below if not NOT_A_SITE.fullmatch(name)), info.site_hint)


def _store(
    project: Project, folder: Path, files: dict[Path, AudioInfo], clock_zone: tzinfo | None, site_name: str
) -> list[str]:
    sites = SiteIndex(project)
    copies = defaultdict(list)
    for known in project.recordings.filter(fingerprint__in=[info.fingerprint for info in files.values()]):
        copies[known.fingerprint].append(known)

    outcomes, fresh = [], []
    for path, info in files.items():
        start = in_zone(info.started, clock_zone) if info.started else None
        reference = Reference(tidy(path.name), None, start)
        if twin := next((r for r in copies[info.fingerprint] if _is_same_file(r, reference, path)), None):
            outcomes.append("known")
            _complete(twin, path, reference, info)
            continue
        site = sites.ensure(site_name or _site_name(path, folder, info, sites), info.latitude, info.longitude)
        recording = Recording(project=project, site=site, name=reference.name, stem=reference.stem, path=str(path))
        recording.attached_at = timezone.now()
        for field in AUDIO_FIELDS:
            setattr(recording, field, getattr(info, field))
        if start:
            recording.set_start(start, info.time_source)
        copies[info.fingerprint].append(recording)
        fresh.append((Reference(reference.name, site, start), recording))

    index = RecordingIndex(project, [reference for reference, _ in fresh])
    for reference, recording in fresh:
        # The same path with new contents is the same recording.
        waiting = [r for r in index.by_stem[reference.stem] if r.path == recording.path]
        waiting = waiting or [r for r in index.candidates(reference) if not r.path]
        if len(waiting) == 1:
            _attach(waiting[0], recording)
    added = [recording for _, recording in fresh if recording.pk is None]
    Recording.objects.bulk_create(added)
    return outcomes + ["added"] * len(added) + ["attached"] * (len(fresh) - len(added))


def _is_same_file(known: Recording, reference: Reference, path: Path) -> bool:
    """Equal sound is one recording, unless the names place it differently, as with two files of silence."""
    if known.path == str(path) or not known.clock or not reference.clock or known.time_source == "metadata":
        return True
    return known.stem in reference.stem or reference.stem in known.stem


def _complete(known: Recording, path: Path, reference: Reference, info: AudioInfo) -> None:
    """Let a second sight of a file supply what the first lacked: its new place, or its clock's zone."""
    moved = known.path != str(path) and not Path(known.path).exists()
    gains_time = reference.start and known.started_at is None and (reference.instant or not known.clock)
    if moved:
        known.path = str(path)
    if gains_time and reference.start:
        known.set_start(reference.start, info.time_source)
    if known.pk and (moved or gains_time):
        known.save()


def _attach(known: Recording, file: Recording) -> None:
    file.pk, file.site_id = known.pk, known.site_id or file.site_id
    file_knows_best = file.started_at and file.time_source == "metadata"
    if not file.clock or (known.started_at and not file_knows_best):
        for field in ("clock", "utc_offset_s", "started_at", "time_source"):
            setattr(file, field, getattr(known, field))
    file.attached_at = known.attached_at or file.attached_at
    file.save(force_update=True)
    known.path = file.path
