"""Exams for tests, built through the product's own services."""

from apps.exams.building import exam_open
from apps.exams.drawing import items_draw
from apps.exams.models import Exam
from tests import build

CODES = ["OVEN", "SWTH", "HETH", "WTSP", "CHSP"]


def verified_tags(project, folder, rows, rate=16_000, **audio):
    """Verified tags five seconds apart in one recording. A row is a code, or a dict of the plain table's columns."""
    rows = [row if isinstance(row, dict) else {"species": row} for row in rows]
    rows = [{"start_s": 2.137 + 5 * n, "low_hz": 2013, "high_hz": 4987} | row for n, row in enumerate(rows)]
    tones = [(row["start_s"], 1, 3000) for row in rows]
    build.wav(folder / "audio" / build.RECORDING, 5 * len(rows) + 2, rate, tones=tones, **audio)
    build.register(project, folder / "audio")
    return [build.verdict(tag, "Checker") for tag in build.tags(project, rows)]


def opened(project, size=5, name="Spring exam", **rules):
    exam = Exam.objects.create(project=project, name=name, **rules)
    items_draw(exam=exam, size=size)
    exam_open(exam=exam, is_open=True)
    return exam


def start(client, exam):
    """Press Start, and return the member's latest attempt."""
    client.post(f"/p/birds/exams/{exam.pk}/start/")
    return exam.attempts.filter(person=client.member.person).last()


def say(client, attempt, number, species):
    url = f"/api/v1/attempts/{attempt.pk}/questions/{number}/"
    return client.put(url, {"species": species}, content_type="application/json")


def state(client, attempt):
    return client.get(f"/api/v1/attempts/{attempt.pk}/").json()


def sit(client, exam, wrong=()):
    """Sit the exam, answering "Blue Jay" to the species whose names are in `wrong`."""
    attempt = start(client, exam)
    for answer in attempt.answers.all():
        name = answer.item.species_name
        assert say(client, attempt, answer.number, "Blue Jay" if name in wrong else name).status_code == 204
    client.post(f"/api/v1/attempts/{attempt.pk}/finish/")
    attempt.refresh_from_db()
    return attempt
