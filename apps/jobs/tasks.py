import logging
import threading
import time
from typing import Any

from celery.signals import worker_ready
from django.db import close_old_connections

from apps.jobs.runner import job_run
from apps.jobs.services import jobs_sweep
from pamqa.celery import app

logger = logging.getLogger(__name__)

SWEEP_S = 5


@app.task(name="pamqa.job")
def job_task(*, job_id: int) -> None:
    job_run(job_id=job_id)


@worker_ready.connect
def start_sweeping(**signal: Any) -> None:
    threading.Thread(target=_sweep_forever, daemon=True).start()


def _sweep_forever() -> None:
    while True:
        try:
            close_old_connections()
            jobs_sweep()
        except Exception:
            logger.exception("The sweep for stale jobs failed, and will be tried again")
        time.sleep(SWEEP_S)
