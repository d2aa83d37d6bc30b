"""Time the 16 candidate models beside glmmTMB, and the fit as reviews grow to a million. All data are simulated.

    python -m benchmarks.glmm --rscript PATH/TO/Rscript [--table reviews.csv]

Times are CPU seconds of fitting alone, with standard errors for every model, as glmmTMB gives them.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from pamqa.stats.agreement import fit_project
from pamqa.stats.candidates import Candidate, rank_candidates, review_factors, sample_scales
from pamqa.stats.covariates import Source, source_of
from pamqa.stats.tables import read_agreement_table
from tests.stats.seasons import season

# Prints each formula's AIC, then the seconds of the fastest of three rounds.
PEER = """
suppressMessages(suppressWarnings(library(glmmTMB)))
given <- commandArgs(TRUE)
reviews <- read.csv(given[1])
for (name in c("test_score", "max_freq", "rarity")) reviews[[name]] <- c(scale(reviews[[name]]))
fit_all <- function() lapply(readLines(given[2]), function(f) glmmTMB(as.formula(f), reviews, binomial))
seconds <- min(replicate(3, sum(system.time(fits <<- fit_all())[1:2])))
cat(sprintf("%.6f", c(sapply(fits, AIC), seconds)), sep = "\\n")
"""


def cpu_seconds(work: Callable[[], object], rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def fit_candidates(reviews: pl.DataFrame) -> list[Candidate]:
    factors = review_factors(reviews, crossed=False)
    ranked = rank_candidates(reviews, source_of(reviews), sample_scales(reviews), factors)
    assert all(np.isfinite(candidate.fit.standard_errors).all() for candidate in ranked)
    return ranked


def beside_glmmtmb(reviews: pl.DataFrame, rscript: str) -> None:
    ranked = fit_candidates(reviews)
    with tempfile.TemporaryDirectory() as folder:
        script, table, formulas = (Path(folder) / name for name in ("peer.R", "reviews.csv", "formulas.txt"))
        script.write_text(PEER)
        reviews.write_csv(table)
        formulas.write_text("".join(f"{candidate.formula}\n" for candidate in ranked))
        printed = subprocess.run([rscript, script, table, formulas], check=True, stdout=subprocess.PIPE, text=True)
    *aics, peer = map(float, printed.stdout.split())
    ours = cpu_seconds(partial(fit_candidates, reviews), rounds=3)
    gap = max(abs(aic - candidate.fit.aic) for aic, candidate in zip(aics, ranked, strict=True))
    print(f"{len(ranked)} candidates on {reviews.height:,} reviews: pamqa {ours:.3f} s, glmmTMB {peer:.2f} s", end="")
    print(f" ({peer / ours:.0f}x); AICs differ by at most {gap:.1e}")


def scaling(source: Source, largest: int) -> None:
    print(f"\n{source.capitalize()} tags{'Candidates (s)':>20}{'Whole refit (s)':>18}")
    for size in (size for size in (3_000, 10_000, 100_000, 1_000_000) if size <= largest):
        reviews = season(size, seed=1, species=300, machine=source == "machine")
        candidates = cpu_seconds(partial(fit_candidates, reviews))
        refit = cpu_seconds(partial(fit_project, reviews, source=source))
        print(f"{size:>{len(source) + 5},}{candidates:20.2f}{refit:18.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rscript", help="an Rscript that has glmmTMB; without it there is no comparison")
    parser.add_argument("--table", type=Path, help="reviews of human tags, in place of simulated ones")
    parser.add_argument("--largest", type=int, default=1_000_000, help="the most reviews to scale to")
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.rscript:
            table = options.table
            beside_glmmtmb(read_agreement_table(table) if table else season(3158, species=130), options.rscript)
        scaling("human", options.largest)
        scaling("machine", options.largest)  # Scores are continuous, so no rows pool.


if __name__ == "__main__":
    main()
