import io
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import polars as pl


class Spool:
    """Frames set aside in a temporary file, so that a table of any length takes the memory of one batch."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(max_size=16 * 2**20)  # noqa: SIM115
        self._spans: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)

    def append(self, frame: pl.DataFrame) -> None:
        packed = io.BytesIO()
        frame.write_ipc(packed, compression="lz4")
        self._spans.append((self._file.seek(0, io.SEEK_END), self._file.write(packed.getbuffer())))

    def __len__(self) -> int:
        return len(self._spans)

    def cut(self, count: int) -> None:
        """Forget all but the first `count` frames."""
        del self._spans[count:]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for start, size in self._spans:
            self._file.seek(start)
            yield pl.read_ipc(io.BytesIO(self._file.read(size)))
