from django.http import HttpRequest

from apps.projects.models import Project
from apps.tags.models import Origin, Status


def origins_of(project: Project) -> list[Origin]:
    """The kinds of tag that a project has, people's first."""
    return [origin for origin in Origin if project.tags.of_origin(origin).exists()]


def usual_origin(project: Project) -> Origin:
    """People's tags if there are any. The animals that verifiers added to machine tags do not count."""
    has_own = project.tags.of_origin(Origin.HUMAN).exclude(status=Status.ADDED).exists()
    return Origin.MACHINE if not has_own and project.tags.of_origin(Origin.MACHINE).exists() else Origin.HUMAN


def chosen_origin(request: HttpRequest, project: Project) -> Origin:
    asked = request.POST.get("source") or request.GET.get("source")
    return Origin(asked) if asked in Origin.values else usual_origin(project)
