import pytest

from pamqa.audio.discover import find_audio
from pamqa.errors import Refusal


def test_audio_is_found_in_any_letter_case_and_litter_is_not(tmp_path):
    wanted = ["Forêt 鸟/a.Flac", "a.WAV", "b/c/d.mp3", "b/e.ogg"]
    litter = ["._a.WAV", "__MACOSX/a.wav", "$RECYCLE.BIN/x/a.wav", ".Trashes/a.wav", "CONFIG.TXT", "x.wav/notes.txt"]
    for name in wanted + litter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)

    assert find_audio(tmp_path) == sorted(tmp_path / name for name in wanted)
    assert find_audio(tmp_path / "a.WAV") == [tmp_path / "a.WAV"]


def test_a_mistyped_folder_is_not_taken_for_an_empty_one(tmp_path):
    with pytest.raises(Refusal, match="no folder"):
        find_audio(tmp_path / "nowhere")
