import shutil
from pathlib import Path

import pytest
from django.urls import reverse

from apps.recordings import uploads
from tests import build

API = reverse("recordings:upload", args=["birds"])
UPLOADED = reverse("recordings:uploaded", args=["birds"])
DISCARD = reverse("recordings:discard", args=["birds"])
NAME = "Pond/20240612_053000.WAV"


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.PAMQA_HOME = tmp_path / "home"
    return settings.PAMQA_HOME


@pytest.fixture
def sound(record):
    return record("a.wav").read_bytes()


def offer(client, name, size, mark="1"):
    return client.post(API, {"name": name, "size": size, "mark": mark}, content_type="application/json")


def put(client, file, offset, piece):
    return client.put(f"{API}{file['id']}/?offset={offset}", piece, content_type="application/octet-stream")


def send(client, name, content, mark="1"):
    return put(client, offer(client, name, len(content), mark).json(), 0, content).json()


def stored(home):
    return sorted(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_an_upload_resumes_is_previewed_and_is_registered(project, manager, sound, home, run_jobs):
    file = offer(manager, NAME, len(sound)).json()
    put(manager, file, 0, sound[:3000])
    assert put(manager, file, 0, sound[:3000]).json()["received"] == 3000
    assert put(manager, file, 5000, sound[5000:]).json()["received"] == 3000
    assert offer(manager, NAME, len(sound)).json() == file | {"received": 3000}
    assert put(manager, file, 3000, sound[3000:]).json()["state"] == "arrived"
    assert offer(manager, "Pond/empty.wav", 0).json()["state"] == "arrived"

    assert "1 new, 1 to set aside" in manager.get(UPLOADED).text
    assert not project.recordings.exists()
    with run_jobs():
        manager.post(UPLOADED, {"clock_zone": "UTC"})

    recording = project.recordings.get()
    assert (recording.site.name, recording.started_at.hour, Path(recording.path).read_bytes()) == ("Pond", 5, sound)
    assert Path(recording.path).is_relative_to(home / "audio" / str(project.uid))
    assert offer(manager, NAME, len(sound)).json()["state"] == "registered"
    assert "No uploaded file" in manager.post(UPLOADED, follow=True).text


def test_an_arrived_file_is_never_written_again(manager, sound, home):
    file = send(manager, NAME, sound)
    put(manager, file, 0, bytes(100))
    assert stored(home) == [sound]


def test_two_files_of_one_name_and_size_are_both_kept(project, manager, sound, record, run_jobs):
    other = record("b.wav").read_bytes()
    send(manager, NAME, sound)
    send(manager, NAME, other, mark="2")
    with run_jobs():
        manager.post(UPLOADED, {"clock_zone": "UTC"})
    found = {(r.name, r.site.name, Path(r.path).read_bytes()) for r in project.recordings.all()}
    assert found == {("20240612_053000.WAV", "Pond", content) for content in (sound, other)}


@pytest.mark.parametrize(
    "name",
    [
        *(
            "../a.wav",
            "x/../../a.wav",
            "/a.wav",
            "..\\a.wav",
            "C:\\a.wav",
            "x//a.wav",
            ".. /a.wav",
            "a\0.wav",
            "a\n.wav",
        ),
        *("\ud800.wav", "a.py", "._a.wav", "__MACOSX/a.wav", "x/" * 17 + "a.wav", "鸟" * 90 + ".wav", ""),
    ],
    ids=lambda name: ascii(name[:14]),
)
def test_a_name_cannot_leave_the_folder_or_be_anything_but_audio(manager, home, name):
    assert offer(manager, name, 0).status_code == 400
    assert stored(home.parent) == []


def test_limits_refuse_before_any_sound_is_sent(manager, monkeypatch):
    assert "over 20 GB" in offer(manager, NAME, uploads.MAX_FILE_BYTES + 1).json()["detail"]
    file = offer(manager, NAME, 10).json()
    assert "more than the size" in put(manager, file, 0, bytes(11)).json()["detail"]
    assert "at most" in put(manager, file, 0, bytes(uploads.PIECE_BYTES + 1)).json()["detail"]
    monkeypatch.setattr(uploads, "SPARE_DISK_BYTES", 2 * shutil.disk_usage(".").total + 10**15)
    assert "no room" in offer(manager, "b.wav", 10).json()["detail"]
    assert "no room" in put(manager, file, 0, bytes(10)).json()["detail"]
    monkeypatch.setattr(uploads, "MAX_PENDING_FILES", 1)
    assert "at most 1 files" in offer(manager, "b.wav", 10).json()["detail"]


def test_discarding_drops_only_ones_own_unregistered_copies(manager, as_role, record, sound, home, run_jobs):
    send(manager, NAME, sound)
    with run_jobs():
        manager.post(UPLOADED, {"clock_zone": ""})
    send(as_role("manager", "colleague"), "theirs.wav", b"theirs")
    send(manager, "wrong.wav", b"wrong")
    put(manager, offer(manager, "half.wav", 8).json(), 0, b"half")
    assert "arrived only in part" in manager.get(reverse("recordings:register", args=["birds"])).text

    manager.post(DISCARD)

    assert stored(home) == sorted([sound, b"theirs"])


def test_a_file_that_a_recording_uses_is_never_discarded(manager, sound, home, register):
    send(manager, NAME, sound)
    register(home)
    manager.post(DISCARD)
    assert stored(home) == [sound]


def test_an_upload_belongs_to_its_project(manager, client, home):
    file = offer(manager, NAME, 10).json()
    build.project("other", "stranger")
    client.force_login(build.user("stranger"))
    for slug in ("birds", "other"):
        url = reverse("recordings:piece", args=[slug, file["id"]])
        assert client.put(f"{url}?offset=0", b"x", content_type="application/octet-stream").status_code == 404
    assert (
        "outside the folders"
        in client.get(reverse("recordings:register", args=["other"]), {"folder": home / "audio"}).text
    )
