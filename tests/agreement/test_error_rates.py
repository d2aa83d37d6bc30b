import pytest
from scipy.stats import binomtest

from tests import build

URL = "/api/v1/projects/birds/error-rate/"


@pytest.fixture
def wrong(project):
    """The ids of the wrong tags: four in five of the rare species', and one in twenty of the common one's."""
    rows = [{"species": "PHVI" if n < 50 else "WTSP", "author": f"Observer {n % 2}"} for n in range(1000)]
    tags = build.tags(project, rows)
    return {tag.pk for n, tag in enumerate(tags) if (n % 5 < 4 if n < 50 else n % 20 == 0)}


def work(client, queue, wrong, count):
    for _ in range(count // 10):
        for row in client.get(f"/api/v1/queues/{queue.pk}/next/?count=10").json():
            body = {"tag": row["tag"], "verdict": "disagree" if row["tag"] in wrong else "agree"}
            client.post(f"/api/v1/queues/{queue.pk}/reviews/", body, content_type="application/json")
    return client.get(URL).json()


def test_with_no_sample_the_rate_is_predicted_however_many_errors_were_picked_out(project, verifier, wrong):
    for tag in project.tags.filter(pk__in=wrong)[:20]:
        build.verdict(tag, "A", "disagree")
    rates = verifier.get(URL).json()
    assert (rates["basis"], rates["errors_found"]) == ("predicted", 20)
    assert 0.02 <= rates["original"]["low"] < rates["original"]["estimate"] < rates["original"]["high"] < 0.2


def test_half_a_random_sample_gives_its_own_share_and_about_the_binomial_interval(project, verifier, wrong):
    rates = work(verifier, build.queue(project, "random", size=200), wrong, 100)
    found = project.tags.filter(status="corrected").count()
    assert (rates["basis"], rates["original"]["estimate"]) == ("measured", pytest.approx(found / 100))
    assert rates["remaining"]["estimate"] == pytest.approx(found / 100 - found / 1000)
    exact = binomtest(found, 100).proportion_ci()
    assert exact.low < rates["original"]["low"] < exact.low + 0.006
    assert exact.high - 0.012 < rates["original"]["high"] < exact.high


def test_targeted_verdicts_do_not_move_a_measured_rate(project, verifier, wrong):
    queue = build.queue(project, "random", size=400)
    before = work(verifier, queue, wrong, 60)
    picked = project.tags.filter(pk__in=wrong, status="unreviewed").exclude(pk=build.served(queue)[60].pk)[:15]
    for tag in picked:
        build.verdict(tag, "A", "disagree")
    after = verifier.get(URL).json()
    assert before["original"]["estimate"] > 0.05
    assert after["original"]["estimate"] == pytest.approx(before["original"]["estimate"])
    assert after["remaining"]["estimate"] == pytest.approx(before["remaining"]["estimate"] - 0.015)


def test_a_species_queue_is_measured_by_its_audit_and_later_tags_are_not(project, verifier, manager, wrong):
    rates = work(verifier, build.queue(project), wrong, 200)
    assert rates["basis"] == "measured"
    assert rates["errors_found"] / rates["reviewed"] > 0.2
    assert rates["original"]["low"] < len(wrong) / 1000 < rates["original"]["high"]
    assert rates["original"]["estimate"] < 0.16

    page = manager.get("/p/birds/errors/")
    by_species = {str(row["name"]): row["rates"].original for row in page.context["by_species"]}
    assert (by_species["Philadelphia Vireo"].low, by_species["Philadelphia Vireo"].high) == pytest.approx((0.8, 0.8))
    assert [row["rates"].tags for row in page.context["by_transcriber"]] == [500, 500]
    assert "Philadelphia Vireo <span" in page.text

    build.tags(project, ["OVEN"] * 250)
    later = verifier.get(URL).json()
    assert (later["basis"], later["measured_share"]) == ("partly_measured", pytest.approx(0.8))


def test_what_cannot_be_verified_counts_in_no_rate(project, verifier):
    right, mistaken, faint, empty, _ = build.tags(project, ["OVEN"] * 4 + ["UNPA"])
    build.verdict(right, "A")
    build.verdict(mistaken, "A", "disagree", "COYE")
    build.verdict(empty, "A", "disagree", "NONE")
    build.verdict(faint, "A", "cannot_verify")
    rates = verifier.get(URL).json()
    assert rates["original"] == dict.fromkeys(("estimate", "low", "high"), pytest.approx(2 / 3))
    assert (rates["remaining"]["high"], rates["basis"]) == (0, "measured")


def test_machine_tags_start_from_their_scores(project, verifier):
    build.tags(project, [{"score": 0.2}, {"score": 0.6}])
    assert verifier.get(URL + "?source=machine").json()["original"]["estimate"] == pytest.approx(0.6, abs=0.001)
    assert [verifier.get(URL + query).status_code for query in ("", "?source=robot")] == [404, 400]


@pytest.mark.parametrize("strategy", ["random", "species"])
def test_a_verifiers_own_tags_are_not_measured_by_other_peoples(project, as_role, strategy):
    tags = build.tags(project, [{"author": "ann" if n % 2 else "bob"} for n in range(600)])
    wrong = {tag.pk for tag in tags[::6]}
    queue = build.queue(project, strategy, size=400)
    rates = work(as_role("verifier", "ann"), queue, wrong, 400)
    assert (rates["basis"], rates["measured_share"]) == ("partly_measured", 0.5)
    rates = work(as_role("verifier", "cai"), queue, wrong, 100)
    assert rates["basis"] == "measured"
    assert rates["original"]["low"] < 1 / 6 < rates["original"]["high"]
    assert rates["original"]["estimate"] == pytest.approx(1 / 6, abs=0.05)


def test_verdicts_that_settle_nothing_neither_measure_nor_correct(project, verifier):
    project.verdicts_to_settle = 2
    project.save()
    build.tags(project, ["OVEN"] * 20)
    tags = build.served(build.queue(project, "random"))
    for tag in tags:
        build.verdict(tag, "A", "cannot_verify")
    assert verifier.get(URL).json()["basis"] == "predicted"
    for tag in tags:
        build.verdict(tag, "A", "disagree")
    rates = verifier.get(URL).json()
    assert (rates["remaining"]["estimate"], rates["errors_found"]) == (1, 0)
