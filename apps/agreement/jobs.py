from typing import Any

from apps.agreement.fitting import models_refit
from apps.agreement.models import ModelVersion
from apps.jobs.models import Job
from pamqa.progress import Progress
from pamqa.text import counted


def refit(job: Job, progress: Progress) -> dict[str, Any]:
    return refit_result(models_refit(project=job.project)) | {"next": ["See the model", "agreement:model"]}


def refit_result(versions: list[ModelVersion]) -> dict[str, Any]:
    lines = [
        f"{v.get_origin_display()}: version {v.number}, from {counted(v.review_count, 'verdict')}." for v in versions
    ]
    return {
        "summary": " ".join(lines) or "There is no verdict to learn from yet.",
        "versions": {version.origin: version.number for version in versions},
    }
