import io
import uuid
from datetime import timedelta

import pytest
import soundfile
from django.test import Client
from django.utils import timezone
from PIL import Image

from apps.accounts.services import token_create
from apps.verification.models import Lease
from tests import build


@pytest.fixture
def queue(project, tmp_path):
    build.wav(tmp_path / build.RECORDING)
    build.register(project, tmp_path)
    build.tags(project, [{"species": "CHSP", "needs_review": "true"}] * 6)
    return build.queue(project, "weighted")


def take(client, queue, count=1, **query):
    return [row["tag"] for row in client.get(f"/api/v1/queues/{queue.pk}/next/", {"count": count, **query}).json()]


def post(client, queue, path="reviews", **body):
    return client.post(f"/api/v1/queues/{queue.pk}/{path}/", body, content_type="application/json")


def test_a_script_works_a_queue_to_its_end_with_a_token(project, queue, verifier):
    api = Client(headers={"Authorization": f"Token {token_create(user=verifier.member.user)}"})
    seen = []
    while batch := api.get(f"/api/v1/queues/{queue.pk}/next/").json():
        (row,) = batch
        assert (row["recording"], row["species"]) == (build.RECORDING, "Spizella passerina")
        assert (
            Image.open(io.BytesIO(api.get(row["spectrogram_url"], headers={"Accept": "image/*"}).content)).width == 1400
        )
        assert soundfile.info(io.BytesIO(api.get(row["audio_url"]).content)).duration > 3
        assert post(api, queue, tag=row["tag"], verdict="agree", seconds=4).status_code == 201
        seen.append(row["tag"])
    assert seen == [tag.pk for tag in build.served(queue)]


def test_the_same_verdict_again_changes_nothing_and_another_supersedes_it(project, queue, verifier):
    (tag,) = take(verifier, queue)
    statuses = [post(verifier, queue, tag=tag, verdict="agree", seconds=seconds).status_code for seconds in (1, 2)]
    assert (statuses, project.reviews.count()) == ([201, 200], 1)
    post(verifier, queue, tag=tag, verdict="disagree", species="Junco hyemalis")
    assert project.tags.get(pk=tag).accepted_species.code == "DEJU"
    assert project.reviews.count() == 2


def test_a_message_that_arrives_again_late_does_not_undo_what_followed(project, queue, verifier):
    (tag,) = take(verifier, queue)
    first = {"tag": tag, "verdict": "agree", "key": str(uuid.uuid4())}
    for body in (first, {"tag": tag, "verdict": "cannot_verify"}, first):
        post(verifier, queue, **body)
    assert project.tags.get(pk=tag).status == "cannot_verify"


@pytest.mark.parametrize(
    "body",
    [
        {"verdict": "maybe"},
        {"verdict": "disagree", "species": "No such bird"},
        {"verdict": "disagree", "species": "CHSP"},
        {"verdict": "agree", "species": "DEJU"},
        {"verdict": "agree", "seconds": -1},
        {"verdict": "agree", "seconds": "NaN"},
        {"verdict": "agree", "tag": 10**30},
        {"verdict": "agree", "tag": 999_999},
        {"verdict": "agree", "amended": {"start_s": 50}},
        {"verdict": "agree", "amended": {"high_hz": 10}},
    ],
)
def test_a_bad_verdict_is_refused_and_stores_nothing(project, queue, verifier, body):
    assert post(verifier, queue, **{"tag": take(verifier, queue)[0]} | body).status_code == 400
    assert not project.reviews.exists()
    assert project.species.count() == 1


def test_two_verifiers_never_hold_the_same_tag_even_through_two_queues(project, queue, as_role):
    one, other = as_role("verifier", "one"), as_role("verifier", "other")
    held = take(one, queue, 4)
    assert take(one, queue, 2) == held[:2]
    assert set(take(other, build.queue(project), 6)) == {tag.pk for tag in build.served(queue)} - set(held)


def test_a_lease_lapses_and_a_late_verdict_is_still_kept(project, queue, as_role):
    one, other = as_role("verifier", "one"), as_role("verifier", "other")
    (tag,) = take(one, queue)
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert take(other, queue) == [tag]
    assert take(one, queue) != [tag]
    assert post(one, queue, tag=tag, verdict="agree").status_code == 201
    assert take(other, queue) != [tag]


def test_nobody_gets_or_answers_their_own_tag(project, verifier):
    own, other = build.tags(project, [{"author": "verifier"}, {"author": ""}])
    queue = build.queue(project)
    assert take(verifier, queue, 5) == [other.pk]
    assert "their own" in post(verifier, queue, tag=own.pk, verdict="agree").json()["detail"]


def test_a_skipped_tag_goes_to_someone_else(queue, as_role):
    one, other = as_role("verifier", "one"), as_role("verifier", "other")
    (tag,) = take(one, queue)
    post(one, queue, "skips", tag=tag)
    assert tag not in take(one, queue, 6)
    assert take(other, queue) == [tag]


def test_a_calibration_tag_goes_to_two_verifiers_and_gives_kappa(project, as_role, manager):
    build.tags(project, ["CHSP"] * 4)
    queue = build.queue(project, "calibration")
    for name, wrong in (("one", 1), ("two", 2)):
        client = as_role("verifier", name)
        for number, tag in enumerate(take(client, queue, 9)):
            post(client, queue, tag=tag, verdict="disagree" if number < wrong else "agree")
    assert project.reviews.count() == 8
    assert take(manager, queue) == []
    assert manager.get("/p/birds/queues/").context["kappa"].estimate == pytest.approx(7 / 15)


def test_a_second_verdict_that_a_disagreement_called_for_gives_no_kappa(project, queue, manager):
    for reviewer in "AB":
        build.verdict(build.served(queue)[0], reviewer, "disagree")
    assert manager.get("/p/birds/queues/").context["kappa"] is None


def test_a_verifier_is_blind_on_every_page_until_their_own_verdict(project, verifier):
    (tag,) = build.tags(project, ["CHSP"])
    queue = build.queue(project, "calibration")
    build.verdict(tag, "Observer 2", "disagree", "Canada Warbler", comment="buzzy", amended={"start_s": 0.123})
    shown = [f"/api/v1/queues/{queue.pk}/next/", tag.get_absolute_url(), "/p/birds/tags/?status=confirmed"]
    for path in shown:
        text = verifier.get(path).text
        assert "Chipping Sparrow" in text
        assert not [
            word
            for word in ("Observer", "Cardellina", "buzzy", "0.123", "p_agree", "Corrected", "Predicted")
            if word in text
        ]
    post(verifier, queue, tag=tag.pk, verdict="agree")
    assert "buzzy" in verifier.get(tag.get_absolute_url()).text


def test_an_assigned_queue_is_only_for_its_verifiers_and_a_closed_one_serves_nothing(queue, as_role, manager):
    one, other = as_role("verifier", "one"), as_role("verifier", "other")
    manager.post(queue.get_absolute_url(), {"name": "Mine", "assignees": [one.member.user_id]})
    assert take(one, queue)
    for client in (other, as_role("transcriber"), as_role("viewer")):
        assert client.get(f"/api/v1/queues/{queue.pk}/next/").status_code == 403
    manager.post(queue.get_absolute_url(), {"name": "Mine", "is_closed": "on"})
    assert take(one, queue) == []


def test_a_grid_takes_only_tags_that_were_served_and_never_an_audit(project, verifier):
    build.tags(project, ["CHSP"] * 30)
    queue = build.queue(project, seed=3)
    shown = take(verifier, queue, 12, grid="true")
    unseen = queue.draw.items.filter(is_audit=False).order_by("position").last().tag_id
    audit = queue.draw.items.filter(is_audit=True).order_by("position").first().tag_id
    take(verifier, queue, 13)
    for extra in (unseen, audit):
        reviews = [{"tag": tag, "verdict": "agree"} for tag in [*shown, extra]]
        assert post(verifier, queue, "grid", reviews=reviews).status_code == 400
        assert not project.reviews.exists()
    assert post(verifier, queue, "grid", reviews=reviews[:-1]).json() == {"stored": 12}


@pytest.mark.parametrize("waiting", [10, 300])
def test_the_loop_costs_the_same_queries_at_any_size(project, verifier, django_assert_max_num_queries, waiting):
    build.tags(project, ["CHSP", "OVEN"] * (waiting // 2))
    queue = build.queue(project, "random")
    with django_assert_max_num_queries(17):
        tag, *_ = take(verifier, queue, 8)
    with django_assert_max_num_queries(25):
        post(verifier, queue, tag=tag, verdict="agree")


def test_the_schema_describes_the_loop(client, db, capsys):
    paths = client.get("/api/v1/schema/").json()["paths"]
    assert {"/api/v1/queues/{queue_id}/next/", "/api/v1/projects/{slug}/error-rate/"} <= set(paths)
    assert capsys.readouterr().err == ""


def test_a_key_cannot_serve_two_tags(project, queue, verifier):
    key = str(uuid.uuid4())
    answers = [post(verifier, queue, tag=tag, verdict="agree", key=key).status_code for tag in take(verifier, queue, 2)]
    assert answers == [201, 400]


def test_a_managers_ruling_does_not_rewrite_kappa(project, manager):
    tags = build.tags(project, ["CHSP"] * 3)
    build.queue(project, "calibration")
    for tag, verdict in zip(tags, ("agree", "agree", "disagree"), strict=True):
        build.verdict(build.verdict(tag, "A"), "manager", verdict)
    build.verdict(tags[2], "manager", is_ruling=True)
    assert manager.get("/p/birds/queues/").context["kappa"].alike == pytest.approx(2 / 3)


def test_a_grid_leaves_out_the_tags_of_another_queues_sample(project, verifier):
    build.tags(project, ["CHSP"] * 40)
    sampled = {tag.pk for tag in build.served(build.queue(project, "random", size=10))}
    queue = build.queue(project)
    while len(shown := take(verifier, queue, 48, grid="true")) == 1:
        post(verifier, queue, tag=shown[0], verdict="agree")
    assert len(shown) > 20
    assert not sampled & set(shown)


def test_reviewed_tags_can_be_queued_for_another_verifier(project, manager, verifier):
    faint, _ = build.tags(project, ["CHSP"] * 2)
    build.verdict(faint, "manager", "cannot_verify")
    manager.post("/p/birds/tags/?status=cannot_verify")
    queue = project.queues.get()
    assert (take(manager, queue), take(verifier, queue, 5)) == ([], [faint.pk])
    post(verifier, queue, tag=faint.pk, verdict="agree")
    assert (project.tags.get(pk=faint.pk).status, queue.draw.items.get().is_open) == ("confirmed", False)
