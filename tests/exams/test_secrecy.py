"""Nothing that a candidate's browser receives gives an answer away."""

import io
import json
import re
import wave

import pytest
import soundfile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

from apps.exams.models import Exam
from apps.taxonomy.names import SpeciesIndex
from tests import build
from tests.exams import papers

SPAN = "?start_s=0&end_s=2"


def media(client, attempt, number=1, kind="audio"):
    return client.get(f"/api/v1/attempts/{attempt.pk}/questions/{number}/{kind}/{SPAN}")


def test_no_response_names_a_species_or_a_recording(project, candidate, exam):
    attempt = papers.start(candidate, exam)
    pages = ["/p/birds/exams/", attempt.get_absolute_url(), f"/api/v1/attempts/{attempt.pk}/"]
    responses = [candidate.get(url) for url in pages]
    headers = [dict(media(candidate, attempt, 1, kind).headers) for kind in ("audio", "spectrogram")]
    candidate.post(f"/api/v1/attempts/{attempt.pk}/finish/")
    responses += [candidate.get(url) for url in pages]

    assert {response.status_code for response in responses} == {200}
    received = re.sub(r'value="\w{64}"', "", " ".join(response.text for response in responses)) + str(headers)
    names = [name for s in project.species.all() for name in (s.code, s.common_name.split("'")[0], s.scientific_name)]
    for secret in [*names, "POND", *(item.file_name for item in exam.items.all())]:
        assert secret not in received


def test_questions_differ_only_in_their_number_length_and_loose_box(project, candidate, tmp_path):
    rows = ["OVEN", {"species": "BLPW", "low_hz": 8013, "high_hz": 13_987, "vocalization": "call"}]
    tags = papers.verified_tags(project, tmp_path, rows, rate=32_000, channels=2)
    attempt = papers.start(candidate, papers.opened(project, 2))

    questions = papers.state(candidate, attempt)["questions"]

    tagged = {value for tag in tags for value in (tag.start_s, tag.end_s, tag.low_hz, tag.high_hz)}
    for number, question in enumerate(questions, 1):
        assert question.pop("number") == number
        assert question["shown"]["sound"].pop("url") == f"/api/v1/attempts/{attempt.pk}/questions/{number}/"
        assert question["shown"]["sound"].pop("duration_s") in (3, 4)
        box = {edge: question["shown"].pop(edge) for edge in ("start_s", "end_s", "low_hz", "high_hz")}
        assert not tagged & set(box.values())
        assert box["end_s"] - box["start_s"] > 1.05
    assert questions[0] == questions[1]
    assert "call" not in json.dumps(questions)


def test_an_upload_arrives_bare_and_appears_nowhere_else(project, manager, candidate, tmp_path):
    path = build.wav(tmp_path / "noise.wav", 2, 22_050, 2)
    with soundfile.SoundFile(tmp_path / "named.wav", "w", 22_050, 2) as file:
        file.title = "Ovenbird"
        file.write(soundfile.read(path)[0])
    content = (tmp_path / "named.wav").read_bytes()
    assert b"Ovenbird" in content
    exam = Exam.objects.create(project=project, name="Clips", is_open=True)
    search = "/api/v1/projects/birds/species/search/?q=ov"
    before = candidate.get(search).json()
    clips = {"upload-clips": SimpleUploadedFile("Ovenbird.wav", content), "upload-credit": "XC123"}
    manager.post(f"/p/birds/exams/{exam.pk}/items/", {"source": "clips", **clips})
    attempt = papers.start(candidate, exam)

    sound = media(candidate, attempt).content
    with wave.open(io.BytesIO(sound)) as file:
        assert (file.getnchannels(), file.getframerate(), len(sound)) == (1, 48_000, 44 + 2 * file.getnframes())
    picture = Image.open(io.BytesIO(media(candidate, attempt, kind="spectrogram").content))
    assert all(key.startswith("jfif") for key in picture.info)
    assert "XC123" not in json.dumps(papers.state(candidate, attempt))
    assert (project.reference_clips.count(), project.species.count()) == (0, 0)
    assert candidate.get(search).json() == before
    # It is still the right answer if the project comes to list the species.
    SpeciesIndex(project).require("OVEN")
    assert papers.sit(candidate, exam).percent == 100


def test_every_attempt_has_an_order_of_its_own(as_role, exam):
    attempts = [papers.start(as_role("transcriber", f"t{n}"), exam) for n in range(8)]
    orders = {tuple(attempt.answers.values_list("item", flat=True)) for attempt in attempts}

    assert len(orders) > 3
    assert {frozenset(order) for order in orders} == {frozenset(exam.items.values_list("pk", flat=True))}


def test_a_right_and_a_wrong_answer_get_the_same_response(candidate, exam):
    attempt = papers.start(candidate, exam)
    seen = []
    for name in (str(attempt.answers.first().item), "Blue Jay"):
        response = papers.say(candidate, attempt, 1, name)
        question = papers.state(candidate, attempt)["questions"][0]
        assert question.pop("given") == name
        seen.append((response.status_code, response.content, question))

    assert seen[0] == seen[1]


def test_the_sounds_are_out_of_reach_from_handing_in_until_the_release(manager, candidate, exam):
    attempt = papers.sit(candidate, exam, wrong=["Ovenbird"])
    assert (media(candidate, attempt).status_code, papers.state(candidate, attempt)["questions"]) == (404, [])
    assert "Ovenbird" not in candidate.get(attempt.get_absolute_url()).text

    manager.post(f"/p/birds/exams/{exam.pk}/change/", {"action": "release"})

    page = candidate.get(attempt.get_absolute_url())
    hardest = page.context["by_species"][0]
    assert (hardest.name, hardest.right, hardest.asked, hardest.mistakes) == ("Ovenbird", 0, 1, [("Blue Jay", 1)])
    assert "Answered Blue Jay" in page.text
    assert media(candidate, attempt).status_code == 200


def test_feedback_is_held_while_anyone_is_still_sitting(as_role, manager, candidate, exam):
    done, sitting = papers.sit(candidate, exam), papers.start(as_role("transcriber", "slow"), exam)
    release = (f"/p/birds/exams/{exam.pk}/change/", {"action": "release"})

    assert "passed on to slow" in manager.post(*release, follow=True).text
    assert media(candidate, done).status_code == 404
    manager.post(f"{sitting.get_absolute_url()}change/", {"action": "end"})
    assert "on 2 attempts" in manager.post(*release, follow=True).text


def test_an_attempt_is_its_owners_alone(as_role, manager, candidate, exam):
    attempt = papers.start(candidate, exam)
    outsider = Client()
    outsider.force_login(build.project("bats", "other").memberships.get().user)

    for client in (as_role("verifier"), outsider):
        assert client.get(attempt.get_absolute_url()).status_code == 404
        assert media(client, attempt).status_code == 404
    for client in (as_role("verifier"), outsider, manager):
        assert client.get(f"/api/v1/attempts/{attempt.pk}/").status_code == 404
        assert papers.say(client, attempt, 1, "OVEN").status_code == 404
        assert client.post(f"/api/v1/attempts/{attempt.pk}/finish/").status_code == 404
    assert outsider.get(f"/api/v1/exam-items/{exam.items.first().pk}/audio/{SPAN}").status_code == 404
    assert outsider.post(f"/p/bats/exams/items/{exam.items.first().pk}/", {"action": "remove"}).status_code == 404
    assert media(Client(), attempt).status_code == 401


@pytest.mark.parametrize("role", ["transcriber", "verifier", "viewer"])
def test_the_managers_pages_are_for_managers(as_role, candidate, exam, role):
    client, item, attempt = as_role(role), exam.items.first(), papers.start(candidate, exam)
    read = ["exams/new/", f"exams/{exam.pk}/", f"exams/{exam.pk}/items/", "qualification/"]
    written = [f"exams/{exam.pk}/change/", f"exams/items/{item.pk}/", f"exams/attempts/{attempt.pk}/change/"]
    written.append(f"qualification/{client.member.pk}/appoint/")

    assert {client.get(f"/p/birds/{path}").status_code for path in read} == {403}
    assert {client.post(f"/p/birds/{path}").status_code for path in read + written} == {403}
    assert client.get(f"/api/v1/exam-items/{item.pk}/audio/{SPAN}").status_code == 403
