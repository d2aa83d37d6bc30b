import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
from django.core.management import CommandError

from tests import build
from tests.installation import Installation, wait_until


@pytest.fixture
def chorus(project, reference, tmp_path):
    sound, rate = soundfile.read(reference / "data/recorders/soundscapes/soundscape.flac", frames=48_000 * 15)
    (tmp_path / "audio").mkdir()
    soundfile.write(tmp_path / "audio" / build.RECORDING, sound, rate)
    build.register(project, tmp_path / "audio")
    return tmp_path / "audio"


@pytest.fixture
def birdnet(pamqa, birdnet_folder):
    return lambda *options: pamqa("birdnet", "birds", "--model", birdnet_folder, *options)


def test_a_run_stores_machine_tags_and_a_second_one_adds_only_what_is_new(project, chorus, birdnet):
    first = birdnet("--min-confidence", 0.5)["detections"]
    best = project.tags.order_by("-score").first()
    assert (best.species.code, best.start_s, best.end_s, str(best.recogniser)) == ("BCCH", 0, 3, "BirdNET v2.4")
    assert birdnet("--min-confidence", 0.5)["audio_s"] == 0
    more = birdnet("--sensitivity", 1.1, "--overlap", 1.5)["detections"]
    windows = list(project.tags.values_list("start_s", "species"))
    assert len(set(windows)) == len(windows) == first + more > first > 0


def test_a_species_list_or_the_range_filter_limits_the_species(project, chorus, birdnet, tmp_path):
    assert "needs the position" in birdnet("--range-filter")["problems"][0]["reason"]
    project.sites.update(latitude=-33.9, longitude=151.2)
    birdnet("--range-filter")
    assert not project.tags.filter(species__code="BCCH").exists()
    project.tags.all().delete()
    (tmp_path / "list.txt").write_text("black-capped chickadee\r\n\r\n", encoding="utf-8-sig")
    birdnet("--species-list", tmp_path / "list.txt")
    assert set(project.tags.values_list("species__code", flat=True)) == {"BCCH"}


def test_a_file_that_has_gone_is_named_and_stops_nothing(project, chorus, birdnet):
    gone = build.wav(chorus / "gone.wav")
    build.register(project, chorus)
    gone.unlink()
    result = birdnet()
    assert ([problem["subject"] for problem in result["problems"]], result["audio_s"]) == (["gone.wav"], 15)


def test_nothing_is_fetched_until_the_user_has_seen_the_licence_and_asks(project, pamqa, manager, settings, tmp_path):
    settings.PAMQA_BIRDNET_DIR = tmp_path
    with pytest.raises(CommandError, match=r"--download.*CC BY-NC-SA 4\.0"):
        pamqa("birdnet", "birds")
    assert "CC BY-NC-SA 4.0" in manager.get("/p/birds/birdnet/").text
    assert not project.jobs.exists()


def test_a_killed_run_resumes_to_the_same_detections(reference, birdnet_folder, tmp_path):
    sound, rate = soundfile.read(reference / "data/recorders/soundscapes/soundscape.flac")
    (tmp_path / "audio").mkdir()
    for number in range(8):
        soundfile.write(tmp_path / "audio" / f"{number}.wav", np.roll(sound, number * 12_345), rate)
    killed = Installation(tmp_path / "killed")
    killed("project", "create", "birds")
    killed("import", "recordings", "birds", tmp_path / "audio")
    undisturbed = Installation(shutil.copytree(killed.home, tmp_path / "undisturbed"))

    def stored_pieces():
        with closing(sqlite3.connect(killed.home / "pamqa.sqlite3")) as database:
            return database.execute("SELECT count(*) FROM recognition_analysedpiece").fetchone()[0]

    run = ("birdnet", "birds", "--model", birdnet_folder)
    process = killed.spawn(*run)
    wait_until(stored_pieces)
    process.kill()
    process.wait()
    assert 0 < killed(*run)["audio_s"] < undisturbed(*run)["audio_s"]
    after, expected = (
        sorted((row["recording"], row["start_s"], row["species"], row["score"]) for row in pamqa.table("birds", "tags"))
        for pamqa in (killed, undisturbed)
    )
    assert after == expected
