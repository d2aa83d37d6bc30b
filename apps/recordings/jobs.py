from pathlib import Path
from typing import Any

from apps.jobs.models import Job
from apps.recordings.registration import recordings_register
from pamqa.progress import Progress
from pamqa.zones import parse_zone


def register(job: Job, progress: Progress) -> dict[str, Any]:
    zone = job.parameters["clock_zone"]
    result = recordings_register(
        project=job.project,
        folder=Path(job.parameters["folder"]),
        clock_zone=parse_zone(zone) if zone else None,
        site_name=job.parameters["site_name"],
        user=job.started_by,
        progress=progress,
    )
    return result | {"next": ["See the recordings", "recordings:list"]}
