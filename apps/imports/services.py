"""An import from a page: previewed, then confirmed or discarded, and perhaps undone. Each step is a job."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from apps.accounts.models import User
from apps.imports.models import Import, State
from apps.jobs.services import job_start
from apps.projects.models import Project
from pamqa.errors import Refusal

_STEPS = {
    "preview": ("Preview {}", [State.PREVIEW]),
    "store": ("Import {}", [State.PREVIEW, State.STORING]),
    "undo": ("Undo the import of {}", [State.STORING, State.DONE, State.UNDOING, State.PARTLY_UNDONE]),
}


def import_begin(
    *, project: Project, kind: str, user: User, files: Sequence[UploadedFile] = (), path: Path | None = None
) -> Import:
    """Start the preview of files from a browser, or of a path on the server."""
    name = path.name if path else str(files[0].name) + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    record = project.imports.create(kind=kind, name=name[:300], started_by=user)
    if path is None:
        storage = FileSystemStorage(record.upload_folder)
        saved = [storage.path(storage.save(file.name, file)) for file in files]
        path = Path(saved[0]) if len(saved) == 1 else record.upload_folder
    record.path = str(path)
    record.save()
    import_step(record=record, step="preview", user=user)
    return record


@transaction.atomic
def import_step(
    *, record: Import, step: str, user: User, options: dict[str, Any] | None = None, **parameters: Any
) -> None:
    record.refresh_from_db(from_queryset=Import.objects.select_for_update())
    step_check(record, step)
    if record.is_busy:
        raise Refusal("This import is being worked on already.")
    if options is not None:
        record.options = options
    title = _STEPS[step][0].format(record)
    record.job = job_start(
        project=record.project, kind=f"imports.{step}", title=title, user=user, import_id=record.pk, **parameters
    )
    record.save(update_fields=["job", "options"])


def step_check(record: Import, step: str) -> None:
    if record.state not in _STEPS[step][1]:
        raise Refusal(f"That cannot be done now: “{record}” is {record.get_state_display().lower()}.")


def import_discard(*, record: Import) -> None:
    step_check(record, "preview")
    if record.is_busy:
        raise Refusal("This import is being worked on. Cancel that first.")
    files_delete(record)
    record.delete()


def files_delete(record: Import) -> None:
    """Only pamqa's own copy of an upload. A path on the server is never touched."""
    shutil.rmtree(record.upload_folder, ignore_errors=True)
