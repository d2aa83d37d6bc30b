from django.http import HttpRequest

from apps.projects.models import Project
from apps.tags.models import Origin


def origins_of(project: Project) -> list[Origin]:
    """The kinds of tag that a project has, people's first."""
    return [origin for origin in Origin if project.tags.of_origin(origin).exists()]


def usual_origin(project: Project) -> Origin:
    return next(iter(origins_of(project)), Origin.HUMAN)


def chosen_origin(request: HttpRequest, project: Project) -> Origin:
    asked = request.POST.get("source") or request.GET.get("source")
    return Origin(asked) if asked in Origin.values else usual_origin(project)
