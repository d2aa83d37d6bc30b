"""The page that adds a folder, and who may read what."""

import shutil

import pytest
from django.urls import reverse

from apps.recordings import intake
from apps.recordings.models import Deployment
from apps.recordings.preview import recordings_preview
from tests import build

ADD = reverse("recordings:register", args=["birds"])
MANAGERS_PAGES = ["register", "uploaded", "discard", "deployments", "clock", "relink", "folders", "check", "upload"]


def test_a_folder_is_looked_at_and_then_registered_by_a_job(project, manager, audio, record, run_jobs):
    record("POND_120624_0530.wav", "POND_130624_0530.flac")
    (audio / "empty.wav").touch()
    choices = {"folder": audio, "pattern": "{site}_%d%m%y_%H%M", "clock_zone": "UTC-6"}

    assert "2 files give no time" in manager.get(ADD, {"folder": audio}).text
    page = manager.get(ADD, choices).text
    assert "2024-06-13 05:30:00 -06:00" in page
    assert "The file is empty." in page
    assert not project.recordings.exists()
    assert not project.sites.exists()

    with run_jobs():
        job_url = manager.post(ADD, choices).url
    assert "3 files: 2 added, 1 set aside." in manager.get(job_url).text
    assert list(project.recordings.values_list("site__name", "level")) == [("POND", "fine")] * 2


def test_a_mistake_in_the_form_starts_nothing(project, manager, audio, record):
    record("a.wav")
    assert "not a time zone" in manager.post(ADD, {"folder": audio, "clock_zone": "Mars"}).text
    assert "There is no folder" in manager.get(ADD, {"folder": audio / "typo"}).text
    (audio / "none").mkdir()
    assert "There is no WAV" in manager.get(ADD, {"folder": audio / "none"}).text
    assert not project.jobs.exists()


def test_a_large_folders_preview_reads_a_sample_that_has_every_site(project, audio, record, monkeypatch):
    record(*(f"BIG_202406{day:02}_053000.wav" for day in range(1, 31)), "TINY_20240601_053000.wav", "Far/a.wav")
    read, probe = [], intake.probe
    monkeypatch.setattr(intake, "probe", lambda path, parts: read.append(path) or probe(path, parts))

    preview = recordings_preview(project=project, folder=audio, most=5, patience_s=60)

    assert (preview.found, len(read), preview.is_sample) == (32, 5, True)
    assert [site.name for site in preview.sites] == ["BIG", "Far", "TINY"]
    assert not recordings_preview(project=project, folder=audio, most=5, patience_s=0).is_counted


def test_the_commands_preview_stores_nothing(project, audio, record, pamqa):
    record("POND_20240612_053000.wav")
    [row] = pamqa("import", "recordings", "birds", audio, "--preview", "--timezone", "UTC+2")["recordings"]
    assert (row["site"], row["recorded_at"], row["outcome"]) == ("POND", "2024-06-12T05:30:00+02:00", "added")
    assert not project.recordings.exists()


@pytest.mark.parametrize("name", MANAGERS_PAGES)
def test_only_managers_add_and_repair(verifier, name):
    assert verifier.post(reverse(f"recordings:{name}", args=["birds"])).status_code == 403


@pytest.mark.parametrize("name", ["list", "effort", *MANAGERS_PAGES])
def test_to_an_outsider_the_project_does_not_exist(project, client, name):
    client.force_login(build.user("outsider"))
    assert client.post(reverse(f"recordings:{name}", args=["birds"])).status_code == 404


def test_another_projects_deployment_cannot_be_removed(manager):
    site = build.project("other", "stranger").sites.create(name="A", key="a")
    stay = Deployment.objects.create(site=site, recorder="A")
    assert manager.post(reverse("recordings:remove", args=["birds", stay.pk])).status_code == 404


def test_a_manager_reads_only_inside_the_allowed_roots(project, manager, audio, record, register, settings, tmp_path):
    settings.PAMQA_AUDIO_ROOTS = [audio]
    record("mine.wav")
    secret = build.wav(tmp_path / "private/secret.wav", 0.5)
    (audio / "link.wav").symlink_to(secret)
    (audio / "door").symlink_to(secret.parent)

    for folder in (secret.parent, audio / "../private", audio / "door"):
        for page in (ADD, reverse("recordings:relink", args=["birds"])):
            manager.post(page, {"folder": folder})
        assert "outside the folders" in manager.get(ADD, {"folder": folder}).text
    assert not project.jobs.exists()
    assert "private" not in manager.get(reverse("recordings:folders", args=["birds"]), {"folder": tmp_path}).text
    result = register(user=manager.member.user)
    assert (result["added"], list(result["problems"])) == (1, ["link.wav"])


def test_a_server_with_no_roots_lets_no_manager_read(manager, audio, record, settings):
    settings.PAMQA_URL = "https://pamqa.example.org"
    record("a.wav")
    assert "outside the folders" in manager.get(ADD, {"folder": audio}).text


def test_a_manager_never_gets_another_projects_audio(project, manager, audio, record, write, register, settings):
    settings.PAMQA_HOME = audio / "home"
    other = build.project("other", "stranger")
    theirs = record("theirs/owl.wav")
    write("theirs/silent.wav")
    register(audio / "theirs", project=other)
    record("home/audio/upload-of-a-rare-owl.wav")
    shutil.copy(theirs, audio / "copy.wav")
    write("my silence.wav")

    page = manager.get(ADD, {"folder": audio}).text
    result = register(user=manager.member.user)

    assert [r.name for r in project.recordings.all()] == ["my silence.wav"]
    assert set(result["problems"]) == {"copy.wav", "theirs/owl.wav", "theirs/silent.wav"}
    assert "1 new, 3 to set aside" in page
    assert "rare-owl" not in page
