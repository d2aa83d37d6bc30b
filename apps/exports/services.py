from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from apps.exports import archive, tables
from apps.projects.models import Project
from apps.recordings.services import zone_question
from apps.verification.models import Queue
from pamqa.errors import Refusal
from pamqa.formats.dwca import write_archive
from pamqa.formats.plain import write_csv
from pamqa.progress import Progress
from pamqa.text import counted

FORMATS = {
    "dwca": "Darwin Core Archive",
    "recordings": "Recordings table",
    "tags": "Tags table",
    "reviews": "Verdicts table",
    "selection": "A queue's selection",
}


def export_write(
    *, project: Project, export_format: str, path: Path, progress: Progress, queue: Queue | None = None
) -> dict[str, Any]:
    """Write a file whole, or leave `path` as it was."""
    if export_format == "dwca":
        metadata = archive.metadata_of(project)
        records = _reported(archive.occurrences(project), archive.archived_tags(project).count(), progress)
        count = write_archive(path, records=records, terms=archive.TERMS, metadata=lambda coverage: metadata)
        summary = f"{counted(count, 'verified record')} in the archive."
        return {"summary": summary, "records": count, "warnings": archive.gbif_gaps(project)}

    if export_format == "selection":
        if queue is None:
            raise Refusal("Say which queue's selection to write, with --queue ID.")
        columns, rows, total = tables.SELECTION_COLUMNS, tables.selection_rows(queue), queue.draw.size
    else:
        columns, make_rows = {
            "recordings": (tables.RECORDING_COLUMNS, tables.recording_rows),
            "tags": (tables.TAG_COLUMNS, tables.tag_rows),
            "reviews": (tables.REVIEW_COLUMNS, tables.review_rows),
        }[export_format]
        rows, total = make_rows(project), getattr(project, export_format).count()
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            count = write_csv(stream, columns.split(), _reported(rows, total, progress))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    warnings = [] if export_format == "reviews" else zone_question(project)["warnings"]
    return {"summary": f"{counted(count, 'row')} in the table.", "records": count, "warnings": warnings}


def _reported(batches: Iterable[pl.DataFrame], total: int, progress: Progress) -> Iterator[pl.DataFrame]:
    done = 0
    for batch in batches:
        yield batch
        done += batch.height
        progress.update(done, total)
