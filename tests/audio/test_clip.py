import io

import numpy as np
import pytest
import soundfile

from pamqa.audio.clip import playback_slowdown, wav_clip


def played(path, **options):
    content = wav_clip(path, **options)
    samples, rate = soundfile.read(io.BytesIO(content), always_2d=True)
    assert len(content) == 44 + 2 * samples.size  # 16 bits, and no metadata.
    return samples, rate


@pytest.mark.parametrize(
    ("rate", "high_hz", "slowdown"),
    [(48000, None, 1), (96000, None, 1), (48000, 24000, 1), (384000, 9000, 1), (96000, 45000, 10), (250000, None, 10)],
)
def test_only_ultrasound_is_slowed(rate, high_hz, slowdown):
    assert playback_slowdown(rate, high_hz) == slowdown


@pytest.mark.parametrize(
    ("rate", "expansion", "slowdown", "hz"),
    [(22000, 1, 1, 3000), (96000, 1, 1, 3000), (500000, 1, 10, 45000), (38400, 10, 10, 45000), (44100, 1, 8, 8000)],
)
def test_a_clip_keeps_time_and_pitch(write, rate, expansion, slowdown, hz):
    time_s = np.arange(rate * expansion) / (rate * expansion)
    sound = 0.2 + 0.05 * np.sin(2 * np.pi * hz * time_s) * np.exp(-(((time_s - 0.5) / 0.01) ** 2))
    path = write("a.wav", sound, rate)

    samples, clip_rate = played(path, start_s=-0.5, end_s=1.5, slowdown=slowdown, time_expansion=expansion)

    assert 8000 <= clip_rate <= 48000
    assert len(samples) == 2 * slowdown * clip_rate
    assert np.abs(samples).argmax() / clip_rate / slowdown == pytest.approx(1, abs=0.003)
    assert np.abs(np.fft.rfft(samples[:, 0])).argmax() / 2 == pytest.approx(hz, abs=2)
    assert abs(samples.mean()) < 1e-3


@pytest.mark.parametrize(("level", "heard"), [(0.3, 0.08), (0.002, 0.08), (0.0001, 0.01), (0, 0)])
def test_the_level_is_made_comfortable_within_a_cap(write, noise, level, heard):
    samples, _ = played(write("a.wav", noise(1, level=level)), start_s=0, end_s=1)
    assert samples.std() == pytest.approx(heard, rel=0.05)


def test_a_bird_on_the_fourth_channel_is_heard(write, noise):
    samples, _ = played(write("a.wav", np.outer(noise(1, level=0.01), [0, 0, 0, 1])), start_s=0, end_s=1)
    assert samples.shape[1] == 2
    assert samples.std() > 0.05


def test_opposite_channels_do_not_cancel_on_one_speaker(write, noise):
    samples, _ = played(write("a.wav", np.outer(noise(1, level=0.01), [1, -1])), start_s=0, end_s=1)
    assert samples.mean(axis=1).std() > 0.05
