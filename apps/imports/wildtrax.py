"""A WildTrax report is downloaded again and again as work goes on there. Its tags keep their ids."""

import polars as pl
from more_itertools import chunked

from apps.draws.models import DrawnTag
from apps.imports import journal
from apps.imports.models import Import
from apps.imports.upload import Upload
from apps.tags.models import Status, Tag

_UNVERIFIED = {"status": Status.UNREVIEWED, "accepted_species_id": None}


def already_imported(upload: Upload, record: Import, rows: pl.DataFrame) -> pl.Series:
    """Mark the rows whose WildTrax id is known. One that WildTrax has verified since then becomes verified here."""
    identified = rows.filter(pl.col("external_id") != "", pl.col("format").str.starts_with("WildTrax"))
    known: dict[tuple, tuple] = {}
    for ids in chunked(identified["recording_id"].unique(), 5000):
        earlier = Tag.objects.filter(recording__in=ids, source__format__contains="WildTrax").exclude(external_id="")
        known |= {
            row[:2]: row[2:] for row in earlier.values_list("recording", "external_id", "pk", "species", "status")
        }
    if not known:
        return pl.repeat(False, rows.height, eager=True)

    marks, verified = [], {}
    columns = rows.select("recording_id", "external_id", "file", "line", "species_id", "verified")
    for row in columns.iter_rows(named=True):
        pk, first_species_id, status = known.get((row["recording_id"], row["external_id"]), (None, None, None))
        marks.append(pk is not None)
        if status == Status.UNREVIEWED and row["verified"]:
            verified[pk] = {"status": Status.VERIFIED_ELSEWHERE, "accepted_species_id": row["species_id"]}
        elif status == Status.UNREVIEWED and row["species_id"] != first_species_id:
            upload.remark(row, "Its species has changed in WildTrax. The tag here keeps the first one.")
    for part in chunked(verified.items(), 500):
        with journal.noting(record):
            done = [
                (pk, _UNVERIFIED, now) for pk, now in part if Tag.objects.filter(pk=pk, **_UNVERIFIED).update(**now)
            ]
            DrawnTag.objects.filter(tag__in=[pk for pk, _, _ in done]).update(is_open=False)
            journal.note(record, Tag, edited=done)
    return pl.Series(marks, dtype=pl.Boolean)
