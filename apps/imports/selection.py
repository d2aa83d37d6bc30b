"""A list of tags that was chosen elsewhere, as a queue."""

from pathlib import Path
from typing import Any

import polars as pl
from more_itertools import chunked

from apps.draws.models import Draw, Strategy
from apps.imports import journal
from apps.imports.upload import Upload
from apps.projects.models import Project
from apps.tags.lookup import TagFinder
from apps.tags.models import BORN_VERIFIED, Origin
from apps.taxonomy.names import SpeciesIndex
from apps.verification.drawing import LARGEST_QUEUE, Proposal, list_propose, queue_create
from apps.verification.models import Queue
from pamqa.errors import Refusal
from pamqa.formats.selection import read_selection


def selection_import(upload: Upload) -> dict[str, Any]:
    rows = upload.read(read_selection).filter("selected")
    chosen, origin = _chosen(upload, rows)
    with upload.storing("selection") as record, journal.noting(record, additions=[upload.project.draws]):
        earlier = _same_draw(upload.project, list(chosen))
        queue = earlier.queue if earlier else _queue(upload, chosen, origin)
    added = 0 if earlier else len(chosen)
    summary = upload.summary(added, "tag", {f"in queue {queue.pk} already": len(chosen) - added})
    if added and not upload.is_preview:
        summary += f" They are queue {queue.pk}."
    result = {"summary": summary, "size": len(chosen), "added": added, "known": len(chosen) - added}
    return upload.finish(result if upload.is_preview else result | {"id": queue.pk})


def _chosen(upload: Upload, rows: pl.DataFrame) -> tuple[dict[int, float | None], Origin]:
    """Each tag's id and inclusion probability, in the table's order."""
    project = upload.project
    if rows.height > LARGEST_QUEUE:
        raise Refusal(f"That is {rows.height:,} tags, and a queue holds at most {LARGEST_QUEUE:,}.")
    species, chosen, origins = SpeciesIndex(project), {}, set()
    for batch in chunked(rows.iter_rows(named=True), 2000):
        finder = TagFinder(project, species, batch)
        for row in batch:
            try:
                tag = finder.find(row)
                if tag.status in BORN_VERIFIED:
                    raise Refusal("That tag was verified before it came here.")
            except Refusal as refusal:
                upload.refuse(row, str(refusal))
                continue
            chosen[tag.pk] = row["inclusion_probability"]
            origins.add(Origin.HUMAN if tag.score is None else Origin.MACHINE)
    if len(origins) != 1:
        raise Refusal(
            "A queue holds people's tags or machine tags, not both." if origins else "No row names a tag here."
        )
    return chosen, origins.pop()


def _same_draw(project: Project, tag_ids: list[int]) -> Draw | None:
    for draw in project.draws.filter(strategy=Strategy.IMPORTED, size=len(tag_ids)):
        if list(draw.items.order_by("position").values_list("tag", flat=True)) == tag_ids:
            return draw
    return None


def _queue(upload: Upload, chosen: dict[int, float | None], origin: Origin) -> Queue:
    proposal = list_propose(project=upload.project, origin=origin, strategy=Strategy.IMPORTED, tag_ids=list(chosen))
    tags = proposal.tags.with_columns(inclusion_probability=pl.Series(list(chosen.values()), dtype=pl.Float64))
    return queue_create(name=Path(upload.name).stem, proposal=Proposal(proposal.draw, tags))
