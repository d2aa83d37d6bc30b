"""Recordings that cannot be used, and the ones that take their place."""

from django.db import transaction
from django.utils import timezone
from more_itertools import chunked

from apps.exams.qualification import qualified_transcribers
from apps.recordings.models import Recording
from apps.transcription.assigning import locked
from apps.transcription.drawing import untasked
from apps.transcription.models import Assignment, State
from pamqa.errors import Refusal
from pamqa.stats.survey_design import LENGTH_SLACK


@transaction.atomic
def task_reject(*, task: Assignment, reason: str, note: str = "") -> Assignment | None:
    """Set a recording aside for everyone who has it open, and return the task that replaces this one.

    There is none when its stratum has no more, or when a second transcriber has submitted the recording.
    """
    task = locked(task)
    if task.state == State.REJECTED:
        return task.replaced_by
    if task.task_id or not task.is_open:
        raise Refusal(f"{task} has been {'submitted' if task.task_id else task.state}, so it cannot be rejected.")
    sharing = task.draw.assignments.live().filter(recording=task.recording_id)
    was_usable = sharing.exclude(task=None).exists()
    replacement = None if was_usable else _replacement(task)
    qualified = {member.person_id for member in qualified_transcribers(task.draw.project)}
    for rejected in [task] if was_usable else list(sharing):
        if replacement:
            person_id = rejected.transcriber_id if rejected.transcriber_id in qualified else None
            rejected.replaced_by = task.stratum.assignments.create(
                draw=task.draw, transcriber_id=person_id, **replacement
            )
        rejected.state, rejected.rejection, rejected.closed_at = State.REJECTED, reason, timezone.now()
        rejected.note = "\n".join(filter(None, (rejected.note, note)))
        rejected.save()
    task.refresh_from_db()
    return task.replaced_by


def _replacement(task: Assignment) -> dict[str, object] | None:
    """The next recording in the stratum's order. A long task becomes an ordinary one if no long recording is left."""
    design, usable = task.draw.design, untasked(Recording.objects.with_audio())
    for is_long in (True, False) if task.is_long else (False,):
        length_s = design.long_s if is_long else design.length_s
        long_enough = usable.filter(duration_s__gte=(length_s or 0) * (1 - LENGTH_SLACK))
        for ids in chunked(task.stratum.order, 500):
            durations = dict(long_enough.filter(pk__in=ids).values_list("pk", "duration_s"))
            if chosen := next((pk for pk in ids if pk in durations), None):
                length_s = min(filter(None, (length_s, durations[chosen])))
                return {"recording_id": chosen, "length_s": length_s, "is_long": is_long}
    return None


@transaction.atomic
def rejection_undo(*, task: Assignment) -> None:
    """Bring a recording back. Its replacement returns to the reserve, unless someone has begun it."""
    task = locked(task)
    if task.state != State.REJECTED:
        return
    if task.replaced_by:
        successors = task.draw.assignments.filter(recording=task.replaced_by.recording_id)
        if not successors.exclude(state=State.NEW).exists():
            successors.delete()
    for rejected in task.draw.assignments.filter(recording=task.recording_id, state=State.REJECTED):
        if not task.recording.assignments.live().filter(transcriber__in=[rejected.transcriber_id]).exists():
            rejected.state = State.STARTED if rejected.drafts.exists() else State.NEW
            rejected.rejection, rejected.replaced_by, rejected.closed_at = "", None, None
            rejected.save()
