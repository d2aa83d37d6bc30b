"""Storing a table of tags, with the recordings, sites, people and tasks that it names."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any

import polars as pl
from django.db import transaction
from more_itertools import chunked

from apps.imports.upload import Upload
from apps.imports.wildtrax import already_imported
from apps.projects.services import people_ensure, project_lock
from apps.projects.sites import SiteIndex
from apps.recordings.matching import RecordingIndex, Reference, is_guessed
from apps.recordings.models import Recording
from apps.recordings.services import zone_question
from apps.tags.models import Source, Status, Task
from apps.tags.store import TagStore
from apps.taxonomy.models import Kind
from apps.taxonomy.names import SpeciesIndex
from pamqa.audio.names import parse_name
from pamqa.errors import Refusal
from pamqa.formats.tags import read_tags
from pamqa.text import counted, tidy
from pamqa.zones import in_zone

UNNAMED_RECOGNISER = "Unnamed recogniser"
NAME_COLUMNS = ["name", "scientific_name", "common_name", "code"]
RECORDING_COLUMNS = ["recording", "site", "recorded_clock", "utc_offset_s"]
COPIED = "external_id start_s end_s low_hz high_hz vocalization abundance individual comment needs_review score"


def tags_import(upload: Upload) -> dict[str, Any]:
    table = read_tags(upload.path)
    upload.refuse_rows(table.refused)
    importer = TagImporter(upload, table.format)
    done = 0
    for batch in table.batches():
        upload.progress.update(done, table.row_count)
        importer.add(batch)
        done += batch.height
    upload.progress.update(done, table.row_count)
    if not importer.source.tags.exists():
        importer.source.delete()

    counts, result = importer.counts, zone_question(upload.project)
    if unresolved := [str(s) for s in upload.project.species.filter(kind=Kind.UNRESOLVED, pk__in=importer.species_ids)]:
        shown = ", ".join(unresolved[:8]) + (", …" if len(unresolved) > 8 else "")
        result["warnings"].append(f"Kept as written, because no list has them: {shown}. See the Species page.")
    notes = {"known": "already here", "effort": "saying that nothing was heard"}
    summary = upload.summary(counts["added"], "tag", {text: counts[key] for key, text in notes.items()})
    if counts["verified"]:
        summary += f" {counted(counts['verified'], 'row')} came marked as verified."
    return result | {"summary": summary, "format": table.format, "refused": upload.refused, **counts}


class TagImporter:
    def __init__(self, upload: Upload, table_format: str) -> None:
        self.upload, self.project = upload, upload.project
        self.source = self.project.sources.create(kind=Source.Kind.IMPORT, name=upload.name, format=table_format)
        self.store = TagStore(self.source)
        self.species = SpeciesIndex(self.project)
        self.species_ids: set[int] = set()
        self.counts = Counter(added=0, known=0, effort=0, verified=0)

    def add(self, rows: pl.DataFrame) -> None:
        is_machine = pl.col("score").is_not_null()
        maker = pl.coalesce(pl.col("recogniser", "author").replace("", None), pl.lit(self.upload.author))
        rows = self._with_recordings(rows).with_columns(
            author=pl.when(~is_machine).then(maker), recogniser=pl.when(is_machine).then(maker)
        )
        people = people_ensure(project=self.project, names=rows["author"].drop_nulls().unique(maintain_order=True))
        rows = _looked_up(rows, ["author"], "author_id", lambda name: people[name].pk if name in people else None)
        rows = _looked_up(rows, ["recogniser"], "recogniser_id", self._recogniser_id)
        rows = self._with_tasks(rows)

        self.counts["effort"] += int(rows["is_effort"].sum())
        rows = self._inside_their_audio(rows.filter(~pl.col("is_effort")))
        rows = _looked_up(rows, NAME_COLUMNS, "species_id", self._species_id)
        self.counts["verified"] += int(rows["verified"].sum())
        fresh = rows.filter(~already_imported(self.source, rows, self.upload.progress))
        added = self.store.add(
            fresh.select(
                *COPIED.split(),
                *(f"{name}_id" for name in ("recording", "species", "author", "recogniser", "task")),
                verbatim_name=pl.coalesce(pl.col("name", "code", "common_name", "scientific_name").replace("", None)),
                status=pl.when("verified")
                .then(pl.lit(Status.VERIFIED_ELSEWHERE.value))
                .otherwise(pl.lit("unreviewed")),
                accepted_species_id=pl.when("verified").then("species_id"),
            )
        )
        self.counts.update(added=added, known=rows.height - added)

    def _species_id(self, name: str, scientific: str, common: str, code: str) -> int:
        species = self.species.ensure(name=name, scientific=scientific, common=common, code=code)
        self.species_ids.add(species.pk)
        return species.pk

    def _recogniser_id(self, name: str | None) -> int | None:
        if name is None:
            return None
        return self.project.recognisers.get_or_create(name=tidy(name)[:200] or UNNAMED_RECOGNISER)[0].pk

    def _with_recordings(self, rows: pl.DataFrame) -> pl.DataFrame:
        known = pl.col("latitude", "longitude", "recording_duration_s").drop_nulls().first()
        named = rows.group_by(RECORDING_COLUMNS, maintain_order=True).agg(known, pl.col("site_is_hidden").any())
        found = [outcome for part in named.iter_slices(2000) for outcome in self._recordings(part)]
        outcomes = pl.DataFrame(
            found, {"recording_id": pl.Int64, "audio_s": pl.Float64, "fault": pl.String}, orient="row"
        )
        rows = _joined(rows, named.select(RECORDING_COLUMNS).hstack(outcomes), RECORDING_COLUMNS)
        for line, fault in rows.drop_nulls("fault").select("line", "fault").iter_rows():
            self.upload.refuse(line, fault)
        return rows.filter(pl.col("fault").is_null())

    @transaction.atomic
    def _recordings(self, named: pl.DataFrame) -> list[tuple[int | None, float | None, str | None]]:
        project_lock(self.project.pk)
        sites, rows = SiteIndex(self.project), named.rows(named=True)
        references = [_reference(row, sites, self.upload.clock_zone) for row in rows]
        hidden = {ref.site.pk for row, ref in zip(rows, references, strict=True) if ref.site and row["site_is_hidden"]}
        self.project.sites.filter(pk__in=hidden).update(is_hidden=True)
        index = RecordingIndex(self.project, references)
        outcomes: list[Recording | str] = []
        for row, reference in zip(rows, references, strict=True):
            try:
                recording = index.find(reference)
            except Refusal as refusal:
                outcomes.append(str(refusal))
                continue
            is_new = recording is None
            recording = recording or Recording(project=self.project, name=reference.name, stem=reference.stem)
            if _complete(recording, reference, row, sites) and recording.pk:
                recording.save()
            if is_new:
                index.add(recording)
            outcomes.append(recording)
        Recording.objects.bulk_create({id(r): r for r in outcomes if isinstance(r, Recording) and not r.pk}.values())
        return [
            (None, None, r) if isinstance(r, str) else (r.pk, r.duration_s if r.path else None, None) for r in outcomes
        ]

    def _inside_their_audio(self, rows: pl.DataFrame) -> pl.DataFrame:
        beyond = (pl.col("start_s") >= pl.col("audio_s")).fill_null(False)
        for line, start_s, audio_s in rows.filter(beyond).select("line", "start_s", "audio_s").iter_rows():
            self.upload.refuse(line, f"The tag starts at {start_s:g} s, and its recording ends at {audio_s:g} s.")
        return rows.filter(~beyond)

    @transaction.atomic
    def _with_tasks(self, rows: pl.DataFrame) -> pl.DataFrame:
        project_lock(self.project.pk)
        rows = rows.rename({"task_id": "task"})
        keys = ["recording_id", "task"]
        named = rows.filter((pl.col("task") != "") | pl.col("is_effort")).unique(
            keys, keep="first", maintain_order=True
        )
        tasks: dict[tuple, Task] = {}
        for ids in chunked(named["recording_id"].unique(), 5000):
            tasks |= {(task.recording_id, task.external_id): task for task in Task.objects.filter(recording__in=ids)}
        fresh = [
            Task(
                recording_id=row["recording_id"],
                external_id=row["task"],
                transcriber_id=row["author_id"],
                method=row["task_method"],
                duration_s=row["task_duration_s"],
                status=row["task_status"],
            )
            for row in named.rows(named=True)
            if (row["recording_id"], row["task"]) not in tasks
        ]
        tasks |= {(task.recording_id, task.external_id): task for task in Task.objects.bulk_create(fresh)}
        return _looked_up(rows, keys, "task_id", lambda *key: tasks[key].pk if key in tasks else None)


def _reference(row: dict[str, Any], sites: SiteIndex, clock_zone: tzinfo | None) -> Reference:
    start: datetime | None = row["recorded_clock"]
    if start and row["utc_offset_s"] is not None:
        start = start.replace(tzinfo=timezone(timedelta(seconds=row["utc_offset_s"])))
    # WildTrax names no file. This is the name that it gives to downloads.
    name = tidy(row["recording"] or (f"{row['site']}_{start:%Y%m%d_%H%M%S}" if start else row["site"]))[:300]
    start = start or parse_name(name).started
    return Reference(
        name, sites.ensure(row["site"], row["latitude"], row["longitude"]), start and in_zone(start, clock_zone)
    )


def _complete(recording: Recording, reference: Reference, row: dict[str, Any], sites: SiteIndex) -> bool:
    """Fill in what the table knows and the recording does not, and say whether there was anything."""
    before = (recording.site_id, recording.clock, recording.started_at, recording.duration_s)
    if reference.site and is_guessed(recording.site, recording.name):
        recording.site = reference.site
    elif recording.site is None:
        recording.site = sites.ensure(parse_name(recording.name).site_hint)
    if reference.start and recording.started_at is None and (reference.instant or not recording.clock):
        recording.set_start(reference.start, "table" if row["recorded_clock"] else "name")
    recording.duration_s = recording.duration_s or row["recording_duration_s"]
    return before != (recording.site_id, recording.clock, recording.started_at, recording.duration_s)


def _looked_up(rows: pl.DataFrame, keys: Sequence[str], column: str, find: Callable[..., int | None]) -> pl.DataFrame:
    """Add a column of ids, calling `find` once for each distinct value of `keys`."""
    distinct = rows.select(keys).unique(maintain_order=True)
    ids = pl.Series(column, [find(*values) for values in distinct.iter_rows()], pl.Int64)
    return _joined(rows, distinct.with_columns(ids), keys)


def _joined(rows: pl.DataFrame, lookup: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return rows.join(lookup, on=keys, how="left", nulls_equal=True, maintain_order="left")
