import io

import numpy as np
import pytest
from PIL import Image

from pamqa.audio.errors import AudioError
from pamqa.audio.spectrogram import render


def darkness(path, start_s=0, end_s=5, low_hz=0, high_hz=12000, **options):
    picture = Image.open(
        io.BytesIO(render(path, start_s=start_s, end_s=end_s, low_hz=low_hz, high_hz=high_hz, **options))
    )
    assert (picture.format, picture.mode) == ("JPEG", "L")
    return 255.0 - np.asarray(picture)


def centre(profile):
    """Where a line lies, in pixels from the edge."""
    weights = np.maximum(profile - (profile.max() + np.median(profile)) / 2, 0)
    return np.average(np.arange(len(profile)) + 0.5, weights=weights)


def note(seconds, hz, level, rate=48000):
    return level * np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate)


@pytest.mark.parametrize(
    ("start_s", "end_s", "low_hz", "high_hz", "fft_size"),
    [(0, 15, 0, 12000, None), (9.7, 10.2, 2000, 5000, None), (-2, 20, 0, 40000, 256), (8, 11, 500, 9000, 4096)],
)
def test_a_click_and_a_steady_note_are_drawn_where_they_are(write, noise, start_s, end_s, low_hz, high_hz, fft_size):
    sound = noise(15) + note(15, 3210, 0.01)
    sound[480_000] = 0.9
    dark = darkness(write("a.wav", sound), start_s, end_s, low_hz, high_hz, fft_size=fft_size)

    assert dark.shape == (512, 1400)
    assert centre(dark.mean(axis=0)) == pytest.approx((10 - start_s) / (end_s - start_s) * 1400, abs=1)
    assert centre(dark.mean(axis=1)) == pytest.approx((high_hz - 3210) / (high_hz - low_hz) * 512, abs=1)


def test_no_click_falls_between_the_columns_of_ten_minutes(write, noise):
    sound = noise(600, 8000)
    clicks = np.arange(20) * 230_003 + 50_000
    sound[clicks] = 0.9
    columns = darkness(write("a.wav", sound, 8000), end_s=600, high_hz=4000).mean(axis=0)
    assert columns[clicks * 1400 // len(sound)].min() > 100
    assert np.median(columns) < 40


@pytest.mark.parametrize("level", [0.0002, 0.05])
def test_a_faint_bird_shows_on_a_light_background_at_any_gain(write, noise, level):
    dark = darkness(write("a.wav", noise(5, level=level) + note(5, 6000, level * 0.7)), start_s=-5)
    assert dark[255, 720:].mean() > 90
    assert 3 < dark[:200, 720:].mean() < 35
    assert dark[:, :680].max() < 3


def test_neither_static_nor_opposite_phase_hides_a_bird(write, noise):
    bird = noise(5) + note(5, 6000, 0.003)
    static = write("static.wav", np.column_stack([noise(5, level=0.2, seed=1), bird]))
    assert darkness(static)[255].mean() > 150
    assert darkness(static, channel=0)[255].mean() < 40
    assert darkness(write("opposed.wav", np.column_stack([bird, -bird])))[255].mean() > 150


def test_expanded_recordings_show_true_frequencies(write, noise):
    path = write("a.wav", noise(5, 38400) + note(5, 4800, 0.01, 38400), 38400)
    dark = darkness(path, end_s=0.5, high_hz=192000, time_expansion=10)
    assert centre(dark.mean(axis=1)) == pytest.approx(384, abs=1)


def test_silence_is_white(write):
    assert not darkness(write("a.wav", np.zeros(100))).any()


@pytest.mark.parametrize(
    "options",
    [
        {"end_s": 0},
        {"end_s": float("nan")},
        {"end_s": 1e6},
        {"low_hz": 2e4},
        {"width": 10**5},
        {"fft_size": 1},
        {"channel": 1},
    ],
)
def test_impossible_pictures_are_refused(write, noise, options):
    with pytest.raises(AudioError):
        darkness(write("a.wav", noise(1)), **options)
