"""What every kind of import shares: its record, its report, and the trial run that makes its preview."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Any

import polars as pl
from django.db import transaction

from apps.imports.models import Import, Remark, State
from apps.projects.models import Project
from pamqa.formats import limits
from pamqa.formats.errors import FormatError, MissingColumns, Outline, RefusedRow
from pamqa.formats.files import TableFile, tables_at
from pamqa.formats.table import Rows
from pamqa.progress import Progress
from pamqa.text import counted

#: A preview stores this many rows and takes them back. More would keep verifiers waiting for the database.
TRIAL_ROWS = 5000
SAMPLE_ROWS = 8


@dataclass
class Upload:
    """A table, or a folder or zip of them, on its way into a project."""

    project: Project
    path: Path
    progress: Progress
    clock_zone: tzinfo | None = None
    #: These three stand in where a row has none. The author is also a missing reviewer or recogniser.
    author: str = ""
    site: str = ""
    species: str = ""
    #: The user's choice of a header for a column, by the column's usual name.
    mapping: Mapping[str, str] = field(default_factory=dict)
    is_preview: bool = False
    #: Made when storing begins, unless a page has made it.
    record: Import | None = None

    refused: int = 0
    remarks: list[Remark] = field(default_factory=list)
    skipped_files: int = 0
    row_count: int = 0
    outline: Outline | None = None
    sample: pl.DataFrame | None = None

    @property
    def name(self) -> str:
        return (self.record.name if self.record else self.path.name)[:300]

    def read(self, reader: Callable[[TableFile], Rows]) -> pl.DataFrame:
        """Return the sound rows of all the tables, each with its `file`. For a preview, only the first of them."""
        frames, errors = [], []
        with tables_at(self.path, self.mapping) as files:
            for file in files:
                try:
                    rows = reader(file)
                except FormatError as error:
                    errors.append((file, error))
                    continue
                self.refuse_rows(rows.refused)
                self.outline = self.outline or rows.outline
                frames.append(rows.frame.with_columns(file=pl.lit(file.name if file.is_one_of_several else "")))
        if not frames:
            raise next((error for _, error in errors if isinstance(error, MissingColumns)), errors[0][1])
        self.skip_files(errors)
        frame = pl.concat(frames)
        self.row_count, self.sample = frame.height, frame.head(SAMPLE_ROWS)
        return frame.head(TRIAL_ROWS) if self.is_preview else frame

    def refuse(self, row: Mapping[str, Any], reason: str) -> None:
        self.refused += 1
        self.remark(row, reason)

    def refuse_rows(self, rows: Iterable[RefusedRow]) -> None:
        for row in rows:
            self.refuse({"file": row.file, "line": row.line}, row.reason)

    def skip_files(self, errors: Iterable[tuple[TableFile, FormatError]]) -> None:
        for file, error in errors:
            self.skipped_files += 1
            self.remark({"file": file.name, "line": None}, str(error))

    def remark(self, row: Mapping[str, Any], reason: str) -> None:
        if len(self.remarks) < limits.REFUSED_ROWS:
            self.remarks.append(Remark(file=row["file"], line=row["line"], reason=reason))
            self.progress.problem(str(self.remarks[-1]), reason)

    @contextmanager
    def storing(self, kind: str) -> Iterator[Import]:
        """Yield the record to note changes in. For a preview, all that is done inside is taken back."""
        if self.is_preview:
            with transaction.atomic():
                yield self.project.imports.create(kind=kind)
                transaction.set_rollback(True)
            return
        said = {"kind": kind, "path": str(self.path.resolve()), "state": State.STORING}
        # A command that was stopped and is given again carries on with its import.
        self.record = self.record or self.project.imports.filter(**said, job=None).last()
        self.record = self.record or self.project.imports.create(**said, name=self.name)
        self.record.state = State.STORING
        self.record.save(update_fields=["state"])
        yield self.record

    def summary(self, stored: int, noun: str, other_rows: Mapping[str, int] | None = None) -> str:
        others = {**(other_rows or {}), "refused": self.refused}
        rest = "".join(f"; {counted(count, 'row')} {text}" for text, count in others.items() if count)
        if self.skipped_files:
            rest += f"; {counted(self.skipped_files, 'file')} not read"
        if not self.is_preview:
            return f"{counted(stored, noun)} added{rest}."
        part = f"{self.row_count:,} rows can be read. Of the first {TRIAL_ROWS:,}: "
        return f"{part if self.row_count > TRIAL_ROWS else ''}{counted(stored, noun)} to add{rest}."

    @transaction.atomic
    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        """Complete an importer's result, and keep it and the report in the record."""
        result |= {"refused": self.refused, "skipped_files": self.skipped_files}
        if self.is_preview:
            result |= {"rows": self.row_count, "is_partial": self.row_count > TRIAL_ROWS, "sample": _shown(self.sample)}
            result |= {"outline": self.outline and asdict(self.outline)}
        if record := self.record:
            result["import"] = record.pk
            record.result, record.state = result, State.PREVIEW if self.is_preview else State.DONE
            record.save(update_fields=["result", "state"])
            record.remarks.all().delete()
            for remark in self.remarks:
                remark.record = record
            Remark.objects.bulk_create(sorted(self.remarks, key=lambda remark: (remark.file, remark.line or 0)), 5000)
        return result


def _shown(rows: pl.DataFrame | None) -> list[list[str]]:
    """A header and rows of text, without the columns that are empty in all of them."""

    def text(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else ""
        return "" if value is None else f"{round(value, 5):.10g}" if isinstance(value, float) else str(value)[:80]

    columns = [] if rows is None else [[column.name, *map(text, column)] for column in rows.iter_columns()]
    return [list(row) for row in zip(*(column for column in columns if any(column[1:])), strict=True)]
