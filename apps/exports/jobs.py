import hashlib
from typing import Any

from django.utils import timezone

from apps.exports.models import Export
from apps.exports.services import export_write
from apps.jobs.models import Job
from pamqa.progress import Progress


def export(job: Job, progress: Progress) -> dict[str, Any]:
    project, export_format = job.project, job.parameters["format"]
    kept = Export.objects.filter(job=job).first() or Export(project=project, job=job)
    kept.path.parent.mkdir(exist_ok=True)
    queue = project.queues.filter(pk=job.parameters["queue"]).first()
    result = export_write(project=project, export_format=export_format, path=kept.path, progress=progress, queue=queue)
    with kept.path.open("rb") as file:
        kept.sha256, kept.size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
    suffix = "zip" if export_format == "dwca" else "csv"
    kept.file_name = f"{project.slug}-{export_format}-{timezone.localdate()}.{suffix}"
    kept.save()
    return result | {"next": [f"Download {kept.file_name}", "exports:download", kept.pk]}
