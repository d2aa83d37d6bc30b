from dataclasses import dataclass

from pamqa.errors import Refusal


class FormatError(Refusal):
    """A fault of a whole file. It is raised before any row is handed over."""


@dataclass(frozen=True)
class Outline:
    """The top of a table, for a user who is to say which column is which."""

    name: str
    header: list[str]
    rows: list[list[str]]
    #: Each column's usual name, and the header that it has now, or "".
    chosen: list[tuple[str, str]]


class MissingColumns(FormatError):
    """A table that could be read if its user said which column is which."""

    def __init__(self, message: str, outline: Outline | None = None) -> None:
        super().__init__(message)
        self.outline = outline


@dataclass(frozen=True, slots=True)
class RefusedRow:
    """A row that was left out, by the line of the file on which it starts."""

    line: int
    reason: str
    #: Its name, if it is one of several.
    file: str = ""


def quoted(value: str) -> str:
    """Return a cell's text as it stands in a message: short, and on one line."""
    text = " ".join("".join(char if char.isprintable() else " " for char in value[:200]).split())
    return f'"{text[:57]}..."' if len(text) > 60 else f'"{text}"'
