import logging
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.accounts.models import User
from apps.jobs.models import Job, State
from apps.projects.models import Project

logger = logging.getLogger(__name__)

STALE_AFTER = timedelta(seconds=30)
MAX_DEATHS = 5


def job_start(*, project: Project, kind: str, title: str, user: User | None = None, **parameters: Any) -> Job:
    job = project.jobs.create(kind=kind, title=title[:300], started_by=user, parameters=parameters)
    transaction.on_commit(partial(_wake, job.pk))
    return job


def job_cancel(*, job: Job) -> None:
    """The worker stops at its next report. What it has finished stays."""
    Job.objects.active().filter(pk=job.pk).update(state=State.CANCELLED)


def job_retry(*, job: Job) -> None:
    stopped = Job.objects.filter(pk=job.pk, state__in=[State.FAILED, State.CANCELLED])
    if stopped.update(state=State.QUEUED, error="", deaths=0, heartbeat_at=timezone.now()):
        transaction.on_commit(partial(_wake, job.pk))


def jobs_sweep() -> None:
    """Queue again the jobs whose worker died or whose wake-up was lost."""
    stale = Job.objects.active().filter(heartbeat_at__lt=timezone.now() - STALE_AFTER)
    for job in stale:
        row = stale.filter(pk=job.pk)
        died = int(job.state == State.RUNNING)
        if job.deaths + died >= MAX_DEATHS:
            row.update(state=State.FAILED, error=f"The worker died {MAX_DEATHS} times at the same place in this job.")
        elif row.update(state=State.QUEUED, deaths=F("deaths") + died, heartbeat_at=timezone.now()):
            _wake(job.pk)


def _wake(job_id: int) -> None:
    from apps.jobs.tasks import job_task

    try:
        job_task.apply_async(kwargs={"job_id": job_id}, retry=False)
    except Exception as error:
        logger.warning("Job %s waits for the sweep, because the broker did not answer: %s", job_id, type(error))
