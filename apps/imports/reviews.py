"""Verdicts that were given elsewhere."""

import uuid
from collections import Counter
from typing import Any

from django.db import transaction
from more_itertools import chunked

from apps.draws.models import Draw
from apps.imports.upload import Upload
from apps.projects.models import Project
from apps.projects.services import people_ensure
from apps.reviews.models import Review, Verdict
from apps.reviews.services import review_prepare, reviews_record
from apps.tags.lookup import TagFinder
from apps.tags.models import Tag
from apps.taxonomy.names import SpeciesIndex
from pamqa.errors import Refusal
from pamqa.formats.reviews import read_reviews

UNNAMED_VERIFIER = "Unnamed verifier"


def reviews_import(upload: Upload) -> dict[str, Any]:
    project, table = upload.project, read_reviews(upload.path)
    upload.refuse_rows(table.refused)
    rows = table.frame.filter(table.frame["verdict"] != "")
    rows = rows.with_columns(rows["reviewer"].replace("", upload.author or UNNAMED_VERIFIER))
    people = people_ensure(project=project, names=rows["reviewer"].unique(maintain_order=True))
    species, repeats = SpeciesIndex(project), Counter[str]()
    added, tag_ids = 0, set()
    for number, part in enumerate(rows.iter_slices(2000)):
        upload.progress.update(number * 2000, rows.height)
        batch = part.rows(named=True)
        finder, reviews = TagFinder(project, species, batch), []
        for row in batch:
            try:
                tag = finder.find(row)
                name = _correction(row, tag, species)
                reviewer = people[row["reviewer"]]
                review = review_prepare(
                    tag=tag, reviewer=reviewer, verdict=row["verdict"], species_name=name, species=species
                )
            except Refusal as refusal:
                upload.refuse(row["line"], str(refusal))
                continue
            # The same row always makes the same key, so that a file imported twice adds nothing.
            said = f"{tag.lot} {reviewer.pk} {review.verdict} {review.species_id} {row['reviewed_at']} {row['comment']}"
            repeats[said] += 1
            review.key = uuid.uuid5(project.uid, f"{said} {repeats[said]}")
            review.seconds, review.comment = row["seconds"], row["comment"]
            review.created_at = row["reviewed_at"] or review.created_at
            reviews.append(review)
        tag_ids |= {review.tag_id for review in reviews}
        added += len(reviews_record(project=project, reviews=_not_from_here(reviews)))
    _credit_draw(project, tag_ids, set(rows["queue"].unique()) - {""})

    known, blank = rows.height - added - upload.refused + len(table.refused), table.frame.height - rows.height
    summary = upload.summary(added, "verdict", {"already here": known, "with no verdict": blank})
    return {"summary": summary, "added": added, "known": known, "refused": upload.refused}


def _correction(row: dict[str, Any], tag: Tag, species: SpeciesIndex) -> str:
    """The right species. A lone `species` column holds it when it is not what the tag says."""
    if row["verdict"] != Verdict.DISAGREE:
        return row["corrected_species"]
    name = row["corrected_species"] or (row["species"] if species.find(row["species"]) != tag.species else "")
    return name and species.ensure(name=name).written_name


def _not_from_here(reviews: list[Review]) -> list[Review]:
    """Leave out the rows of the project's own export."""
    stored = Review.objects.filter(tag__in={review.tag_id for review in reviews})
    fields = stored.values_list("tag", "reviewer", "verdict", "created_at")
    own = {(*rest, moment.replace(microsecond=0)) for *rest, moment in fields}
    return [
        review
        for review in reviews
        if (review.tag_id, review.reviewer_id, review.verdict, review.created_at.replace(microsecond=0)) not in own
    ]


@transaction.atomic
def _credit_draw(project: Project, tag_ids: set[int], queue_names: set[str]) -> None:
    """Count the verdicts as a draw's own if the table names its queue, or holds only tags that it sampled."""
    for draw in project.draws.select_related("queue"):
        if draw.queue.name in queue_names or _holds_all(draw, tag_ids):
            for ids in chunked(tag_ids, 5000):
                draw.items.filter(tag__in=ids).update(was_reached=True)


def _holds_all(draw: Draw, tag_ids: set[int]) -> bool:
    """Whether these are the first part of a sample, give or take a few. A hand-picked part of it would not be."""
    if not draw.is_sample or not 0 < len(tag_ids) <= draw.size:
        return False
    places = {
        tag_id: place for place, tag_id in enumerate(draw.items.order_by("position").values_list("tag", flat=True))
    }
    if not tag_ids <= places.keys():
        return False
    passed = draw.items.filter(position__lte=max(places[tag_id] for tag_id in tag_ids))
    return passed.filter(tag__status="unreviewed").count() <= passed.count() / 5
