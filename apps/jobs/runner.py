"""Running one job: claiming it, keeping its heartbeat, and recording how it ended."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone

from apps.jobs.models import Job, Problem, State
from apps.jobs.registry import handler_for
from pamqa.errors import Refusal

logger = logging.getLogger(__name__)

HEARTBEAT_S = 5
REPORT_S = 0.4
MAX_PROBLEMS = 10_000


class Stopped(Exception):
    """The job was cancelled, or handed to another worker."""


class JobProgress:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.row = Job.objects.filter(pk=job.pk, attempt=job.attempt, state=State.RUNNING)
        self.reported_at = 0.0
        self.problems: list[Problem] = []
        self.problem_count = 0

    def update(self, done: int, total: int) -> None:
        if done < total and time.monotonic() - self.reported_at < REPORT_S:
            return
        self.reported_at = time.monotonic()
        moved_on = {"deaths": 0} if done > self.job.done else {}
        if not self.row.update(done=done, total=total, heartbeat_at=timezone.now(), **moved_on):
            raise Stopped
        self.save_problems()

    def problem(self, subject: str, reason: str) -> None:
        self.problem_count += 1
        if self.problem_count <= MAX_PROBLEMS:
            self.problems.append(Problem(job=self.job, subject=subject, reason=reason))

    def save_problems(self) -> None:
        Problem.objects.bulk_create(self.problems)
        self.problems = []


def job_run(*, job_id: int) -> None:
    with transaction.atomic():
        waiting = Job.objects.filter(pk=job_id, state=State.QUEUED)
        if not waiting.update(state=State.RUNNING, attempt=F("attempt") + 1, heartbeat_at=timezone.now()):
            return  # Another worker has it, or it was cancelled while the message waited.
        job = Job.objects.select_related("project", "started_by").get(pk=job_id)
        job.problems.all().delete()

    progress = JobProgress(job)
    try:
        with _heartbeat(progress):
            result = handler_for(job.kind)(job, progress)
        progress.save_problems()
        progress.row.update(state=State.DONE, result=result | {"problem_count": progress.problem_count})
    except Stopped:
        pass
    except (Refusal, OSError) as error:
        progress.row.update(state=State.FAILED, error=str(error))
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.kind)
        progress.row.update(state=State.FAILED, error=f"A fault in pamqa ({type(error).__name__}). Its log has more.")


@contextmanager
def _heartbeat(progress: JobProgress) -> Iterator[None]:
    """Beat from a thread of its own, so that one slow step does not look like a dead worker."""
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_S):
            with suppress(DatabaseError):
                progress.row.update(heartbeat_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
