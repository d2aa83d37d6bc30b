"""A WildTrax report is downloaded again and again as work goes on there. Its tags keep their ids."""

import polars as pl
from more_itertools import chunked

from apps.draws.models import DrawnTag
from apps.tags.models import Source, Status, Tag
from pamqa.progress import Progress


def already_imported(source: Source, rows: pl.DataFrame, progress: Progress) -> pl.Series:
    """Mark the rows whose WildTrax id is known. One that WildTrax has verified since then becomes verified here."""
    identified = rows.filter(pl.col("external_id") != "") if "WildTrax" in source.format else rows.clear()
    known: dict[tuple, tuple] = {}
    for ids in chunked(identified["recording_id"].unique(), 5000):
        earlier = Tag.objects.filter(recording__in=ids, source__format__contains="WildTrax").exclude(external_id="")
        known |= {
            row[:2]: row[2:] for row in earlier.values_list("recording", "external_id", "pk", "species", "status")
        }
    if not known:
        return pl.repeat(False, rows.height, eager=True)

    marks = []
    columns = rows.select("recording_id", "external_id", "line", "species_id", "verified")
    for *key, line, species_id, verified in columns.iter_rows():
        pk, first_species_id, status = known.get(tuple(key), (None, None, None))
        marks.append(pk is not None)
        if status == Status.UNREVIEWED and verified:
            unreviewed = Tag.objects.filter(pk=pk, status=Status.UNREVIEWED)
            if unreviewed.update(status=Status.VERIFIED_ELSEWHERE, accepted_species=species_id):
                DrawnTag.objects.filter(tag=pk).update(is_open=False)
        elif status == Status.UNREVIEWED and species_id != first_species_id:
            progress.problem(f"Line {line}", "Its species has changed in WildTrax. The tag here keeps the first one.")
    return pl.Series(marks, dtype=pl.Boolean)
