"""Who does which task."""

import random
from collections.abc import Sequence

from django.db import transaction

from apps.exams.qualification import qualified_transcribers
from apps.projects.models import Membership, Project, Role
from apps.projects.services import project_lock
from apps.transcription.models import Assignment, RecordingDraw, State
from pamqa.bulk import update_rows
from pamqa.errors import Refusal


def usual_transcribers(qualified: Sequence[Membership]) -> list[Membership]:
    """Who gets tasks unless the manager chooses: the transcribers, or failing them anyone who may."""
    return [member for member in qualified if member.role == Role.TRANSCRIBER] or list(qualified)


def require_qualified(project: Project, members: Sequence[Membership]) -> None:
    if not members:
        raise Refusal("There is nobody to give tasks to. Invite a transcriber, or see who has passed the exam.")
    qualified = qualified_transcribers(project)
    if barred := [str(member) for member in members if member not in qualified]:
        raise Refusal(f"Tasks cannot go to {', '.join(barred)}: they go to those who may tag and have passed any exam.")


def locked(task: Assignment) -> Assignment:
    """The task as it stands now. Nothing else changes the project's tasks until the transaction ends."""
    project_lock(task.draw.project_id)
    return Assignment.objects.described().get(pk=task.pk)


def twin_of(task: Assignment, transcriber_id: int | None = None) -> Assignment:
    same = {name: getattr(task, name) for name in ("draw_id", "stratum_id", "recording_id", "length_s", "is_long")}
    return Assignment(**same, transcriber_id=transcriber_id)


@transaction.atomic
def tasks_assign(
    *, draw: RecordingDraw, members: Sequence[Membership], double_percent: float = 0, again: bool = False
) -> int:
    """Deal out the tasks that nobody has, or with `again` all that are not begun. Returns how many were dealt.

    `double_percent` of the draw's recordings go to two people.
    """
    from pamqa.stats.dealing import Card, deal

    require_qualified(draw.project, members)
    if double_percent and len(members) < 2:
        raise Refusal("Giving a recording to two people needs two transcribers.")
    project_lock(draw.project_id)
    if again:
        draw.assignments.filter(state=State.NEW).update(transcriber=None)
    _double(draw, double_percent)
    fields = ("pk", "transcriber", "recording", "stratum__site", "recording__clock", "stratum__window", "is_long")
    waiting, held = {}, []
    for pk, person, recording, site, clock, *kind in draw.assignments.live().order_by("pk").values_list(*fields):
        card = Card(recording, site, clock[:10], tuple(kind))
        if person:
            held.append((card, person))
        else:
            waiting[pk] = card
    people = deal(list(waiting.values()), sorted(member.person_id for member in members), held=held, seed=draw.seed)
    dealt = [Assignment(pk=pk, transcriber_id=person) for pk, person in zip(waiting, people, strict=True) if person]
    update_rows(dealt, ["transcriber"])
    return len(dealt)


def _double(draw: RecordingDraw, percent: float) -> None:
    if not percent:
        return
    by_recording: dict[int, list[Assignment]] = {}
    for task in draw.assignments.live().order_by("pk"):
        by_recording.setdefault(task.recording_id, []).append(task)
    single = [tasks[0] for tasks in by_recording.values() if len(tasks) == 1]
    wanted = round(len(by_recording) * percent / 100) - (len(by_recording) - len(single))
    Assignment.objects.bulk_create(map(twin_of, random.Random(draw.seed).sample(single, max(0, wanted))))


@transaction.atomic
def task_give(*, task: Assignment, member: Membership, as_second: bool = False) -> Assignment:
    """Move a task to a member, or give them its recording as well. The caller has checked that they qualify.

    Boxes stay with the person who drew them, and come back with the task if they are given it again.
    """
    task = locked(task)
    if task.state in (State.REJECTED, State.WITHDRAWN):
        raise Refusal(f"{task} is {task.state}, so it cannot be given to anyone.")
    if task.task_id and not as_second:
        raise Refusal(f"{task} has been submitted, so it stays with its transcriber. Give it to a second person.")
    theirs = task.recording.assignments.filter(transcriber=member.person)
    if theirs.live().exists():
        raise Refusal(f"{member} has the recording of {str(task).lower()} already.")

    given = theirs.filter(state=State.WITHDRAWN, draw=task.draw).first() or twin_of(task, member.person_id)
    if not (as_second and task.transcriber_id):
        if task.state == State.NEW and not given.pk:
            given = task
        else:
            task.state = State.WITHDRAWN
            task.save()
    given.transcriber, given.state = member.person, State.STARTED if given.state == State.WITHDRAWN else State.NEW
    given.save()
    return given
