import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from pamqa.audio.clip import wav_clip
from pamqa.audio.spectrogram import render
from tests import build


@pytest.fixture
def path(tmp_path):
    """A faint, steady whistle, and one loud burst in the second half."""
    seconds = np.arange(40 * 16_000) / 16_000
    sound = np.random.default_rng(1).normal(0, 0.001, len(seconds)) + 0.004 * np.sin(2 * np.pi * 2000 * seconds)
    sound += 0.9 * np.sin(2 * np.pi * 6000 * seconds) * (np.abs(seconds - 30.3) < 0.2)
    soundfile.write(tmp_path / "a.wav", sound, 16_000)
    return tmp_path / "a.wav"


def test_a_faint_sound_is_as_dark_beside_a_loud_one_as_alone(path):
    def darkest(start_s, even):
        picture = render(path, start_s=start_s, end_s=start_s + 20, low_hz=0, high_hz=8000, even=even)
        return np.asarray(Image.open(io.BytesIO(picture)))[:, 10:200].mean(axis=1).min()

    assert darkest(0, True) == pytest.approx(darkest(20, True), abs=3)
    assert darkest(0, False) != pytest.approx(darkest(20, False), abs=20)


def test_a_faint_sound_is_as_loud_beside_a_loud_one_as_alone(path):
    def clip(start_s, even):
        sound, rate = soundfile.read(io.BytesIO(wav_clip(path, start_s=start_s, end_s=start_s + 20, even=even)))
        return sound[:: rate // 16_000]

    assert clip(0, True)[:16_000].std() == pytest.approx(clip(20, True)[:16_000].std(), rel=0.02)
    assert clip(0, False)[:16_000].std() > 5 * clip(20, False)[:16_000].std()
    # The burst is held within full scale, and does not wrap round.
    burst = slice(round(10.2 * 16_000), round(10.4 * 16_000))
    assert np.corrcoef(clip(20, True)[burst], clip(20, False)[burst])[0, 1] > 0.9


def test_neighbouring_clips_join_as_one(tmp_path):
    path = build.wav(tmp_path / "a.wav", seconds=3, rate=44_100, tones=[(0, 3, 437)])
    spans = [(0, 1), (1, 2), (0, 2)]
    *halves, whole = (soundfile.read(io.BytesIO(wav_clip(path, start_s=a, end_s=b, even=True)))[0] for a, b in spans)
    assert np.abs(np.concatenate(halves) - whole).max() < whole.std() / 100


def test_a_recording_shorter_than_an_excerpt_has_even_levels_too(tmp_path):
    short = build.wav(tmp_path / "a.wav", seconds=0.01, channels=2)
    assert soundfile.read(io.BytesIO(wav_clip(short, start_s=0, end_s=0.01, even=True)))[0].std() > 0.01
    assert Image.open(io.BytesIO(render(short, start_s=0, end_s=20, low_hz=0, high_hz=8000, even=True))).width == 1400
