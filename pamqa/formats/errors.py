from dataclasses import dataclass

from pamqa.errors import Refusal


class FormatError(Refusal):
    """A fault of a whole file. It is raised before any row is handed over."""


@dataclass(frozen=True, slots=True)
class RefusedRow:
    """A row that was left out, by the line of the file on which it starts."""

    line: int
    reason: str


def quoted(value: str) -> str:
    """Return a cell's text as it stands in a message: short, and on one line."""
    text = " ".join("".join(char if char.isprintable() else " " for char in value[:200]).split())
    return f'"{text[:57]}..."' if len(text) > 60 else f'"{text}"'
