"""False-negative rates: the animals that transcribers missed, from recordings that a verifier went through whole."""

from dataclasses import dataclass

import polars as pl
from django.db.models import Count, Q

from apps.projects.models import Project
from apps.reviews.models import RecordingCheck
from apps.tags.models import Origin, Status
from apps.taxonomy.models import NAMED_KINDS
from pamqa.bulk import read_frame
from pamqa.stats.estimation import Rate
from pamqa.stats.intervals import weighted_share

ANIMALS = {"recording_id": pl.Int64, "accepted_species_id": pl.Int64, "author_id": pl.Int64, "status": pl.String}


@dataclass(frozen=True)
class MissRate:
    rate: Rate
    missed: int
    animals: int
    recordings: int


class Misses:
    """Every animal known to be in the checked recordings, whether it was tagged or missed."""

    def __init__(self, project: Project) -> None:
        done = RecordingCheck.objects.filter(draw__project=project, draw__origin=Origin.HUMAN, done_at__isnull=False)
        checks = read_frame(done, {"recording_id": pl.Int64, "draw_id": pl.Int64, "inclusion_probability": pl.Float64})
        sizes = dict(project.draws.values_list("pk").annotate(Count("checks")))
        # A draw's weights stand for the whole project. Several draws share that by their number of checks.
        drawn = pl.col("draw_id").replace_strict(sizes, return_dtype=pl.Int64)
        weights = checks.group_by("recording_id").agg(weight=(drawn / pl.col("inclusion_probability")).sum())

        tags = project.tags.of_origin(Origin.HUMAN).filter(recording__in=done.values("recording"))
        present = tags.verified().filter(Q(accepted_species__kind__in=NAMED_KINDS))
        people = {person.pk: person.identity for person in project.people.all()}
        transcriber = pl.col("author_id").replace_strict(people, default=None, return_dtype=pl.Int64)
        self.animals = (
            read_frame(present, ANIMALS)
            .join(weights, on="recording_id")
            .with_columns(
                species="accepted_species_id", missed=pl.col("status") == Status.ADDED, transcriber=transcriber
            )
        )
        listeners = read_frame(tags.exclude(status=Status.ADDED), {"recording_id": pl.Int64, "author_id": pl.Int64})
        self.listeners = listeners.select("recording_id", transcriber=transcriber).unique()

    def overall(self) -> MissRate | None:
        return _rate(self.animals) if self.animals.height else None

    def by(self, column: str) -> dict[int, MissRate]:
        animals = self.animals
        if column == "transcriber":
            # A missed animal was missed by everyone who tagged that recording.
            missed = animals.filter("missed").drop("transcriber").join(self.listeners, on="recording_id")
            animals = pl.concat([animals.filter(~pl.col("missed")), missed], how="diagonal")
        return {key: _rate(group) for (key,), group in animals.drop_nulls(column).group_by(column)}


def _rate(animals: pl.DataFrame) -> MissRate:
    missed, weight, recording = (animals[name].to_numpy() for name in ("missed", "weight", "recording_id"))
    rate = Rate(*weighted_share(missed, weight, recording))
    return MissRate(rate, int(missed.sum()), animals.height, animals["recording_id"].n_unique())
