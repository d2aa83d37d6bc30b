"""`pamqa import recordings`: the options of its own, and what it does."""

from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from django.db import transaction

from apps.projects.models import Project
from apps.recordings.folders import readable_folder
from apps.recordings.registration import recordings_register
from pamqa.progress import Progress
from pamqa.zones import parse_zone


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--site", default="", metavar="NAME", help="the one site of all these recordings")


def run(project: Project, options: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """`options` also has `path`, `timezone` (as typed) and `preview`."""
    zone = parse_zone(options["timezone"]) if options["timezone"] else None
    folder, is_preview = readable_folder(None, options["path"]), options.get("preview")
    with transaction.atomic() if is_preview else nullcontext():
        result = recordings_register(
            project=project, folder=folder, clock_zone=zone, site_name=options["site"], progress=progress
        )
        if is_preview:
            transaction.set_rollback(True)
            result["summary"] += " This is a preview: nothing was stored."
    return result
