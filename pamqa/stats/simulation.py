"""Replay each way of verifying on a table whose tags have all been verified, as the paper's Figures 5 and 7 do."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from pamqa.errors import Refusal
from pamqa.stats.covariates import known, source_of
from pamqa.stats.planning import STRATEGY_LABELS, Curve, effort_curves, recommend
from pamqa.stats.risk import published_model
from pamqa.stats.timing import fit_times
from pamqa.stats.validation import auc_interval

TENTHS = np.arange(1, 11) / 10


def simulation_report(
    table: pl.DataFrame, *, hours: float | None = None, target_rate: float | None = None, seed: int = 0
) -> dict[str, Any]:
    """Return what each strategy would have found and cost, and the best plans for `hours` and `target_rate`.

    `target_rate` is the share of tags that may stay wrong. `seed` orders tags of equal risk, and nothing else.
    """
    if target_rate is not None and not 0 <= target_rate < 1:
        raise Refusal(f"The target rate is a proportion from 0 to 1, such as 0.03 for 3%, not {target_rate:g}.")
    verified = table.drop_nulls("agree")
    if verified.is_empty():
        raise Refusal("The table has no row that agrees or disagrees, so there is nothing to replay.")
    remarks = []
    if undecided := table.height - verified.height:
        remarks.append(f"{undecided:,} of {table.height:,} rows have no verdict, and were left out.")
    # Shuffled, so that a table sorted by its verdicts gives no strategy a hint.
    verified = verified[np.random.default_rng(seed).permutation(verified.height)]
    verified = verified.with_columns(wrong=1 - pl.col("agree").cast(pl.Float64))
    risk, risk_remark = _risk(verified)
    seconds, time_remark = _seconds(verified)
    remarks += [risk_remark, time_remark]
    tags = verified.select("species", "wrong", risk=risk, seconds=seconds)
    if len(known(verified, "recording")) == verified.height:
        tags = tags.with_columns(verified["recording"])
    else:
        remarks.append("Not every row names its recording, so the strategies that draw recordings were left out.")

    curves, errors = effort_curves(tags), int(tags["wrong"].sum())
    if not errors:
        remarks.append("No tag is wrong, so there is nothing for any strategy to find.")
    errors_to_find = None if target_rate is None else errors - target_rate * tags.height
    plans = [
        asdict(plan) | {"remaining_rate": max(errors - plan.errors, 0.0) / tags.height}
        for plan in recommend(curves, hours=hours, errors_to_find=errors_to_find)
    ]
    return {
        "tags": tags.height,
        "errors": errors,
        "error_rate": errors / tags.height,
        "minutes": float(seconds.sum()) / 60,
        "auc": auc_interval(1 - tags["wrong"].to_numpy(), -risk),
        "effort": TENTHS.tolist(),
        "strategies": {strategy: _strategy(strategy, curve, errors) for strategy, curve in curves.items()},
        "hours": hours,
        "target_rate": target_rate,
        "recommended": plans[0],
        "plans": plans,
        "remarks": remarks,
    }


def _strategy(strategy: str, curve: Curve, errors: int) -> dict[str, Any]:
    return {
        "label": STRATEGY_LABELS[strategy],
        "share_found": (np.interp(TENTHS, curve.share, curve.errors) / errors).clip(0, 1).tolist() if errors else None,
        "minutes": np.interp(TENTHS, curve.share, curve.minutes).tolist(),
        "minutes_to_half": curve.minutes_to_find(errors / 2) if errors else None,
    }


def _risk(table: pl.DataFrame) -> tuple[np.ndarray, str]:
    """Never fitted to the table itself, which would let each strategy see the answers."""
    given = len(known(table, "p_agree"))
    if given == table.height:
        return 1 - table["p_agree"].cast(pl.Float64).to_numpy(), "Risks come from the table's p_agree."
    source = source_of(table)
    if not len(known(table, "rarity")):
        table = table.with_columns(rarity=pl.len().over("species") / table.height)
    p_agree = published_model(source).p_agree(table)
    origin = "the recogniser's scores" if source == "machine" else "the published model"
    if given:
        p_agree = table["p_agree"].cast(pl.Float64).fill_nan(None).fill_null(pl.Series(p_agree)).to_numpy()
        origin = f"the table's p_agree, and from {origin} where that is empty"
    return 1 - p_agree, f"Risks come from {origin}."


def _seconds(table: pl.DataFrame) -> tuple[np.ndarray, str]:
    measured = table.get_column("seconds", default=pl.repeat(None, table.height, eager=True)).cast(pl.Float64)
    seconds = measured.to_numpy()
    if not np.isnan(seconds).any():
        return seconds, "Times come from the table's seconds."
    model = fit_times(table.with_columns(seconds=measured))
    disagreement = table.select(pl.col("wrong").mean().over("species")).to_series()
    return np.where(np.isnan(seconds), model.seconds(table["species"], disagreement), seconds), model.remark
