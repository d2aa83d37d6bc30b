"""Telling how far imported verdicts have worked through each queue."""

import polars as pl
from more_itertools import chunked

from apps.draws.models import UNMEASURED, DrawnTag
from apps.imports import journal
from apps.imports.models import Import
from apps.reviews.models import Review
from apps.tags.models import Status
from pamqa.bulk import read_frame

#: With more gaps than this, the tags were picked out rather than worked in order, and are no sample.
MOST_PASSED_OVER = 0.1
PLACES = {"id": pl.Int64, "tag_id": pl.Int64, "was_reached": pl.Boolean, "tag__status": pl.String}


def draws_credit(record: Import) -> None:
    """Count the import's new verdicts as a draw's own, as far as they go on from where that draw stood."""
    answered: set[int] = set()
    for ids in chunked(journal.added_ids(record, Review), 5000):
        answered.update(Review.objects.filter(pk__in=ids).values_list("tag", flat=True))
    if not answered:
        return
    passed_over = (pl.col("tag__status") == Status.UNREVIEWED.value).cum_sum() / pl.col("id").cum_count()
    for draw in record.project.draws.exclude(strategy__in=UNMEASURED):
        places = read_frame(draw.items.order_by("position"), PLACES)
        ahead = places.filter(pl.col("was_reached").cum_sum(reverse=True) == 0)
        mine = ahead.with_columns(in_turn=passed_over <= MOST_PASSED_OVER).filter(pl.col("tag_id").is_in(answered))
        for ids in chunked(mine.filter(pl.col("in_turn").cum_sum(reverse=True) > 0)["id"], 5000):
            with journal.noting(record):
                DrawnTag.objects.filter(pk__in=ids).update(was_reached=True)
                journal.note(
                    record, DrawnTag, edited=[(pk, {"was_reached": False}, {"was_reached": True}) for pk in ids]
                )
