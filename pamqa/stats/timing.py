"""How long a tag takes to verify: longer for species that are often wrong."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

# The paper's line runs from 14.9 s to 73 s. At its own error rate of 11.3% that gives 21 s, yet it measured a mean
# of 39 s, so the line is scaled up to meet the mean.
PAPER_LINE_S = np.array([14.9, 73.0 - 14.9])
PAPER_ERROR_RATE = 0.113
PAPER_MEAN_S = 39.0
PAPER_SD_S = 35.0
PUBLISHED_LINE_S = PAPER_LINE_S * PAPER_MEAN_S / (PAPER_LINE_S @ [1, PAPER_ERROR_RATE])

SHORTEST_S = 0.5
LONGEST_S = 600.0
# The mixed model needs this much to tell the spread among species from that within them, and no more than the limit.
FEWEST_ROWS, FEWEST_SPECIES, MOST_ROWS = 50, 5, 20_000
# A species' disagreement is pulled towards the overall rate as if by this many reviews: one review says 0 or 1.
STEADYING_REVIEWS = 4


@dataclass(frozen=True)
class TimeModel:
    """Seconds per tag: a line in the species' disagreement (0 to 1), plus the species' own effect.

    Examples
    --------
    >>> published_times().seconds(np.array(["OVEN"]), np.array([0.113])).round(1).tolist()
    [39.0]
    """

    intercept_s: float
    slope_s: float
    species_s: dict[str, float] = field(default_factory=dict)
    reviews: int = 0
    mean_s: float = PAPER_MEAN_S

    def seconds(self, species: np.ndarray | pl.Series, disagreement: np.ndarray | pl.Series) -> np.ndarray:
        seconds = self.intercept_s + self.slope_s * np.asarray(disagreement, dtype=float)
        if self.species_s and len(seconds):
            names = pl.Series(species).cast(pl.String)
            seconds += names.replace_strict(self.species_s, default=0.0, return_dtype=pl.Float64).to_numpy()
        return np.maximum(seconds, SHORTEST_S)

    @property
    def remark(self) -> str:
        if not self.reviews:
            return "No review has been timed yet, so times come from the published study: 39 s a tag on average."
        timed = f"{self.reviews:,} timed review{'s' * (self.reviews > 1)}, at {self.mean_s:.3g} s a tag on average"
        if self.reviews < FEWEST_ROWS:
            return f"Times blend the published study's 39 s a tag with {timed}."
        return f"Times come from {timed}."

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)


def published_times() -> TimeModel:
    return TimeModel(*PUBLISHED_LINE_S.tolist())


def fit_times(reviews: pl.DataFrame) -> TimeModel:
    """Fit `seconds ~ disagreement + (1 | species)`, with a prior on the published line that fades as reviews come.

    Rows with no time are left out. A row with no verdict still counts for its time.
    """
    if reviews.is_empty():
        return published_times()
    wrong = 1 - pl.col("agree").cast(pl.Float64)
    overall = (wrong.sum() + STEADYING_REVIEWS * PAPER_ERROR_RATE) / (wrong.count() + STEADYING_REVIEWS)
    timed = reviews.select(
        species=pl.col("species").cast(pl.String).fill_null(""),
        seconds=pl.col("seconds").cast(pl.Float64).fill_nan(None).clip(upper_bound=LONGEST_S),
        disagreement=(wrong.sum().over("species") + STEADYING_REVIEWS * overall)
        / (wrong.count().over("species") + STEADYING_REVIEWS),
    ).filter(pl.col("seconds") > 0)
    if timed.is_empty():
        return published_times()

    species = timed.group_by("species").agg(pl.len(), pl.col("seconds", "disagreement").mean()).sort("species")
    counts, means, disagreement = species.drop("species").to_numpy().T
    total_s = float(counts @ means)
    # Spreads grow with the mean, and a team may be many times faster than the paper's.
    pace = (total_s + PAPER_MEAN_S) / (timed.height + 1) / PAPER_MEAN_S
    among, within = _variances(timed) or ((pace * PAPER_SD_S / 3) ** 2, (pace * PAPER_SD_S) ** 2)

    # The line's height is very unsure, its shape less so.
    prior = np.outer(PUBLISHED_LINE_S, PUBLISHED_LINE_S) + np.diag((pace * PUBLISHED_LINE_S / 2) ** 2)
    design = np.column_stack([np.ones(len(means)), disagreement])
    weights = 1 / (among + within / counts)
    precision = (design.T * weights) @ design + np.linalg.inv(prior)
    line = PUBLISHED_LINE_S + np.linalg.solve(precision, (design.T * weights) @ (means - design @ PUBLISHED_LINE_S))
    effects = among * weights * (means - design @ line)
    species_s = dict(zip(species["species"], effects.tolist(), strict=True))
    return TimeModel(float(line[0]), float(line[1]), species_s, timed.height, total_s / timed.height)


def _variances(timed: pl.DataFrame) -> tuple[float, float] | None:
    """Return the variance among species and within them, by REML, or None if these rows cannot tell."""
    if timed.height > MOST_ROWS:
        timed = timed.sample(MOST_ROWS, seed=0)
    species = timed["species"].rank("dense").to_numpy()
    repeats_differ = timed.select((pl.col("seconds").n_unique().over("species") > 1).any()).item()
    if timed.height < FEWEST_ROWS or species.max() < FEWEST_SPECIES or not repeats_differ:
        return None
    from statsmodels.regression.mixed_linear_model import MixedLM

    disagreement = timed["disagreement"].to_numpy()
    design = np.column_stack([np.ones(timed.height), disagreement])[:, : 1 + (np.ptp(disagreement) > 1e-9)]
    with warnings.catch_warnings(action="ignore"):  # It warns of a variance of zero, which is a fine answer.
        try:
            fit = MixedLM(timed["seconds"].to_numpy(), design, species).fit(method="powell")
        except np.linalg.LinAlgError:
            return None
    among, within = float(fit.cov_re[0, 0]), float(fit.scale)
    return (among, within) if np.isfinite(among + within) and within > 0 else None
