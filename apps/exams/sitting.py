"""Starting an attempt, and answering in it."""

from collections.abc import Sequence
from datetime import timedelta
from random import SystemRandom

from django.db import transaction
from django.utils import timezone

from apps.exams.building import exam_lock
from apps.exams.marking import attempts_expire, score_record
from apps.exams.models import Answer, Attempt, Exam, ExamScore
from apps.exams.names import Name
from apps.exams.qualification import CANDIDATES
from apps.projects.models import Membership
from pamqa.errors import Refusal

NOT_KNOWN = Name("", "")


def obstacle(exam: Exam, member: Membership, earlier: Sequence[Attempt]) -> str:
    """Why a member cannot start an attempt after their `earlier` ones, or "" if they can. This is the retake rule."""
    if member.is_manager:
        return ""
    if not exam.is_open:
        return "It is closed."
    if exam.is_practice:
        return ""
    if member.role not in CANDIDATES:
        return "Exams are for transcribers and verifiers."
    if any(attempt.has_passed and attempt.counts for attempt in earlier):
        return "You have passed this exam."
    if any(attempt.shows_feedback for attempt in earlier):
        return "You have been shown the answers, so you cannot sit this exam again."
    if len(earlier) >= exam.attempts_allowed:
        return "You have no attempts left."
    if earlier and (finished_at := earlier[-1].finished_at):
        due = finished_at + timedelta(days=exam.retake_after_days)
        if timezone.now() < due:
            return f"You can sit it again from {due:%Y-%m-%d %H:%M} UTC."
    return ""


@transaction.atomic
def attempt_start(*, exam: Exam, member: Membership) -> Attempt:
    """The member's attempt that is under way, or a new one with the items in an order of its own."""
    exam_lock(exam)
    attempts_expire(project=exam.project)
    earlier = list(exam.attempts.filter(person=member.person))
    if earlier and earlier[-1].finished_at is None:
        return earlier[-1]
    if reason := obstacle(exam, member, earlier):
        raise Refusal(reason)
    items = list(exam.items.filter(is_withdrawn=False))
    if not items:
        raise Refusal("It has no items yet.")
    SystemRandom().shuffle(items)
    counts = not (exam.is_practice or member.is_manager)
    attempt = Attempt(exam=exam, person=member.person, counts=counts, started_at=timezone.now())
    if exam.time_limit_min and not exam.is_practice:
        attempt.deadline = attempt.started_at + timedelta(minutes=exam.time_limit_min)
    attempt.save()
    Answer.objects.bulk_create(Answer(attempt=attempt, item=item, number=n) for n, item in enumerate(items, 1))
    return attempt


@transaction.atomic
def answer_give(*, answer: Answer, species: Name) -> None:
    """Keep an answer. The same one again changes nothing, even after the end, so it is safe to send twice."""
    attempt = answer.attempt
    attempt.refresh_from_db(from_queryset=Attempt.objects.select_for_update())
    answer.refresh_from_db()
    if answer.answered_at and answer.species_key == species.key:
        return
    if not attempt.is_running:
        is_late = attempt.finished_at in (None, attempt.deadline)
        raise Refusal("The time is up." if is_late else "The attempt has been handed in.")
    if answer.answered_at and attempt.exam.is_practice:
        raise Refusal("In practice the first answer stands.")
    answer.species_key, answer.species_name = species
    answer.answered_at = timezone.now()
    answer.save()


@transaction.atomic
def attempt_annul(*, attempt: Attempt) -> None:
    """Forget an attempt and its score, as after a power cut, so that it does not count against the retake rule."""
    if attempt.is_released:
        raise Refusal("This candidate has been shown the answers, so the attempt stays.")
    score = ExamScore.objects.filter(attempt=attempt).first()
    if score:
        score.delete()
    attempt.delete()
    # A person has one score a day, so this one may have taken the place of another.
    if score and (before := score.person.exam_attempts.filter(counts=True, finished_at__date=score.taken_on).last()):
        score_record(before)
