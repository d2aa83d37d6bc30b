from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.imports.kinds import KINDS
from apps.imports.upload import Upload
from apps.projects.access import project_named
from apps.recordings import command as recordings
from pamqa.commands import PamqaCommand, TerminalProgress, add_project_argument
from pamqa.errors import Refusal
from pamqa.zones import parse_zone


class Command(PamqaCommand):
    help = "Register a folder of recordings, or import a table. Doing it again adds nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=["recordings", *KINDS])
        add_project_argument(parser)
        parser.add_argument("path", metavar="PATH")
        parser.add_argument("--timezone", metavar="ZONE", help="what the recorders' clocks were set to, as UTC-6")
        parser.add_argument("--author", default="", metavar="NAME", help="for rows that name no author or reviewer")
        recordings.add_arguments(parser)

    def run(self, **options: Any) -> dict[str, Any]:
        project, kind = project_named(options["slug"]), options["kind"]
        zone = parse_zone(options["timezone"]) if options["timezone"] else None
        with TerminalProgress(f"Importing {kind}") as progress:
            if kind == "recordings":
                result = recordings.run(project, options, progress)
            else:
                result = KINDS[kind].run(Upload(project, Path(options["path"]), progress, zone, options["author"]))
        if progress.problems and not any(result.get(outcome) for outcome in ("added", "known", "attached", "effort")):
            first = progress.problems[0]
            raise Refusal(f"Nothing was imported. {first['subject']}: {first['reason']}")
        if kind in ("reviews", "exam-scores", "traits") and project.reviews.exists():
            from apps.agreement.fitting import models_refit

            models_refit(project=project)
        return result | {"problems": progress.problems}
