import numpy as np
import pytest
import soundfile

from pamqa.audio.discover import find_audio
from pamqa.audio.errors import AudioError
from pamqa.audio.read import Sound, mix_down, read_span

FORMATS = [
    ("a.wav", 48000, {}),
    ("a.wav", 48000, {"subtype": "PCM_24", "format": "WAVEX"}),
    ("a.wav", 48000, {"subtype": "FLOAT", "format": "RF64"}),
    ("a.wav", 8000, {"subtype": "PCM_U8"}),
    ("Forêt 鸟.flac", 44100, {}),
    ("a.ogg", 44100, {}),
    ("a.mp3", 44100, {}),
    ("a.mp3", 22050, {"bitrate_mode": "CONSTANT", "compression_level": 0.9}),
    ("a.mp3", 8000, {}),
]


@pytest.mark.parametrize(("name", "rate", "options"), FORMATS)
def test_any_span_equals_that_part_of_the_whole_file(write, noise, capfd, name, rate, options):
    sound = np.column_stack([noise(6, rate, 0.02, seed) for seed in (0, 1)])
    sound[4 * rate : 4 * rate + 3] = 0.9
    path = write(name, sound, rate, **options)
    whole, _ = soundfile.read(path, dtype="float32")

    for start_s in [0, 0.02, 1.5, 3.98, 5.5, 5.8, 5.9]:
        samples, read_rate = read_span(path, start_s, start_s + 0.1)
        np.testing.assert_allclose(samples, whole[round(start_s * rate) :][: round(rate / 10)], atol=1e-5)
        assert read_rate == rate
    assert capfd.readouterr().err == ""
    if "bitrate_mode" not in options:  # Its frames are too small for the header that gives the encoder's delay.
        assert read_span(path, 3.5, 4.5)[0][:, 0].argmax() / rate == pytest.approx(0.5, abs=0.001)


def test_real_encodings_decode_as_libsndfile_decodes_them_whole(reference):
    paths = find_audio(reference / "data/recorders/encodings") + find_audio(reference / "data/labelled/boxes")
    assert len(paths) > 15
    for path in paths:
        whole, _ = soundfile.read(path, dtype="float32", always_2d=True)
        if len(whole):
            sound = Sound(path)
            half = len(whole) // 2
            np.testing.assert_allclose(sound.read(half, sound.frames - half), whole[half:], atol=1e-5)


def test_outside_the_file_is_silence_and_times_are_real(write):
    path = write("a.wav", np.full(8000, 0.5), 8000)
    samples, rate = read_span(path, -0.1, 0.3, time_expansion=10)
    assert (rate, samples.shape, samples.dtype) == (80000, (32000, 1), np.float32)
    assert np.array_equal(np.flatnonzero(samples), np.arange(8000, 16000))
    assert not read_span(path, 5, 6)[0].any()


def test_a_missing_file_is_an_audio_error(tmp_path):
    with pytest.raises(AudioError, match="missing"):
        read_span(tmp_path / "a.wav", 0, 1)


def test_mixing_is_the_mean_unless_channels_would_cancel(noise):
    left, right = (noise(1, seed=seed).astype(np.float32) for seed in (0, 1))
    np.testing.assert_allclose(mix_down(np.column_stack([left, right])), (left + right) / 2, atol=1e-8)
    np.testing.assert_allclose(mix_down(np.column_stack([left, -left])), left, atol=1e-8)
