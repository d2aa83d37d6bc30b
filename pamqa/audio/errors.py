from collections.abc import Iterator
from contextlib import contextmanager

from pamqa.errors import Refusal


class AudioError(Refusal):
    """Audio that cannot be used. The message is the reason alone; callers know which file they asked about."""


@contextmanager
def explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise AudioError("The file is missing. It was moved or renamed, or its drive is not connected.") from error
    except OSError as error:
        raise AudioError(f"The file cannot be read: {error.strerror}.") from error
