"""Imported verdicts measure an error rate only where they worked through a queue in order."""

import pytest

from tests import build

URL = "/api/v1/projects/birds/error-rate/"


@pytest.fixture
def wrong(project):
    tags = build.tags(project, ["PHVI" if number % 5 == 0 else "WTSP" for number in range(400)])
    return {tag.pk for tag in tags[::10]}


def verdicts_on(tags, wrong):
    return [{"tag_id": tag.pk, "verdict": "no" if tag.pk in wrong else "yes", "queue": "Queue"} for tag in tags]


def test_one_species_picked_out_of_a_selection_measures_nothing(project, pamqa, verifier, wrong, tmp_path):
    picked = [tag for tag in build.served(build.queue(project, "random", size=200)) if tag.species.code == "PHVI"]
    pamqa("import", "reviews", "birds", build.table(tmp_path / "picked.csv", verdicts_on(picked, wrong)))
    assert verifier.get(URL).json()["basis"] == "predicted"


def test_later_picked_verdicts_and_a_round_trip_leave_the_rate_alone(project, pamqa, verifier, wrong, tmp_path):
    tags, path = build.served(build.queue(project, "random", size=300)), tmp_path / "verdicts.csv"
    pamqa("import", "reviews", "birds", build.table(path, verdicts_on(tags[:5] + tags[6:100], wrong)))
    before = verifier.get(URL).json()
    assert before["basis"] == "measured"
    picked = [tag for tag in tags[102:] if tag.pk in wrong][:5]
    pamqa("import", "reviews", "birds", build.table(path, verdicts_on(picked, wrong)))
    pamqa("export", "birds", "--format", "reviews", "--output", path)
    assert pamqa("import", "reviews", "birds", path)["added"] == 0
    assert verifier.get(URL).json()["original"]["estimate"] == pytest.approx(before["original"]["estimate"])


def test_a_sample_verified_in_wildtrax_comes_back_with_its_errors(project, pamqa, verifier, tmp_path):
    usual = {"location": "A", "recording_date_time": "2024-06-01 05:00:00", "species_code": "OVEN", "task_id": 1}
    rows = [usual | {"tag_id": n, "detection_time": n, "tag_duration": 1, "tag_is_verified": "f"} for n in range(100)]
    pamqa("import", "tags", "birds", build.table(tmp_path / "report.csv", rows))
    for place, tag in enumerate(build.served(build.queue(project, "random", size=21))):
        if place != 15:
            rows[int(tag.external_id)] |= {"tag_is_verified": "t", "species_code": "COYE" if place > 16 else "OVEN"}
    pamqa("import", "tags", "birds", build.table(tmp_path / "report.csv", rows))

    assert project.tags.count() == 100
    assert project.tags.filter(species__code="OVEN", accepted_species__code="COYE", status="corrected").count() == 4
    rates = verifier.get(URL).json()
    assert (rates["basis"], rates["original"]["estimate"]) == ("measured", pytest.approx(0.2))
