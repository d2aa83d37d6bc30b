"""A list of tags that was chosen elsewhere, as a queue."""

from typing import Any

import polars as pl
from django.db.models import Max
from more_itertools import chunked

from apps.agreement.risk import Risk
from apps.draws.models import Draw, Strategy
from apps.imports.upload import Upload
from apps.tags.lookup import TagFinder
from apps.tags.models import BORN_VERIFIED, Origin, Tag
from apps.taxonomy.names import SpeciesIndex
from apps.verification.drawing import LARGEST_QUEUE, Proposal, queue_create
from pamqa.errors import Refusal
from pamqa.formats.selection import read_selection
from pamqa.text import counted


def selection_import(upload: Upload) -> dict[str, Any]:
    project, table = upload.project, read_selection(upload.path)
    upload.refuse_rows(table.refused)
    rows = table.frame.filter("selected")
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
                upload.refuse(row["line"], str(refusal))
                continue
            chosen[tag.pk] = row["inclusion_probability"]
            origins.add(Origin.HUMAN if tag.score is None else Origin.MACHINE)
    if len(origins) != 1:
        raise Refusal(
            "A queue holds people's tags or machine tags, not both." if origins else "No row names a tag here."
        )

    for draw in project.draws.filter(strategy=Strategy.IMPORTED, size=len(chosen)):
        if list(draw.items.order_by("position").values_list("tag", flat=True)) == list(chosen):
            summary = f"Queue {draw.queue.pk} holds these tags already."
            counts = {"size": draw.size, "added": 0, "known": draw.size, "refused": upload.refused}
            return {"summary": summary, "id": draw.queue.pk, **counts}

    risk = Risk(project, origin := origins.pop())
    risks = pl.concat(risk.frame(Tag.objects.filter(pk__in=ids)) for ids in chunked(chosen, 20_000))
    tags = pl.DataFrame(list(chosen.items()), {"id": pl.Int64, "inclusion_probability": pl.Float64}, orient="row")
    draw = Draw(
        project=project,
        origin=origin,
        strategy=Strategy.IMPORTED,
        seed=0,
        model_version=risk.version_number,
        last_tag_id=Tag.objects.aggregate(last=Max("pk"))["last"],
        frame_size=len(chosen),
        size=len(chosen),
    )
    proposal = Proposal(draw, tags.join(risks, on="id", maintain_order="left"))
    queue = queue_create(name=upload.path.stem, proposal=proposal)
    refused = f"; {counted(upload.refused, 'row')} refused" if upload.refused else ""
    summary = f"Queue {queue.pk} holds {counted(draw.size, 'tag')}{refused}."
    return {"summary": summary, "id": queue.pk, "size": draw.size, "added": draw.size, "refused": upload.refused}
