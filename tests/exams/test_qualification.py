from datetime import date, timedelta

from django.utils import timezone

from apps.exams.models import Requirement
from apps.exams.qualification import proposed_verifiers, qualified_transcribers, standings
from apps.exams.services import exam_score_record
from apps.projects.services import people_ensure
from tests import build


def scored(project, name, percent, role="transcriber", on=None):
    member = build.member(project, role, name)
    exam_score_record(person=member.person, percent=percent, taken_on=on)
    return member


def qualified(project):
    return [str(member) for member in qualified_transcribers(project)]


def test_with_no_requirement_everyone_but_viewers_may_be_given_tasks(project):
    scored(project, "failed", 10)
    build.member(project, "verifier")
    scored(project, "viewer", 100, "viewer")

    assert qualified(project) == ["manager", "failed", "verifier"]


def test_a_requirement_leaves_those_whose_score_in_force_passes(project):
    Requirement.objects.create(project=project, is_required=True)
    scored(project, "just", 80)
    scored(project, "nearly", 79.9)
    scored(project, "slipped", 95, on=date(2020, 1, 1))
    scored(project, "slipped", 60, on=date(2021, 1, 1))
    scored(project, "not-yet", 95, on=timezone.localdate() + timedelta(days=3))
    scored(build.project("bats"), "nearly", 100)

    assert qualified(project) == ["just"]


def test_a_score_under_a_linked_name_counts(project):
    Requirement.objects.create(project=project, is_required=True, pass_percent=70)
    alias = people_ensure(project=project, names=["Observer 1"])["Observer 1"]
    alias.user = build.member(project, "transcriber").user
    alias.save()
    exam_score_record(person=alias, percent=75)

    assert qualified(project) == ["transcriber"]


def test_the_best_three_who_passed_are_proposed_as_verifiers_with_any_tie(project):
    def proposed():
        return [str(standing.member) for standing in proposed_verifiers(standings(project))]

    scored(project, "failed", 79)
    scored(project, "manager", 100, "manager")
    assert proposed() == []
    for name, percent in {"fourth": 85, "third": 90, "first": 99, "second": 95}.items():
        scored(project, name, percent)
    assert proposed() == ["first", "second", "third"]
    scored(project, "tied", 90)
    assert proposed() == ["first", "second", "third", "tied"]
