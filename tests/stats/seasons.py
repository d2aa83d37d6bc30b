"""Simulated tags whose truth is known, for the tests of the agreement model."""

import numpy as np
import polars as pl
from scipy.special import expit, logit


def season(tags, *, seed=0, species=60, intercept=2.59, needs_review=-1.35, species_sd=1.136, machine=False):
    """Tags that follow the paper's Table 2 unless told otherwise; `truth` is each one's real chance of agreement."""
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(0, 1, species)
    shares /= shares.sum()
    which, who = rng.choice(species, tags, p=shares), rng.integers(8, size=tags)
    song_type = rng.choice(["other", "click_trill", "polynoise_phrase"], species, p=[0.8, 0.12, 0.08])[which]
    exam, flagged, score = rng.uniform(81, 97, 8)[who], rng.random(tags) < 0.09, rng.uniform(0.1, 0.99, tags)
    human = (
        0.17 * (exam - 89) / 4
        + needs_review * flagged
        - 1.27 * (song_type == "click_trill")
        + 1.35 * (song_type == "polynoise_phrase")
        + 0.87 * (shares[which].clip(max=0.08) - 0.011) / 0.0145
    )
    truth = expit(intercept + (0.6 * logit(score) if machine else human) + rng.normal(0, species_sd, species)[which])
    return pl.DataFrame(
        {
            "species": which,
            "transcriber": [None] * tags if machine else who,
            "recording": rng.integers(max(tags // 8, 1), size=tags),
            "test_score": [None] * tags if machine else exam,
            "needs_review": flagged & (not machine),
            "song_type": song_type,
            "song_call": rng.choice(["song", "call"], tags),
            "max_freq": rng.uniform(2, 9, species)[which],
            "rarity": shares[which],
            "score": score if machine else [None] * tags,
            "truth": truth,
            "agree": (rng.random(tags) < truth).astype(int),
        }
    )
