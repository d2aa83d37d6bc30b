from typing import Protocol


class Progress(Protocol):
    """How long work reports on itself: to a job's row, or to a terminal."""

    def update(self, done: int, total: int) -> None:
        """Say how far the work is. This raises if the work should stop."""

    def problem(self, subject: str, reason: str) -> None:
        """Name a file or row that was set aside."""


class Unwatched:
    """Progress that nobody is waiting for."""

    def update(self, done: int, total: int) -> None:
        pass

    def problem(self, subject: str, reason: str) -> None:
        pass
