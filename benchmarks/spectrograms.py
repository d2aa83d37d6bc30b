"""Uncached spectrograms over HTTP, beside Whombat's, on real sound repeated to length.

python -m benchmarks.spectrograms --whombat-python DIR/bin/python
"""

import os
import statistics
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import numpy as np
import requests
import soundfile

from benchmarks.whombat_peer import whombat
from tests.installation import Installation

SPAN_S = 5
REQUESTS = 25


def write_repeated(source: Path, target: Path, seconds: int) -> None:
    sound, rate = soundfile.read(source, dtype="int16")
    with soundfile.SoundFile(target, "w", rate, sound.ndim, format="RF64" if seconds > 3600 else "WAV") as file:
        while file.frames < seconds * rate:
            file.write(sound[: seconds * rate - file.frames])


def timed(fetchers: dict[str, Callable[[float], requests.Response]], seconds: int) -> dict[str, tuple[float, float]]:
    """Each fetcher's median milliseconds and kilobytes, taking turns, on spans that none has seen."""
    results: dict[str, list[tuple[float, int]]] = {name: [] for name in fetchers}
    for start_s in np.random.default_rng().uniform(0, seconds - SPAN_S, REQUESTS + 3).round(3):
        for name, fetch in fetchers.items():
            began = time.perf_counter()
            response = fetch(start_s)
            response.raise_for_status()
            results[name].append((time.perf_counter() - began, len(response.content)))
    return {
        name: (1000 * statistics.median(t for t, _ in rows[3:]), statistics.median(size for _, size in rows) / 1000)
        for name, rows in results.items()
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--whombat-python", required=True)
    options = parser.parse_args()
    real = Path(os.environ["PAMQA_REFERENCE_DATA"], "data/recorders")
    birds, bats = real / "soundscapes/soundscape.flac", next((real / "bats").glob("XC824040*"))
    # Name: source, seconds, and the top of the picture as the review screen asks for it.
    files = {"1 minute": (birds, 60, 12_000), "bats": (bats, 60, 120_000), "12 hours": (birds, 12 * 3600, 12_000)}

    with tempfile.TemporaryDirectory() as scratch, Installation(Path(scratch, "home")) as pamqa:
        for name, (source, seconds, _) in files.items():
            folder = Path(scratch, "audio", "long" if seconds > 3600 else "short")
            folder.mkdir(parents=True, exist_ok=True)
            write_repeated(source, folder / f"{name}.wav", seconds)
        os.sync()
        pamqa("project", "create", "bench")
        pamqa("import", "recordings", "bench", Path(scratch, "audio"))
        ids = {row["recording"]: number for number, row in enumerate(pamqa.table("bench", "recordings"), 1)}
        session = requests.Session()
        token = pamqa("user", "add", "expert", "--project", "bench", "--token")["token"]
        session.headers["Authorization"] = f"Token {token}"
        pamqa.start("--no-worker", demo=False)
        with whombat(options.whombat_python, Path(scratch, "audio")) as peer:
            peer.register(Path(scratch, "audio", "short"))
            uuids = peer.recordings()
            for name, (source, seconds, top_hz) in files.items():
                url = f"{pamqa.url}/api/v1/recordings/{ids[f'{name}.wav']}/spectrogram/?high_hz={top_hz}"
                fetchers = {"pamqa": lambda s, url=url: session.get(f"{url}&start_s={s}&end_s={s + SPAN_S}")}
                if uuid := uuids.get(f"{name}.wav"):
                    fetchers["Whombat"] = lambda s, uuid=uuid: peer.get(
                        f"/spectrograms/?recording_uuid={uuid}&start_time={s}&end_time={s + SPAN_S}"
                    )
                found = timed(fetchers, seconds)
                line = ", ".join(f"{who} {ms:.1f} ms and {kb:.0f} kB" for who, (ms, kb) in found.items())
                ratio = f": {found['Whombat'][0] / found['pamqa'][0]:.1f}×" if uuid else ""
                print(f"{name}, {soundfile.info(source).samplerate / 1000:g} kHz: {line}{ratio}")


if __name__ == "__main__":
    main()
