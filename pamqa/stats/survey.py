"""The stratified draw of recordings to transcribe: by site, time of day and date."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from pamqa.stats.sun import DAY_S, sun_times
from pamqa.stats.survey_design import LENGTH_SLACK, Design

DEPLOYMENT = ["site", "deployment"]
STRATUM = [*DEPLOYMENT, "part", "window"]


@dataclass(frozen=True)
class Drawn:
    #: A row for every stratum, empty ones too: its keys, `stratum` (its row number), its dates, how many it has
    #: `drawn` and is `short` of, and the `order` of its recordings' ids, from which replacements come.
    strata: pl.DataFrame
    #: `stratum`, `id`, `day`, `is_long` and `length_s` of each recording drawn.
    picks: pl.DataFrame
    #: The deployments that have fewer long tasks than the design wants, with `short`.
    lacking_long: pl.DataFrame
    #: How many recordings could not take part, by reason.
    left_out: dict[str, int]
    #: How many were placed on a day with no sunrise or sunset.
    polar: int


def draw_recordings(recordings: pl.DataFrame, design: Design, *, seed: int) -> Drawn:
    """Put each stratum's recordings in random order, and take the first.

    `recordings` has `id`, `site` (a number), `start_s` (Unix time), `utc_offset_s` (of the site's clock), `latitude`,
    `longitude` and `duration_s`. The result depends on the order of its rows only where a site has two at one time.
    """
    rng = np.random.default_rng(seed)
    rows, left_out = _eligible(recordings.sort("site", "start_s", maintain_order=True), design)
    rows = _with_date_parts(rows, design).with_columns(lot=rng.random(rows.height)).sort(*STRATUM, "lot")
    strata = _strata(recordings, rows, design)
    rows = rows.join(strata.select(*STRATUM, "stratum"), on=STRATUM, maintain_order="left")
    picks = _picks(rows, design, rng.random(strata.height))

    drawn = picks.group_by("stratum").agg(drawn=pl.len().cast(pl.Int64))
    strata = strata.join(drawn, on="stratum", how="left", maintain_order="left").with_columns(
        pl.col("drawn").fill_null(0)
    )
    strata = strata.with_columns(short=((design.per_stratum or 1) - pl.col("drawn")).clip(0))
    long_short = design.long_count - pl.col("is_long").sum().cast(pl.Int64)
    lacking_long = picks.group_by(DEPLOYMENT, maintain_order=True).agg(short=long_short).filter(pl.col("short") > 0)
    picks = picks.select("stratum", "id", "day", "is_long", "length_s")
    return Drawn(strata, picks, lacking_long, left_out, int(rows["is_polar"].sum()))


def _eligible(rows: pl.DataFrame, design: Design) -> tuple[pl.DataFrame, dict[str, int]]:
    left_out = {}

    def keep(condition: pl.Expr, otherwise: str) -> pl.DataFrame:
        kept = rows.filter(condition)
        if kept.height < rows.height:
            left_out[otherwise] = rows.height - kept.height
        return kept

    if design.needs_times:
        rows = keep(pl.col("start_s").is_not_null(), "no start time, or no zone for its clock")
    if design.needs_sun:
        rows = keep(pl.col("latitude").is_not_null(), "no position for the site")
    rows = keep(pl.col("duration_s") >= (design.length_s or 0) * (1 - LENGTH_SLACK), "too short")
    day = ((pl.col("start_s") + pl.col("utc_offset_s")) // DAY_S).cast(pl.Int64).fill_null(0)
    rows = rows.with_columns(day=day, window=pl.lit(0, pl.Int64), is_polar=False)
    if design.windows:
        rows = _with_windows(rows, design)
        rows = keep(pl.col("window") >= 0, "at another time of day")
    first, last = (
        date.fromisoformat(design.from_date or "0001-01-01"),
        date.fromisoformat(design.to_date or "9999-12-31"),
    )
    return keep(pl.col("day").cast(pl.Date).is_between(first, last), "outside the dates"), left_out


def _with_windows(rows: pl.DataFrame, design: Design) -> pl.DataFrame:
    """Find the first window that holds each start. Its `day` becomes that window's, so that a night has one date."""
    start_s, offset_s, day, latitude, longitude = (
        rows[name].to_numpy() for name in ("start_s", "utc_offset_s", "day", "latitude", "longitude")
    )
    known: dict[tuple[str, int], tuple[np.ndarray, np.ndarray]] = {}

    def anchor(name: str, days_later: int) -> tuple[np.ndarray, np.ndarray]:
        midnight = (day + days_later) * DAY_S - offset_s
        if name == "midnight":
            return midnight, np.ones(len(day), bool)
        if (name, days_later) not in known:
            known[name, days_later] = sun_times(midnight + DAY_S / 2, latitude, longitude, rising=name == "sunrise")
        return known[name, days_later]

    found, survey_day, is_polar = np.full(len(day), -1), day.copy(), np.zeros(len(day), bool)
    for number, window in enumerate(design.windows):
        for shift in (0, -1, 1):
            (opens, is_real), (closes, _) = (
                anchor(window.start, shift),
                anchor(window.end, shift + window.ends_next_day),
            )
            inside = (start_s >= opens + window.start_min * 60 - 30) & (start_s < closes + window.end_min * 60 + 30)
            inside &= found < 0
            found[inside], survey_day[inside], is_polar[inside] = number, day[inside] + shift, ~is_real[inside]
    return rows.with_columns(window=found, day=survey_day, is_polar=is_polar)


def _with_date_parts(rows: pl.DataFrame, design: Design) -> pl.DataFrame:
    """Split each deployment's distinct dates into equal runs. An odd one in the middle goes with the earlier."""
    begins = (pl.col("day").diff().over("site") > design.gap_days).fill_null(False)
    days = rows.select("site", "day").unique().sort("site", "day").with_columns(begins=begins)
    days = days.with_columns(deployment=pl.col("begins").cum_sum().over("site").cast(pl.Int64)).drop("begins")
    days = days.with_columns(part=(pl.int_range(pl.len()) * design.date_parts // pl.len()).over(DEPLOYMENT))
    return rows.join(days, on=["site", "day"], maintain_order="left")


def _strata(recordings: pl.DataFrame, rows: pl.DataFrame, design: Design) -> pl.DataFrame:
    day = pl.when(pl.col("start_s").is_not_null()).then(pl.col("day").cast(pl.Date))
    deployments = rows.group_by(DEPLOYMENT).agg(first_day=day.min(), last_day=day.max())
    # A site with nothing eligible still has its strata, so that they are reported.
    deployments = recordings.select("site").unique().join(deployments, on="site", how="left")
    return (
        deployments.with_columns(pl.col("deployment").fill_null(0))
        .join(pl.DataFrame({"part": range(design.date_parts)}), how="cross")
        .join(pl.DataFrame({"window": range(max(1, len(design.windows)))}), how="cross")
        .join(rows.group_by(STRATUM).agg(order="id"), on=STRATUM, how="left")
        .with_columns(pl.col("order").fill_null([]))
        .sort(STRATUM)
        .with_row_index("stratum")
    )


def _picks(rows: pl.DataFrame, design: Design, stratum_lots: np.ndarray) -> pl.DataFrame:
    """The long tasks fall to strata chosen by chance, among those that have a recording long enough."""
    place, wanted = pl.int_range(pl.len()), design.per_stratum or rows.height
    long = (
        rows.filter(pl.col("duration_s") >= design.long_s * (1 - LENGTH_SLACK))
        .with_columns(place=place.over("stratum"))
        .filter(pl.col("place") < wanted)
        .sort(pl.col("place") + pl.lit(pl.Series(stratum_lots)).gather(pl.col("stratum")))
        .filter(place.over(DEPLOYMENT) < design.long_count)
    )
    rows = rows.with_columns(is_long=pl.col("id").is_in(long["id"].implode()))
    picks = rows.sort("stratum", ~pl.col("is_long"), "lot").filter(place.over("stratum") < wanted)
    length_s = pl.when("is_long").then(pl.lit(design.long_s, pl.Float64)).otherwise(pl.lit(design.length_s, pl.Float64))
    return picks.with_columns(length_s=pl.min_horizontal(length_s, "duration_s"))
