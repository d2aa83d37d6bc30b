import pytest

from apps.verification.models import Queue
from tests import build

SAID = (
    "recording site recorded_at start_s end_s low_hz high_hz species common_name vocalization author score needs_review"
)


@pytest.fixture
def tags(project, tmp_path):
    build.wav(tmp_path / "audio" / build.RECORDING)
    build.register(project, tmp_path / "audio")
    machine = {"species": "SWTH", "score": 0.4321, "author": "BirdNET v2.4"}
    unsure = {"species": "Mystery chip", "needs_review": "yes", "author": "=Observer", "vocalization": "call"}
    return build.tags(project, ["OVEN", "SWTH", "UNKN", unsure, machine, {"author": "", "start_s": 1 / 3}])


def columns(path, names):
    return sorted([row[name] for name in names.split()] for row in build.read_table(path))


def test_exported_tags_add_nothing_here_and_are_the_same_elsewhere(tags, imported, exported):
    path = exported("tags")
    build.project("copy")

    assert (imported(path)["added"], imported(path, into="copy")["added"]) == (0, 6)
    assert columns(exported("tags", slug="copy"), SAID) == columns(path, SAID)


def test_real_tags_survive_the_round_trip(reference, imported, exported):
    for ending in ("main_report.csv", "tag_report.csv"):
        imported(*(reference / "data/tables/wildtrax").glob(f"*{ending}"), "--timezone", "UTC-6")
    path = exported("tags")
    build.project("copy")

    assert (imported(path)["added"], imported(path, into="copy")["added"]) == (0, 377 + 639)
    assert columns(exported("tags", slug="copy"), SAID) == columns(path, SAID)


def test_exported_verdicts_add_nothing_here_and_settle_the_same_elsewhere(tags, imported, exported):
    build.verdict(tags[0], "Ana", "disagree", "HETH")
    build.verdict(tags[0], "Ana", "undo")
    build.verdict(tags[0], "Ana", "agree", seconds=4.5, comment="clear")
    build.verdict(tags[1], "Ana", "disagree", "NONE")
    build.verdict(tags[3], "Ben", "cannot_verify")
    build.verdict(tags[4], "Ben", "disagree", "")
    tag_table, reviews = exported("tags"), exported("reviews")
    build.project("copy")
    imported(tag_table, into="copy")

    results = [imported(reviews, kind="reviews", into=slug) for slug in ("birds", "copy", "copy")]

    assert [(result["added"], result["refused"]) for result in results] == [(0, 0), (6, 0), (0, 0)]
    settled, said = "start_s status accepted_species", "start_s verdict corrected_species reviewer seconds reviewed_at"
    assert columns(exported("tags", slug="copy"), settled) == columns(tag_table, settled)
    assert columns(exported("reviews", slug="copy"), said) == columns(reviews, said)


def test_a_selection_that_was_filled_in_elsewhere_counts_for_its_queue(project, tags, imported, exported):
    queue = build.queue(project, "random", size=3)
    path = exported("selection", "--queue", queue.pk)
    build.table(path, [row | {"verdict": "Yes"} for row in build.read_table(path)])

    result = imported(path, "--author", "Ana", kind="reviews")

    assert result["added"] == 3
    assert {(tag.status, tag.reviews.get().reviewer.name) for tag in build.served(queue)} == {("confirmed", "Ana")}
    assert queue.draw.items.filter(was_reached=True, is_open=False).count() == 3


def test_a_selection_becomes_one_queue_in_its_order(project, tags, imported, exported):
    queue = build.queue(project, "weighted", size=3)
    path = exported("selection", "--queue", queue.pk)

    first, again = imported(path, kind="selection"), imported(path, kind="selection")

    assert build.served(Queue.objects.get(pk=first["id"])) == build.served(queue)
    assert (again["id"], again["added"], project.queues.count()) == (first["id"], 0, 2)
