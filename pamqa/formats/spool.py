import io
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import polars as pl


class Spool:
    """Frames set aside in a temporary file, so that a table of any length takes the memory of one batch."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(max_size=16 * 2**20)  # noqa: SIM115
        self._spans: list[tuple[int, int, pl.DataFrame, list[str]]] = []
        weakref.finalize(self, self._file.close)

    def append(self, frame: pl.DataFrame) -> None:
        # Most columns of a batch of tags are empty, or the same throughout. One row of those is enough.
        is_same = frame.select(pl.all().eq_missing(pl.all().first()).all()).row(0)
        same = [name for name, flag in zip(frame.columns[1:], is_same[1:], strict=True) if flag]
        packed = io.BytesIO()
        frame.drop(same).write_ipc(packed, compression="lz4")
        first = pl.DataFrame(frame.head(1).select(same).rows(), frame.select(same).schema, orient="row")
        start = self._file.seek(0, io.SEEK_END)
        self._spans.append((start, self._file.write(packed.getbuffer()), first, frame.columns))

    def __len__(self) -> int:
        return len(self._spans)

    def cut(self, count: int) -> None:
        """Forget all but the first `count` frames."""
        del self._spans[count:]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for start, size, first, columns in self._spans:
            self._file.seek(start)
            frame = pl.read_ipc(io.BytesIO(self._file.read(size)))
            same = (column.new_from_index(0, frame.height) if frame.height else column for column in first)
            yield frame.with_columns(same).select(columns)
