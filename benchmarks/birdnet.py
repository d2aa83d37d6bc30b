"""Time BirdNET from files to stored detections, beside the makers' `birdnet` package on LiteRT.

    python -m venv PEER && PEER/bin/pip install birdnet==1.3.1
    PAMQA_REFERENCE_DATA=... python benchmarks/birdnet.py --model DIR --peer-python PEER/bin/python

Each program is timed as a whole process, start-up included, on the same cores and files. The fastest round counts.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
import soxr

ROOT = Path(__file__).resolve().parent.parent
sys.path[0] = str(ROOT)

from pamqa.audio.discover import find_audio  # noqa: E402
from pamqa.audio.probe import probe  # noqa: E402
from pamqa.audio.read import mix_down, read_span  # noqa: E402
from pamqa.birdnet.files import ModelFiles, find_model  # noqa: E402

FILE_S = 180
TARGET_RATIO = 3
PEER_LANGUAGES = "af ar cs da de en_uk en_us es fi fr hu it ja ko nl no pl pt ro ru sk sl sv th tr uk zh"
PEER_PROGRAM = """
import json, sys
from pathlib import Path
import birdnet

if __name__ == "__main__":
    audio, output, cores, batch = sys.argv[1:]
    model = birdnet.load("acoustic", "2.4", "tf", library="litert")
    result = model.predict(sorted(Path(audio).iterdir()), top_k=None, n_workers=int(cores), batch_size=int(batch))
    result.to_csv(output, silent=True)
    print(json.dumps({"detections": len(Path(output).read_bytes().splitlines()) - 1}))
"""


def assemble_audio(data: Path, folder: Path, files: int, rate: int) -> None:
    """Join real soundscapes and focal recordings end to end, into WAV files such as a recorder leaves."""
    sources = cycle(find_audio(data / "recorders" / "soundscapes") + find_audio(data / "labelled" / "recordings_eu"))
    folder.mkdir()
    waiting = np.zeros(0, np.float32)
    for number in range(files):
        while len(waiting) < FILE_S * rate:
            source = next(sources)
            samples, source_rate = read_span(source, 0, probe(source).duration_s)
            waiting = np.concatenate([waiting, soxr.resample(mix_down(samples), source_rate, rate)])
        sound, waiting = np.split(waiting, [FILE_S * rate])
        name = f"SITE{number // 24}_20240601_{number % 24:02}0000.wav"
        soundfile.write(folder / name, sound.clip(-1, 1), rate, subtype="PCM_16")


def run(*command: str | Path, **environment: str) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return time.perf_counter() - started, done.stdout


def time_pamqa(audio: Path, model: Path, home: Path, slug: str) -> tuple[float, float, int]:
    def manage(*arguments: str | Path) -> tuple[float, str]:
        return run(sys.executable, ROOT / "manage.py", *arguments, PAMQA_HOME=str(home))

    manage("project", "create", slug, "--timezone", "UTC")
    register_s, _ = manage("import", "recordings", slug, audio, "--timezone", "UTC")
    analyse_s, output = manage("birdnet", slug, "--model", model, "--json")
    return register_s, analyse_s, json.loads(output)["detections"]


def install_peer(files: ModelFiles, folder: Path) -> None:
    """Lay the model out as the package would after downloading it, so that it runs offline."""
    models = folder / "acoustic-models" / "v2.4" / "tf"
    (models / "labels").mkdir(parents=True)
    shutil.copy(files.acoustic, models / "model-fp32.tflite")
    for language in PEER_LANGUAGES.split():
        shutil.copy(files.labels, models / "labels" / f"{language}.txt")
    (folder / "run.py").write_text(PEER_PROGRAM)


def time_peer(python: Path, audio: Path, folder: Path, cores: int, batch: int) -> tuple[float, int]:
    arguments = (folder / "run.py", audio, folder / "detections.csv", str(cores), str(batch))
    seconds, output = run(python, *arguments, BIRDNET_APP_DATA=str(folder))
    return seconds, json.loads(output.splitlines()[-1])["detections"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", type=Path, required=True, help="a folder with BirdNET v2.4")
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python that has the birdnet package")
    parser.add_argument("--peer-batch", type=int, default=1, help="the peer's batch size")
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--rate", type=int, default=48_000, help="the files' sample rate")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if "PAMQA_REFERENCE_DATA" not in os.environ:
        parser.error("Set PAMQA_REFERENCE_DATA to the folder that holds data/.")
    for variable in ("DATABASE_URL", "REDIS_URL"):  # The benchmark's projects must not land in a real installation.
        os.environ.pop(variable, None)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    files = max(1, options.minutes * 60 // FILE_S)
    print(f"{files} mono WAV files of {FILE_S} s at {options.rate} Hz, on {cores} cores")

    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as temporary:
        audio, home, peer = (Path(temporary, name) for name in ("audio", "home", "peer"))
        assemble_audio(Path(os.environ["PAMQA_REFERENCE_DATA"], "data"), audio, files, options.rate)
        install_peer(find_model(options.model), peer)
        for number in range(1, options.rounds + 1):
            register_s, analyse_s, detections = time_pamqa(audio, options.model, home, f"round-{number}")
            ours.append(register_s + analyse_s)
            note = " (with the one-time cut and check of the model)" if number == 1 else ""
            print(f"pamqa    {register_s:.1f} s to register + {analyse_s:.1f} s, {detections} detections{note}")
            seconds, detections = time_peer(options.peer_python, audio, peer, cores, options.peer_batch)
            theirs.append(seconds)
            print(f"birdnet  {seconds:.1f} s, {detections} detections")

    audio_s = files * FILE_S
    print(f"pamqa {audio_s / min(ours):.0f}× real time, birdnet {audio_s / min(theirs):.0f}×")
    print(f"pamqa is {min(theirs) / min(ours):.2f}× as fast; the target is {TARGET_RATIO}×")


if __name__ == "__main__":
    main()
