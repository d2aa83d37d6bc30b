"""What a manager does to an exam and its items."""

import math
import tempfile
from pathlib import Path

from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from apps.exams.marking import exam_remark
from apps.exams.models import MOST_ITEMS, Exam, Item
from apps.exams.names import Name
from apps.exams.sounds import LONGEST_CLIP_S, cut, slowdown_of
from apps.projects.models import Role
from pamqa.audio.clip import playback_slowdown
from pamqa.audio.probe import probe
from pamqa.errors import Refusal


def exam_lock(exam: Exam) -> None:
    """Keep an attempt from starting while the items change, until the transaction ends."""
    exam.refresh_from_db(from_queryset=Exam.objects.select_for_update(no_key=True))


def has_been_sat(exam: Exam) -> bool:
    return exam.attempts.filter(counts=True).exists()


def has_been_heard(exam: Exam) -> bool:
    """Whether it has been sat or practised. Its items then stay, so that no later exam can draw their sounds."""
    return has_been_sat(exam) or exam.attempts.exclude(person__memberships__role=Role.MANAGER).exists()


def check_room(exam: Exam, more: int) -> None:
    if has_been_sat(exam):
        raise Refusal("Someone has sat this exam, so it takes no new items. Build another.")
    if exam.items.count() + more > MOST_ITEMS:
        raise Refusal(f"An exam holds at most {MOST_ITEMS} items.")


def items_save(*, exam: Exam, items: list[Item]) -> None:
    """Keep items whose sounds are cut already: cutting is too slow to do while holding the database."""
    try:
        with transaction.atomic():
            exam_lock(exam)
            check_room(exam, len(items))
            Item.objects.bulk_create(items)
    except Refusal:
        _discard(items)
        raise


def _discard(items: list[Item]) -> None:
    for item in items:
        item.path.unlink(missing_ok=True)


def item_upload(*, exam: Exam, file: UploadedFile, species: Name, vocalization: str = "", credit: str = "") -> Item:
    """Make an item of the start of a clip. The upload itself is not kept, and never enters the reference library."""
    name = Path(file.name or "clip").name
    item = Item(exam=exam, species_key=species.key, species_name=species.label, vocalization=vocalization)
    with tempfile.TemporaryDirectory() as folder:
        storage = FileSystemStorage(folder)
        # The end of the name stays, because it can state a time expansion.
        path = Path(storage.path(storage.save(f"clip-{name[-40:]}", file)))
        info = probe(path)
        if exam.project.reference_clips.filter(fingerprint=info.fingerprint).exists() and not exam.is_practice:
            raise Refusal("It is in the reference library, where every member can read its name.")
        if twin := Item.objects.filter(exam__project=exam.project, source_fingerprint=info.fingerprint).first():
            raise Refusal(f"It is in “{twin.exam}” already.")
        item.source_name, item.source_fingerprint, item.credit = name, info.fingerprint, credit
        item.is_ultrasonic = playback_slowdown(info.sample_rate, None) > 1
        item.duration_s = min(math.ceil(info.duration_s * slowdown_of(item)), LONGEST_CLIP_S) / slowdown_of(item)
        cut(item, path, info.time_expansion)
    items_save(exam=exam, items=[item])
    return item


@transaction.atomic
def item_remove(*, item: Item) -> None:
    """Delete an item or, once members have heard it, take it out of everyone's score."""
    exam = item.exam
    exam_lock(exam)
    if not has_been_heard(exam):
        item.delete()
        transaction.on_commit(lambda: _discard([item]))
    elif exam.items.filter(is_withdrawn=False).exclude(pk=item.pk).exists():
        item.is_withdrawn = True
        item.save(update_fields=["is_withdrawn"])
    else:
        raise Refusal("That is the last item. With none there would be nothing to score.")
    exam_remark(exam=exam)


@transaction.atomic
def item_restore(*, item: Item) -> None:
    item.is_withdrawn = False
    item.save(update_fields=["is_withdrawn"])
    exam_remark(exam=item.exam)


@transaction.atomic
def item_answers_set(*, item: Item, species: Name, alternatives: list[Name]) -> None:
    item.species_key, item.species_name = species
    item.alternatives = {key: label for key, label in alternatives if key != species.key}
    item.save(update_fields=["species_key", "species_name", "alternatives"])
    exam_remark(exam=item.exam)


def exam_open(*, exam: Exam, is_open: bool) -> None:
    """Let members start attempts, or stop them. Attempts under way go on."""
    if is_open and not exam.items.exists():
        raise Refusal("Add some items first.")
    exam.is_open = is_open
    exam.save(update_fields=["is_open"])


def feedback_release(*, exam: Exam) -> int:
    """Show the answers to those who have finished, and say how many attempts that is."""
    sitting = exam.attempts.filter(counts=True, finished_at=None).select_related("person")
    if names := ", ".join(str(attempt.person) for attempt in sitting):
        raise Refusal(f"The answers could be passed on to {names}, still at the exam. Wait, or end that attempt.")
    return exam.attempts.filter(counts=True, is_released=False).exclude(finished_at=None).update(is_released=True)


@transaction.atomic
def exam_delete(*, exam: Exam) -> None:
    exam_lock(exam)
    if has_been_heard(exam):
        raise Refusal("Members have heard its sounds, so it is kept. Close it instead.")
    items = list(exam.items.all())
    exam.delete()
    transaction.on_commit(lambda: _discard(items))
