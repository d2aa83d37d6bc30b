"""A project's draws as they stand now, in the form that the estimator takes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from django.db.models import QuerySet

from apps.draws.models import Draw, Strategy
from apps.projects.models import Project
from pamqa.bulk import read_frame
from pamqa.stats.estimation import Sample, realised_probabilities
from pamqa.stats.sampling import Selection

ITEM_SCHEMA = {
    "tag_id": pl.Int64,
    "inclusion_probability": pl.Float64,
    "rank": pl.Int64,
    "is_audit": pl.Boolean,
    "was_reached": pl.Boolean,
    "tag__status": pl.String,
}


def samples_of(project: Project, origin: str, tag_ids: np.ndarray) -> Iterator[Sample]:
    """One sample for each draw that has enough answers, over the population `tag_ids`."""
    for draw in project.draws.filter(origin=origin).exclude(strategy=Strategy.IMPORTED):
        items = read_frame(draw.items.order_by("position"), ITEM_SCHEMA)
        probability = _realised(draw, items)
        if probability is None:
            continue
        scope = np.isin(tag_ids, _ids(draw.scope())) if draw.filters else tag_ids <= draw.last_tag_id
        drawn_ids = items["tag_id"].to_numpy()
        rows = np.minimum(np.searchsorted(tag_ids, drawn_ids), len(tag_ids) - 1)
        counted = (probability > 0) & (tag_ids[rows] == drawn_ids) & scope[rows]
        left = scope & ~np.isin(tag_ids, _ids(project.tags.judged().filter(judged_at__lt=draw.created_at)))
        left[rows[counted]] = False
        yield Sample(scope, left, rows[counted], 1 / probability[counted] - 1, draw.strategy == Strategy.RECORDINGS)


def _ids(tags: QuerySet) -> np.ndarray:
    return read_frame(tags, {"id": pl.Int64})["id"].to_numpy()


def _realised(draw: Draw, items: pl.DataFrame) -> np.ndarray | None:
    if items.is_empty():
        return None
    answered = (items["tag__status"] != "unreviewed").to_numpy()
    unbroken = len(answered) if answered.all() else int(answered.argmin())
    reached = max(unbroken, np.flatnonzero(items["was_reached"].to_numpy()).max(initial=-1) + 1)
    targeted = () if draw.is_sample else (items["rank"].to_numpy(), items["is_audit"].to_numpy())
    selection = Selection(np.arange(items.height), items["inclusion_probability"].to_numpy(), *targeted)
    return realised_probabilities(selection, answered, reached, draw.frame_size)
