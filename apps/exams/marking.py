"""From answers to scores."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.exams.models import GRACE, Answer, Attempt, Exam, ExamScore
from apps.projects.models import Project


@dataclass
class SpeciesResult:
    name: str
    right: int = 0
    asked: int = 0
    mistaken_for: Counter[str] = field(default_factory=Counter)

    @property
    def share(self) -> float:
        return self.right / self.asked

    @property
    def mistakes(self) -> list[tuple[str, int]]:
        return self.mistaken_for.most_common(4)


def marked_answers(attempt: Attempt) -> QuerySet[Answer]:
    """The answers that make the score. In an exam a blank is wrong; practice may be left at any point."""
    answers = attempt.answers.filter(item__is_withdrawn=False).select_related("item")
    return answers.exclude(answered_at=None) if attempt.exam.is_practice else answers


def _percent(attempt: Attempt) -> float:
    marks = [answer.is_right for answer in marked_answers(attempt)]
    # Rounded down, so that no score that fails is shown as the pass mark.
    return 1000 * sum(marks) // len(marks) / 10 if marks else 0.0


@transaction.atomic
def attempt_finish(*, attempt: Attempt) -> None:
    """Mark an attempt and record its score. Handing in twice changes nothing."""
    attempt.refresh_from_db(from_queryset=Attempt.objects.select_for_update())
    if attempt.finished_at:
        return
    now = timezone.now()
    attempt.finished_at = min(now, attempt.deadline or now)
    attempt.percent = _percent(attempt)
    attempt.save()
    if attempt.counts:
        score_record(attempt)


def score_record(attempt: Attempt) -> None:
    ExamScore.objects.update_or_create(
        person=attempt.person,
        taken_on=timezone.localdate(attempt.finished_at),
        defaults={"percent": _percent(attempt), "attempt": attempt},
    )


def attempts_expire(*, project: Project) -> None:
    """Finish the attempts whose time has run out. Whatever reads results calls this first, so no timer is needed."""
    for attempt in Attempt.objects.filter(exam__project=project, finished_at=None, deadline__lt=timezone.now() - GRACE):
        attempt_finish(attempt=attempt)


@transaction.atomic
def exam_remark(*, exam: Exam) -> None:
    """Mark the finished attempts again, after a change to what counts as right."""
    for attempt in exam.attempts.exclude(finished_at=None):
        attempt.percent = _percent(attempt)
        attempt.save(update_fields=["percent"])
        ExamScore.objects.filter(attempt=attempt).update(percent=attempt.percent)


def results_by_species(answers: Iterable[Answer]) -> list[SpeciesResult]:
    """The hardest species first."""
    results: dict[str, SpeciesResult] = {}
    for answer in answers:
        result = results.setdefault(answer.item.species_key, SpeciesResult(answer.item.species_name))
        result.asked += 1
        if answer.is_right:
            result.right += 1
        elif answer.species_name:
            result.mistaken_for[answer.species_name] += 1
    return sorted(results.values(), key=lambda result: (result.share, result.name))
