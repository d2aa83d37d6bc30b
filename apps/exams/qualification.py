"""Who has passed, and so who may be given tasks and who should verify."""

from dataclasses import dataclass

from django.utils import timezone

from apps.exams.marking import attempts_expire
from apps.exams.models import ExamScore, Requirement
from apps.projects.models import Membership, Project, Role

CANDIDATES = (Role.TRANSCRIBER, Role.VERIFIER, Role.MANAGER)
VERIFIERS_PROPOSED = 3


@dataclass
class Standing:
    member: Membership
    #: The latest score under any of the member's names.
    score: ExamScore | None
    #: The mark of the exam that gave the score, or the project's for a score from elsewhere.
    pass_percent: int

    @property
    def percent(self) -> float:
        return self.score.percent if self.score else -1

    @property
    def has_passed(self) -> bool:
        return self.percent >= self.pass_percent


def requirement_of(project: Project) -> Requirement:
    return Requirement.objects.filter(project=project).first() or Requirement(project=project)


def standings(project: Project) -> list[Standing]:
    """Every member who could transcribe, best score first."""
    attempts_expire(project=project)
    scores = ExamScore.objects.filter(person__project=project, taken_on__lte=timezone.localdate())
    in_force = {
        s.person.user_id: s for s in scores.select_related("person", "attempt__exam").order_by("taken_on", "pk")
    }
    usual_percent = requirement_of(project).pass_percent
    members = project.memberships.filter(role__in=CANDIDATES).select_related("user", "person")
    found = []
    for member in members.order_by("user__username"):
        score = in_force.get(member.user_id)
        pass_percent = score.attempt.exam.pass_percent if score and score.attempt else usual_percent
        found.append(Standing(member, score, pass_percent))
    return sorted(found, key=lambda standing: -standing.percent)


def qualified_transcribers(project: Project) -> list[Membership]:
    """The members who may be given tasks, in the order in which they joined."""
    is_required = requirement_of(project).is_required
    members = [standing.member for standing in standings(project) if standing.has_passed or not is_required]
    return sorted(members, key=lambda member: member.pk)


def proposed_verifiers(ranked: list[Standing]) -> list[Standing]:
    """The three best who passed, and anyone level with the third. Managers can verify already."""
    passed = [standing for standing in ranked if standing.has_passed and not standing.member.is_manager]
    return [standing for standing in passed if standing.percent >= passed[:VERIFIERS_PROPOSED][-1].percent]
