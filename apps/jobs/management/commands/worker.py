import os
import sys
import threading
import warnings
from argparse import ArgumentParser
from typing import Any

from pamqa.commands import PamqaCommand


class Command(PamqaCommand):
    help = "Run a Celery worker until it is stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--concurrency", type=int, default=4, help="jobs at a time (default: 4)")
        parser.add_argument("--with-parent", action="store_true", help="stop when standard input closes")

    def run(self, **options: Any) -> dict[str, Any]:
        from celery.exceptions import SecurityWarning

        from pamqa.celery import app

        # Celery's warning about root is about pickled messages, and these are JSON.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        if options["with_parent"]:
            threading.Thread(target=_exit_with_parent, daemon=True).start()
        # Threads, because Windows cannot fork and the heavy work releases the interpreter's lock.
        pool = ["--pool=threads", f"--concurrency={options['concurrency']}"]
        app.worker_main(["--quiet", "worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat"])
        return {"summary": "The worker has stopped."}


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # A job that is cut short is taken up again by the sweep.
