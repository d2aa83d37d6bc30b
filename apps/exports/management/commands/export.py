from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.exports.services import FORMATS, export_write
from apps.projects.access import project_named
from pamqa.commands import PamqaCommand, TerminalProgress, add_project_argument
from pamqa.errors import Refusal


class Command(PamqaCommand):
    help = "Write the verified records as a Darwin Core Archive, or a plain table."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("--format", required=True, choices=FORMATS)
        parser.add_argument("--output", required=True, type=Path, metavar="PATH")
        parser.add_argument("--queue", type=int, metavar="ID", help="for --format selection")

    def run(self, **options: Any) -> dict[str, Any]:
        project, path = project_named(options["slug"]), options["output"].expanduser().resolve()
        if path.is_dir() or not path.parent.is_dir():
            raise Refusal(f"--output must name a file in a folder that exists, not {path}.")
        queue = project.queues.filter(pk=options["queue"]).first()
        if options["queue"] is not None and queue is None:
            raise Refusal(f"The project has no queue {options['queue']}.")
        with TerminalProgress("Exporting") as progress:
            result = export_write(
                project=project, export_format=options["format"], path=path, progress=progress, queue=queue
            )
        return result | {"output": str(path)}
