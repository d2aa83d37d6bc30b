from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.exams.models import Requirement
from apps.exams.services import exam_score_record
from apps.transcription.assigning import task_give, tasks_assign
from apps.transcription.progress import next_task
from apps.transcription.rejecting import rejection_undo, task_reject
from apps.transcription.submitting import task_reopen, task_submit
from pamqa.errors import Refusal
from pamqa.stats.dealing import Card, deal
from pamqa.stats.survey_design import Design
from tests import build
from tests.transcription.season import deploy, draw


@pytest.fixture
def team(project):
    return [build.member(project, "transcriber", name) for name in ("one", "two", "three")]


def spread(people, among):
    counts = Counter(people)
    return max(counts[person] for person in among) - min(counts[person] for person in among)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(1, 5))
def test_loads_differ_by_one_at_most_overall_and_at_each_site(sizes, count):
    cards = [Card(100 * site + n, site, n % 3, n) for site, size in enumerate(sizes) for n in range(size)]
    people = list(range(1, count + 1))
    dealt = deal(cards, people, seed=1)
    assert spread(dealt, people) <= 1
    for site in range(len(sizes)):
        assert spread([p for card, p in zip(cards, dealt, strict=True) if card.site == site], people) <= 1


def test_dates_and_long_tasks_are_shared_evenly_and_the_seed_decides_who():
    cards = [Card(10 * site + n, site, (site * 7 + n * 3) % 10, n) for site in range(100) for n in range(6)]
    dealt = deal(cards, [1, 2, 3], seed=1)
    for field in ("day", "kind"):
        for value in {getattr(card, field) for card in cards}:
            assert spread([p for c, p in zip(cards, dealt, strict=True) if getattr(c, field) == value], [1, 2, 3]) <= 4
    assert dealt == deal(cards, [1, 2, 3], seed=1) != deal(cards, [1, 2, 3], seed=2)


@pytest.mark.parametrize("people", [2, 3])
def test_a_share_of_recordings_goes_to_two_different_people(project, team, people):
    for site in "ABCD":
        deploy(project, site)
    made = draw(project, to=team[:people], double_percent=50)
    tasks_assign(draw=made, members=team[:people], double_percent=50)
    pairs = set(made.assignments.exclude(transcriber=None).values_list("recording", "transcriber"))
    assert Counter(Counter(recording for recording, _ in pairs).values()) == {1: 12, 2: 12}


def test_dealing_again_moves_only_what_is_not_begun(project, team):
    deploy(project)
    made = draw(project, to=team[:1])
    task_submit(task=next_task(team[0]), member=team[0])
    assert tasks_assign(draw=made, members=team[1:], again=True) == 5
    assert made.assignments.get(transcriber=team[0].person).state == "submitted"
    assert next_task(team[0]) is None


def test_where_the_exam_is_required_only_those_who_passed_get_tasks(project, team):
    deploy(project)
    Requirement.objects.create(project=project, is_required=True)
    exam_score_record(person=team[0].person, percent=90)
    exam_score_record(person=team[1].person, percent=70)
    made = draw(project)
    with pytest.raises(Refusal, match="cannot go to two"):
        tasks_assign(draw=made, members=team[:2])
    assert tasks_assign(draw=made, members=team[:1]) == 6


def test_a_begun_task_leaves_its_boxes_with_their_author_and_they_come_back(project, team):
    deploy(project)
    task = draw(project, Design(), to=team[:1]).assignments.get()
    task.drafts.create(key=1, start_s=1, end_s=2, low_hz=1, high_hz=2)
    task.state = "started"
    task.save()

    given_on = task_give(task=task, member=team[1])
    assert (next_task(team[0]), next_task(team[1]), given_on.drafts.count()) == (None, given_on, 0)
    assert task_give(task=given_on, member=team[0]).drafts.count() == 1
    assert (next_task(team[0]), next_task(team[1])) == (task, None)


def test_a_submitted_task_can_go_to_a_second_person_but_not_move(project, team):
    deploy(project)
    task = draw(project, Design(), to=team[:1]).assignments.get()
    task_submit(task=task, member=team[0])
    task_reopen(task=task)
    with pytest.raises(Refusal, match="stays with its transcriber"):
        task_give(task=task, member=team[1])
    with pytest.raises(Refusal, match="already"):
        task_give(task=task, member=team[0], as_second=True)
    with pytest.raises(Refusal, match="cannot be rejected"):
        task_reject(task=task, reason="wind")
    assert task_give(task=task, member=team[1], as_second=True).recording == task.recording


def test_rejected_recordings_are_replaced_in_the_order_drawn_until_none_is_left(project, team):
    deploy(project, days=1, hours=[4, 5, 6])
    task = draw(project, Design(length_s=180), to=team[:1]).assignments.get()
    second = task_reject(task=task, reason="wind")
    assert task_reject(task=task, reason="wind") == second
    third = task_reject(task=second, reason="rain")

    assert [one.recording_id for one in (task, second, third)] == task.stratum.order
    assert (third.transcriber, third.length_s) == (team[0].person, 180)
    assert task_reject(task=third, reason="fault") is None


def test_a_long_task_is_replaced_by_a_long_one_while_there_is_one(project, team):
    deploy(project, days=1, hours=[1, 2])
    deploy(project, days=1, hours=range(3, 20), duration_s=180)
    task = draw(project, Design(length_s=180, long_count=1), to=team[:1]).assignments.get()
    second = task_reject(task=task, reason="wind")
    assert [task.length_s, second.length_s, task_reject(task=second, reason="wind").length_s] == [600, 600, 180]


def test_two_people_get_the_same_replacement_and_a_rejection_can_be_undone(project, team):
    deploy(project)
    made = draw(project, Design(), to=team[:2], double_percent=100)
    task = next_task(team[0])
    replacement = task_reject(task=task, reason="rain")
    assert next_task(team[1]).recording == replacement.recording != task.recording

    rejection_undo(task=task)
    assert list(made.assignments.values_list("recording", "state")) == [(task.recording_id, "new")] * 2


def test_a_recording_that_the_other_person_submitted_is_not_replaced(project, team):
    deploy(project)
    draw(project, Design(), to=team[:2], double_percent=100)
    task_submit(task=next_task(team[0]), member=team[0])
    assert task_reject(task=next_task(team[1]), reason="wind") is None
