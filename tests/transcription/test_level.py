import numpy as np
import pytest
import soundfile

from pamqa.audio.level import band_level_db
from tests import build

TONE_DB = 20 * np.log10(0.3 / np.sqrt(2))


@pytest.mark.parametrize(("start_s", "end_s"), [(1.2, 1.8), (1.5, 1.51), (1, 39)])
def test_the_level_of_a_tone_is_its_rms(tmp_path, start_s, end_s):
    path = build.wav(tmp_path / "a.wav", 40, tones=[(1, 38, 3000)])
    level = band_level_db(path, start_s=start_s, end_s=end_s, low_hz=2000, high_hz=4000)
    assert level == pytest.approx(TONE_DB, abs=0.1)


def test_a_loud_sound_outside_the_band_does_not_count(tmp_path):
    path = build.wav(tmp_path / "a.wav", 3, tones=[(0, 3, 300)])
    hiss_db = 20 * np.log10(0.003) + 10 * np.log10(2000 / 8000)
    assert band_level_db(path, start_s=1, end_s=2, low_hz=2000, high_hz=4000) == pytest.approx(hiss_db, abs=0.5)


def test_each_channel_has_its_own_level_and_silence_has_none(tmp_path):
    tone = 0.3 * np.sin(2 * np.pi * 3000 * np.arange(16_000) / 16_000)
    soundfile.write(tmp_path / "a.wav", np.column_stack([0 * tone, tone]), 16_000)
    box = {"start_s": 0, "end_s": 1, "low_hz": 2000, "high_hz": 4000}
    levels = [band_level_db(tmp_path / "a.wav", channel=channel, **box) for channel in (0, 1, None)]
    assert levels == [None, pytest.approx(TONE_DB, abs=0.1), levels[1]]
