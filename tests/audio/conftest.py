import struct

import numpy as np
import pytest
import soundfile


@pytest.fixture
def write(tmp_path):
    """Save samples in the format that the name's extension gives."""

    def write(name, samples, rate=48000, **options):
        path = tmp_path / name
        soundfile.write(path, samples, rate, **options)
        return path

    return write


@pytest.fixture
def noise():
    def noise(seconds, rate=48000, level=0.001, seed=0):
        return np.random.default_rng(seed).normal(0, level, round(seconds * rate))

    return noise


@pytest.fixture
def tagged(write, noise):
    """Save a second of WAV with a metadata chunk after its samples."""

    def tagged(name, chunk, body, rate=48000):
        path = write(name, noise(1, rate), rate)
        content = path.read_bytes() + struct.pack("<4sI", chunk, len(body)) + body
        path.write_bytes(content[:4] + struct.pack("<I", len(content) - 8) + content[8:])
        return path

    return tagged
