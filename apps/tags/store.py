"""Adding many tags at once, without adding any twice."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from django.db import transaction
from django.db.models import Max, QuerySet
from more_itertools import chunked

from apps.projects.services import project_lock
from apps.tags.models import LOT_BITS, Source, Tag
from pamqa.bulk import insert_frame, read_batches

#: Two tags that agree in all of these are one tag.
IDENTITY = {
    "recording_id": pl.Int64,
    "species_id": pl.Int64,
    "author_id": pl.Int64,
    "recogniser_id": pl.Int64,
    "start_s": pl.Float64,
    "end_s": pl.Float64,
    "low_hz": pl.Float64,
    "high_hz": pl.Float64,
    "score": pl.Float64,
}
#: Few enough that a verdict never waits long for SQLite's one writer.
ROWS_A_TRANSACTION = 10_000


class TagStore:
    """Stores one source's tags. It remembers eight bytes of each tag that the recordings had before."""

    def __init__(self, source: Source, *, ignoring: Sequence[str] = ()) -> None:
        self.source = source
        self.schema = {name: dtype for name, dtype in IDENTITY.items() if name not in ignoring}
        self.seen_recordings: set[int] = set()
        self.known = np.zeros(0, dtype=np.uint64)
        self.last_id = _last_id()

    def add(self, tags: pl.DataFrame) -> int:
        """Store the new ones among `tags`, whose columns are named as Tag's, and return how many they were."""
        absent = {name: pl.lit(None, dtype) for name, dtype in IDENTITY.items() if name not in tags}
        tags = tags.with_columns(**absent).with_columns(key=self._key())
        # Two birds can share a box, and then their rows differ in one of these.
        tags = tags.unique(["key", *{"external_id", "individual"} & set(tags.columns)], maintain_order=True)
        recordings = set(tags["recording_id"].unique()) - self.seen_recordings
        self.seen_recordings |= recordings
        self._learn(*(Tag.objects.filter(recording__in=ids) for ids in chunked(recordings, 5000)))
        return sum(self._insert(part) for part in tags.iter_slices(ROWS_A_TRANSACTION))

    @transaction.atomic
    def _insert(self, tags: pl.DataFrame) -> int:
        project_lock(self.source.project_id)
        # The same file may be being imported twice at once.
        self._learn(Tag.objects.filter(pk__gt=self.last_id))
        if len(self.known):
            keys = tags["key"].to_numpy()
            place = np.minimum(np.searchsorted(self.known, keys), len(self.known) - 1)
            tags = tags.filter(self.known[place] != keys)
        lots = pl.Series(np.random.default_rng().integers(2**LOT_BITS, size=tags.height))
        insert_frame(
            Tag, tags.drop("key").with_columns(project_id=self.source.project_id, source_id=self.source.pk, lot=lots)
        )
        self.last_id = _last_id()
        return tags.height

    def _learn(self, *querysets: QuerySet[Tag]) -> None:
        batches = (batch for queryset in querysets for batch in read_batches(queryset, self.schema))
        if keys := [batch.select(self._key()).to_series().to_numpy() for batch in batches]:
            self.known = np.sort(np.concatenate([self.known, *keys]), kind="stable")

    def _key(self) -> pl.Expr:
        # Numbers count to four decimals, which survives a spreadsheet.
        return pl.struct((pl.col(name).cast(pl.Float64) * 10_000).round().cast(pl.Int64) for name in self.schema).hash()


def _last_id() -> int:
    return Tag.objects.aggregate(last=Max("pk"))["last"] or 0
