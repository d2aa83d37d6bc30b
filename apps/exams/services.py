from datetime import date

from django.utils import timezone

from apps.exams.models import ExamScore
from apps.projects.models import Person
from pamqa.errors import Refusal


def exam_score_record(*, person: Person, percent: float, taken_on: date | None = None) -> bool:
    """Keep a score, and say whether it was news. One with no date is today's, unless it repeats the latest."""
    if not 0 <= percent <= 100:
        raise Refusal(f"An exam score is a percentage from 0 to 100, not {percent:g}.")
    last = person.exam_scores.filter(**({"taken_on": taken_on} if taken_on else {})).last()
    if last and last.percent == percent:
        return False
    day = taken_on or timezone.localdate()
    ExamScore.objects.update_or_create(person=person, taken_on=day, defaults={"percent": percent, "attempt": None})
    return True
