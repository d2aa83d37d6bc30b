"""Rebuild the verification paper's independent set, and print pamqa's figures beside the paper's.

    PAMQA_REFERENCE_DATA=FOLDER python -m benchmarks.paper

The paper's appendix gives each species' number of tags and its agreement, in the calibration set and the independent
one. Everything else about a tag is simulated: its flag, transcriber, recording, and whether it is a song.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl

from pamqa.stats.agreement import fit_project
from pamqa.stats.planning import Curve, effort_curves
from pamqa.stats.risk import PUBLISHED_SCALES, published_model
from pamqa.stats.timing import PAPER_LINE_S, TimeModel, published_times
from pamqa.stats.validation import validate
from pamqa.taxonomy.song_types import song_type
from pamqa.taxonomy.world import world_list

FLAGGED_SHARE = 136 / 1579
# The paper gives neither of these.
SONG_SHARE = 0.77
TAGS_PER_RECORDING = 8

PAPER = {
    "Error rate (%)": 11.3,
    "AUC": 0.71,
    "Pearson's r by species": 0.79,
    "Errors found in half the tags (%)": 70,
    "  drawn one by one": 70,
    "Errors found in half the recordings (%)": 60,
    "Minutes to half the errors, by species": 765,
    "Minutes to half the errors, by tags": 888,
    "  tags drawn one by one": 888,
    "Minutes to half the errors, by recordings": 1032,
}


def appendix(path: Path) -> pl.DataFrame:
    species = pl.read_csv(path)
    taxa = [world_list().find(code) or world_list().find(name) for code, name in species["code", "common_name"].rows()]
    songs = [taxon and song_type(taxon.scientific_name) for taxon in taxa]
    return species.with_columns(
        song_type=pl.Series(["_".join(song) if song else "other" for song in songs]),
        # The calibration set's own shares are not given, so both sets take those of the independent one.
        rarity=pl.col("test_tags") / pl.col("test_tags").sum(),
    )


def rebuild(species: pl.DataFrame, part: str, reviews_per_tag: int, rng: np.random.Generator) -> pl.DataFrame:
    """Give each species exactly its number of errors, on tags chosen with the odds of Table 2."""
    tags = species[np.repeat(np.arange(species.height), species[f"{part}_tags"].to_numpy())]
    n = tags.height
    tags = tags.with_columns(
        species="code",
        recording=rng.integers(n // TAGS_PER_RECORDING, size=n),
        needs_review=rng.random(n) < FLAGGED_SHARE,
        song_type=pl.when(pl.Series(rng.random(n) < SONG_SHARE)).then("song_type").otherwise(pl.lit("other")),
    )
    # One transcriber tags a whole recording.
    exam = PUBLISHED_SCALES["test_score"]
    exam_scores = rng.normal(exam.mean, exam.sd, n).clip(81.3, 97.5)[tags["recording"].to_numpy()]
    reviews = pl.concat([tags.with_columns(test_score=exam_scores)] * reviews_per_tag)
    latent = published_model("human").log_odds(reviews) + rng.logistic(size=reviews.height)
    errors = (pl.len().over("species") * (1 - pl.col(f"{part}_agreement_pct") / 100)).round()
    return reviews.with_columns(latent=latent).with_columns(agree=pl.col("latent").rank().over("species") > errors)


def figures(tags: pl.DataFrame, p_agree: np.ndarray, times: TimeModel) -> list[float]:
    wrong = 1 - tags["agree"].cast(pl.Float64)
    seconds = times.seconds(tags["species"], 1 - tags["test_agreement_pct"] / 100)
    frame = tags.select("species", "recording", wrong=wrong, risk=1 - p_agree, seconds=seconds)
    curves = effort_curves(frame, equal_share=0, audit_share=0)
    validation = validate(tags, p_agree, "")
    successive = one_by_one(frame)
    return [
        100 * wrong.mean(),
        validation["auc"]["estimate"],
        validation["pearson_r"],
        *map(found_at_half, (curves["weighted"], successive, curves["recordings"])),
        *(
            curve.minutes_to_find(wrong.sum() / 2)
            for curve in (curves["species"], curves["weighted"], successive, curves["recordings"])
        ),
    ]


def one_by_one(tags: pl.DataFrame) -> Curve:
    """Draw tags in turn, each by its weight among those left, as R's `sample` does. This favours risky tags less."""
    chances = 1 - np.exp(-np.outer(np.geomspace(1e-3, 1e7, 500), tags["risk"]))
    minutes, errors = chances @ tags["seconds"].to_numpy() / 60, chances @ tags["wrong"].to_numpy()
    return Curve(chances.sum(axis=1), minutes, errors, chances.mean(axis=1))


def found_at_half(curve: Curve) -> float:
    return 100 * np.interp(0.5, curve.share, curve.errors) / curve.errors[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=20)
    repeats = parser.parse_args().repeats
    if not (folder := os.environ.get("PAMQA_REFERENCE_DATA")):
        parser.error("Set PAMQA_REFERENCE_DATA to the folder that holds papers/.")
    species = appendix(Path(folder) / "papers" / "tag-verification-species.csv")

    results: dict[str, list[list[float]]] = {}
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        calibration = rebuild(species.filter(pl.col("calibration_tags") > 5), "calibration", 2, rng)
        tags = rebuild(species, "test", 1, rng)
        calibrated = fit_project(calibration, source="human").model.p_agree(tags)
        published = published_model("human").p_agree(tags)
        for name, p_agree, times in (
            ("Table 2", published, published_times()),
            ("Table 2, bare line", published, TimeModel(*PAPER_LINE_S)),
            ("Calibrated", calibrated, published_times()),
        ):
            results.setdefault(name, []).append(figures(tags, p_agree, times))

    print(f"Simulated: {tags.height:,} tags of {tags['species'].n_unique()} species; means of {repeats} rebuilds.")
    print("Table 2: the published model. Calibrated: refitted to the rebuilt calibration set, with species effects.")
    print("Times: the paper's line scaled to its mean of 39 s. Bare line: 14.9 to 73 s, as published.\n")
    print(f"{'':42}{'Paper':>8}" + "".join(f"{name:>20}" for name in results))
    for row, (label, published) in enumerate(PAPER.items()):
        places = 2 if published < 2 else 1 if published < 100 else 0
        ours = "".join(f"{np.mean(runs, axis=0)[row]:20.{places}f}" for runs in results.values())
        print(f"{label:42}{published:8.{places}f}{ours}")


if __name__ == "__main__":
    main()
