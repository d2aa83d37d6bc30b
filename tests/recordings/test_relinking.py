import pytest
from django.core.management import CommandError
from django.urls import reverse

from tests import build

LIST = reverse("recordings:list", args=["birds"])
RELINK = reverse("recordings:relink", args=["birds"])


def test_a_renamed_folder_is_reported_and_relinked_in_one_step(project, manager, audio, record, register, run_jobs):
    record(build.RECORDING, "Ridge/b.wav", seconds=3)
    register()
    [tag] = build.tags(project, ["OVEN"])
    assert "audio is missing" not in manager.get(LIST).text

    moved = audio.rename(audio.with_name("2024"))
    (moved / "Ridge/b.wav").rename(moved / "renamed.wav")
    build.wav(moved / "new.wav", 1)
    assert "audio is missing" in manager.get(LIST, {"q": "no such name"}).text
    assert "2 recordings is missing" in manager.get(RELINK).text

    with run_jobs():
        job_url = manager.post(RELINK, {"folder": moved.parent}).url

    assert "Relinked 2 recordings." in manager.get(job_url).text
    assert "No audio is missing" in manager.get(RELINK).text
    assert (project.recordings.count(), project.tags.get()) == (2, tag)
    assert manager.get(tag.recording.media_url + "audio/", {"start_s": 0, "end_s": 1}).status_code == 200


def test_registering_the_new_place_relinks_too(project, audio, record, register):
    record(build.RECORDING)
    register()
    moved = audio.rename(audio.with_name("2024"))
    assert register(moved)["relinked"] == 1
    assert project.recordings.get().path == str(moved / build.RECORDING)


def test_a_file_of_the_same_name_with_other_sound_is_not_taken(audio, record, register, pamqa, tmp_path):
    record("a.wav")
    register()
    with pytest.raises(CommandError, match="No recording's audio is missing"):
        pamqa("recordings", "relink", "birds", audio)
    (audio / "a.wav").unlink()
    build.wav(tmp_path / "elsewhere/a.wav", 0.5, 8000)

    assert pamqa("recordings", "relink", "birds", tmp_path)["relinked"] == 0
    assert pamqa("recordings", "check", "birds")["missing"] == 1


def test_silent_files_each_go_back_to_their_own_site(project, audio, write, register, pamqa):
    names = [f"{site}/20240612_0{hour}0000.wav" for site in ("Marsh", "Pond") for hour in (4, 5)]
    for name in names:
        write(name)
    register()
    moved = audio.rename(audio.with_name("2024"))

    assert pamqa("recordings", "relink", "birds", moved)["relinked"] == 4
    assert all(r.path == str(moved / r.site.name / r.name) for r in project.recordings.all())
