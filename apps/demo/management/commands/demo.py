from typing import Any

from apps.demo.services import demo_create
from pamqa.commands import PamqaCommand


class Command(PamqaCommand):
    help = "Add a small simulated season, as the project “demo”."

    def run(self, **options: Any) -> dict[str, Any]:
        project = demo_create()
        tags, recordings = project.tags.count(), project.recordings.count()
        return {
            "summary": f"The project “demo” has {tags} simulated tags in {recordings} recordings. Run: pamqa serve",
            "slug": project.slug,
            "simulated": True,
            "tags": tags,
            "recordings": recordings,
            "queues": list(project.queues.values("id", "name")),
        }
