import numpy as np
import pytest

from pamqa.audio.discover import find_audio
from pamqa.audio.levels import level_of
from pamqa.audio.probe import probe


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_16"), ("a.wav", "PCM_24"), ("a.flac", "PCM_16")])
def test_levels_are_judged_alike_in_every_encoding(write, noise, name, subtype):
    quiet, nothing = noise(3, level=0.0003), np.zeros(3 * 48000)
    for expected, samples in [
        ("fine", quiet),
        ("fine", np.column_stack([quiet, -quiet])),
        ("fine", noise(3, level=0.2)),
        ("silent", nothing),
        ("silent", noise(3, level=0.00002) + 0.1),
        ("dead_channel", np.column_stack([nothing, quiet])),
        ("clipped", noise(3, level=0.5).clip(-1, 1)),
    ]:
        assert level_of(write(name, samples, subtype=subtype)) == expected


def test_a_float_file_may_pass_full_scale(write, noise):
    assert level_of(write("a.wav", noise(3, level=2), subtype="FLOAT")) == "fine"


def test_probing_gives_the_level_only_where_it_is_cheap(write):
    assert [probe(write(name, np.zeros(100))).level for name in ("a.wav", "a.flac")] == ["silent", ""]


def test_of_the_real_recordings_only_one_that_was_never_triggered_is_flagged(reference):
    folders = ("audiomoth", "bats", "songmeter", "soundscapes")
    paths = [path for folder in folders for path in find_audio(reference / "data/recorders" / folder)]
    assert [level_of(path) for path in paths if path.stat().st_size] == ["silent"] + ["fine"] * 17
    assert paths[1].name == "20240903_193130T.WAV"
