from pathlib import Path
from typing import Any

from apps.agreement.schedule import refit_start
from apps.imports.kinds import KINDS
from apps.imports.upload import Upload
from apps.jobs.models import Job
from pamqa.progress import Progress
from pamqa.zones import parse_zone


def table(job: Job, progress: Progress) -> dict[str, Any]:
    kind, path, zone = job.parameters["table"], Path(job.parameters["path"]), job.parameters["clock_zone"]
    upload = Upload(job.project, path, progress, parse_zone(zone) if zone else None, job.parameters["author"])
    result = KINDS[kind].run(upload)
    if kind in ("reviews", "exam-scores", "traits") and job.project.reviews.exists():
        refit_start(project=job.project)
    return result | {"next": KINDS[kind].then}
