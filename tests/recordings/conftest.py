import struct

import numpy as np
import pytest
import soundfile

from apps.recordings.preview import ProblemList
from apps.recordings.registration import recordings_register
from pamqa.zones import parse_zone
from tests import build


@pytest.fixture
def audio(tmp_path):
    folder = tmp_path / "audio"
    folder.mkdir()
    return folder


@pytest.fixture
def record(audio):
    """Write short files of noise, each different, and return the last."""

    def record(*names, seconds=0.5, **options):
        return [build.wav(audio / name, seconds, 8000, **options) for name in names][-1]

    return record


@pytest.fixture
def write(audio):
    def write(name, samples=None, rate=8000, **options):
        path = audio / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.zeros(5 * rate) if samples is None else samples, rate, **options)
        return path

    return write


@pytest.fixture
def moth(record):
    """Write a file as an AudioMoth does, with its time in UTC and its id in a comment."""

    def moth(name, serial, time="11:30:00 12/06/2024", position=""):
        path = record(name)
        comment = f"Recorded at {time} (UTC) by AudioMoth {serial} at medium gain.".encode().ljust(100, b"\0")
        chunks = {b"LIST": b"INFO" + struct.pack("<4sI", b"ICMT", 100) + comment}
        chunks[b"guan"] = f"GUANO|Version:1.0\nLoc Position:{position}".encode().ljust(60)
        content = path.read_bytes() + b"".join(struct.pack("<4sI", k, len(v)) + v for k, v in chunks.items())
        path.write_bytes(content[:4] + struct.pack("<I", len(content) - 8) + content[8:])
        return path

    return moth


@pytest.fixture
def register(project, audio):
    """Register a folder. The result also has its `problems`, by file."""

    def register(folder=audio, zone=None, **options):
        progress = ProblemList()
        options = {"project": project, "clock_zone": zone and parse_zone(zone)} | options
        return recordings_register(folder=folder, progress=progress, **options) | {"problems": dict(progress.problems)}

    return register


@pytest.fixture
def sites(project):
    """Each recording's site, by its file's folder and name."""

    def sites():
        recordings = project.recordings.select_related("site").order_by("path")
        return {r.path.rpartition("/audio/")[2]: r.site and r.site.name for r in recordings}

    return sites


@pytest.fixture
def starts(project):
    return lambda: [r.local_start and r.local_start.isoformat() for r in project.recordings.order_by("path")]
