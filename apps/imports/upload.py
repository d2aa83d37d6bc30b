from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from apps.projects.models import Project
from pamqa.formats.errors import RefusedRow
from pamqa.progress import Progress
from pamqa.text import counted


@dataclass
class Upload:
    """A table on its way into a project, with the rows refused so far."""

    project: Project
    path: Path
    progress: Progress
    clock_zone: tzinfo | None = None
    #: Stands in for a missing author or reviewer.
    author: str = ""
    refused: int = 0

    @property
    def name(self) -> str:
        return self.path.name[:300]

    def refuse(self, line: int, reason: str) -> None:
        self.refused += 1
        self.progress.problem(f"Line {line}", reason)

    def refuse_rows(self, rows: Iterable[RefusedRow]) -> None:
        for row in rows:
            self.refuse(row.line, row.reason)

    def summary(self, stored: int, noun: str, other_rows: Mapping[str, int] | None = None) -> str:
        others = {**(other_rows or {}), "refused": self.refused}
        rest = "".join(f"; {counted(count, 'row')} {text}" for text, count in others.items() if count)
        return f"{counted(stored, noun)} added{rest}."
