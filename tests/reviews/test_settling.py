import pytest

from pamqa.errors import Refusal
from tests import build

AGREE, UNSURE, UNDO = ("agree", ""), ("cannot_verify", ""), ("undo", "")
JUNCO, PALM, NOTHING = ("disagree", "DEJU"), ("disagree", "PAWA"), ("disagree", "NONE")


@pytest.mark.parametrize(
    ("needed", "adds_verifier", "verdicts", "status", "accepted"),
    [
        (1, False, [AGREE], "confirmed", "CHSP"),
        (1, False, [JUNCO], "corrected", "DEJU"),
        (1, False, [("disagree", "")], "corrected", "UNKN"),
        (1, False, [NOTHING], "rejected", "NONE"),
        (1, False, [UNSURE], "cannot_verify", None),
        (1, False, [AGREE, JUNCO], "disputed", None),
        (1, True, [AGREE], "confirmed", "CHSP"),
        (1, True, [JUNCO], "pending", None),
        (1, True, [JUNCO, JUNCO], "corrected", "DEJU"),
        (2, False, [AGREE], "pending", None),
        (1, False, [AGREE, UNSURE], "confirmed", "CHSP"),
        (2, False, [AGREE, UNSURE], "disputed", None),
        (3, False, [AGREE, UNSURE, UNSURE], "cannot_verify", None),
        (2, False, [JUNCO, PALM], "disputed", None),
        (2, True, [AGREE, JUNCO], "pending", None),
        (2, True, [AGREE, JUNCO, JUNCO], "corrected", "DEJU"),
        (3, False, [JUNCO, AGREE, AGREE], "confirmed", "CHSP"),
    ],
)
def test_consensus_decides(project, needed, adds_verifier, verdicts, status, accepted):
    project.verdicts_to_settle, project.disagreement_adds_verifier = needed, adds_verifier
    project.save()
    (tag,) = build.tags(project, ["CHSP"])
    queue = build.queue(project)
    for number, verdict in enumerate(verdicts):
        build.verdict(tag, f"Verifier {number}", *verdict)
    assert (tag.status, tag.accepted_species and tag.accepted_species.code) == (status, accepted)
    assert tag.species.code == "CHSP"
    assert queue.draw.items.get().is_open == (status == "pending")


@pytest.mark.parametrize(
    ("history", "first_agrees"),
    [
        ([("A", JUNCO), ("B", AGREE)], False),
        ([("A", JUNCO), ("A", AGREE)], True),
        ([("A", JUNCO), ("B", AGREE), ("A", AGREE)], False),
        ([("A", JUNCO), ("A", UNDO)], None),
        ([("A", UNSURE), ("B", AGREE)], True),
    ],
)
def test_the_model_learns_from_the_first_blind_verdict(project, history, first_agrees):
    (tag,) = build.tags(project, ["CHSP"])
    for reviewer, verdict in history:
        build.verdict(tag, reviewer, *verdict)
    assert tag.first_agrees is first_agrees
    assert tag.reviews.count() == len(history)


def test_a_tie_goes_to_the_managers_list_and_a_ruling_ends_it(project, manager):
    (tag,) = build.tags(project, ["CHSP"])
    build.verdict(tag, "A", *AGREE)
    build.verdict(tag, "B", *JUNCO)
    assert tag.get_absolute_url() in manager.get("/p/birds/ties/").text
    assert (
        "No species is called" in manager.post(tag.get_absolute_url(), {"verdict": "disagree", "species": "zzz"}).text
    )
    manager.post(tag.get_absolute_url(), {"verdict": "disagree", "species": "Palm Warbler"})
    tag.refresh_from_db()
    assert (tag.status, tag.accepted_species.code) == ("corrected", "PAWA")
    assert "No ties" in manager.get("/p/birds/ties/").text
    assert [review.verdict for review in manager.get(tag.get_absolute_url()).context["history"]] == [
        "agree",
        "disagree",
        "disagree",
    ]


def test_a_change_of_rules_holds_for_earlier_verdicts(project, manager):
    (tag,) = build.tags(project, ["CHSP"])
    queue = build.queue(project)
    build.verdict(tag, "A")
    manager.post("/p/birds/rules/", {"verdicts_to_settle": 2, "is_blind": "on"})
    assert (project.tags.get().status, queue.draw.items.get().is_open) == ("pending", True)


def test_linking_an_author_voids_their_verdicts_on_their_own_tags(project, manager, verifier):
    (tag,) = build.tags(project, ["CHSP"])
    assert build.verdict(tag, "verifier").status == "confirmed"
    manager.post(f"/p/birds/authors/{tag.author_id}/", {"user": verifier.member.user_id})
    tag = project.tags.get()
    assert (tag.status, tag.first_agrees, tag.reviews.count()) == ("unreviewed", None, 1)
    with pytest.raises(Refusal, match="their own"):
        build.verdict(tag, "verifier")
