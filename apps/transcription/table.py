"""The tasks as a table: who listened to what, for how long, and through what noise."""

from typing import Any

import polars as pl
from django.db.models import Count, Q
from more_itertools import chunked

from apps.transcription.models import Assignment, AssignmentQuerySet
from pamqa.formats.plain import write_csv

COLUMNS = (
    "task_id draw site recording recorded_at stratum length_s method transcriber state tags noise note rejected_for "
    "replaced_by"
).split()


def tasks_write(stream: Any, tasks: AssignmentQuerySet) -> None:
    counted = tasks.described().select_related("stratum").defer("stratum__order")
    boxes = dict(tasks.values_list("pk").annotate(n=Count("drafts", filter=Q(drafts__is_deleted=False))).order_by())
    rows = (_row(task, boxes.get(task.pk, 0)) for task in counted.iterator())
    batches = (pl.DataFrame(batch, COLUMNS, orient="row", infer_schema_length=None) for batch in chunked(rows, 5000))
    write_csv(stream, COLUMNS, batches)


def _row(task: Assignment, boxes: int) -> tuple:
    recording, start = task.recording, task.recording.local_start
    return (
        task.pk,
        task.draw.name,
        str(recording.site or ""),
        recording.name,
        start.isoformat() if start and start.tzinfo else "",
        task.draw.design.stratum_name(task.stratum.window, task.stratum.part),
        task.length_s,
        task.draw.method,
        str(task.transcriber or ""),
        task.state,
        boxes,
        task.noise_in_words,
        task.note,
        task.rejection,
        task.replaced_by_id,
    )
