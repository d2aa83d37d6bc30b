"""Draws, error rates, pages and exports in a simulated project of machine tags, at two sizes.

python -m benchmarks.large_project [--tags 500000 5000000]

The baseline is one bare read of four columns of every tag, by Python's sqlite3.
"""

import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import requests

from pamqa.taxonomy.world import world_list
from tests.installation import Installation


def write_detections(path: Path, count: int) -> None:
    rng = np.random.default_rng()
    names = pl.Series([taxon.scientific_name for taxon in world_list().taxa if taxon.scientific_name][:8000:40])
    commonness = rng.lognormal(0, 1.5, len(names))
    number = pl.int_range(count)
    pl.select(
        recording=pl.format("S{}_{}.wav", number // 100 % 50, number // 100),
        site=pl.format("S{}", number // 100 % 50),
        start_s=number % 100 * 3,
        species=names.gather(rng.choice(len(names), count, p=commonness / commonness.sum())),
        score=pl.Series(rng.uniform(0.1, 1, count).round(4)),
    ).write_csv(path)


def command(pamqa: Installation, label: str, *arguments: object) -> None:
    began = time.perf_counter()
    process = pamqa.spawn(*arguments, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"{label} failed.")
    print(f"  {label:32} {time.perf_counter() - began:8.1f} s {usage.ru_maxrss / 1024:6.0f} MB", flush=True)


def request(label: str, send: Callable[[], requests.Response], times: int = 1) -> None:
    laps = []
    for _ in range(times):
        began = time.perf_counter()
        send().raise_for_status()
        laps.append(time.perf_counter() - began)
    print(f"  {label:32} {1000 * statistics.median(laps):8.0f} ms", flush=True)


def measure(pamqa: Installation) -> None:
    began = time.perf_counter()
    with closing(sqlite3.connect(pamqa.home / "pamqa.sqlite3")) as database:
        rows = database.execute("SELECT id, species_id, recording_id, score FROM tags_tag")
        while rows.fetchmany(50_000):
            pass
    print(f"  {'baseline: bare read':32} {time.perf_counter() - began:8.1f} s")
    for strategy in ("weighted", "species", "recordings"):
        command(
            pamqa, f"queue create {strategy}", "queue", "create", "bench", "Q", "--strategy", strategy, "--size", 2000
        )
    command(pamqa, "export tags", "export", "bench", "--format", "tags", "--output", pamqa.home / "out.csv")

    link, session = pamqa.link("expert", "--project", "bench", "--role", "manager"), requests.Session()
    pamqa.start("--no-worker", demo=False)
    session.get(link)
    session.post(link, headers={"X-CSRFToken": session.cookies["csrftoken"]}, allow_redirects=False)
    session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
    api = f"{pamqa.url}/api/v1/queues/1"
    leased = iter(session.get(f"{api}/next/?count=50").json())
    request(
        "verdict", lambda: session.post(f"{api}/reviews/", json={"tag": next(leased)["tag"], "verdict": "agree"}), 50
    )
    request("next tag", lambda: session.get(f"{api}/next/"), 20)
    request("error rate", lambda: session.get(f"{pamqa.url}/api/v1/projects/bench/error-rate/?source=machine"))
    for page in ("", "queues/", "tags/", "tags/1/", "errors/", "plan/"):
        request(f"page /{page}", lambda page=page: session.get(f"{pamqa.url}/p/bench/{page}"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tags", type=int, nargs="+", default=[500_000, 5_000_000])
    for count in parser.parse_args().tags:
        with tempfile.TemporaryDirectory() as scratch, Installation(Path(scratch)) as pamqa:
            print(f"{count:,} simulated machine tags")
            # In a process of its own, because a child's peak memory starts from its parent's.
            if not (child := os.fork()):
                write_detections(Path(scratch, "detections.csv"), count)
                os._exit(0)
            os.waitpid(child, 0)
            pamqa("project", "create", "bench")
            command(pamqa, "import tags", "import", "tags", "bench", Path(scratch, "detections.csv"))
            measure(pamqa)


if __name__ == "__main__":
    main()
