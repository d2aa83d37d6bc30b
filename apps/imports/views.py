import uuid

from django.conf import settings
from django.core.files.storage import FileSystemStorage
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.imports.forms import TableForm
from apps.imports.kinds import KINDS
from apps.jobs.services import job_start
from apps.projects.access import MANAGERS, project_view
from apps.projects.models import Membership


@project_view(MANAGERS)
def table(request: HttpRequest, member: Membership, kind: str) -> HttpResponse:
    if kind not in KINDS:
        raise Http404
    form = TableForm(request.POST or None, request.FILES or None, kind=kind)
    if form.is_valid():
        file = form.cleaned_data["file"]
        storage = FileSystemStorage(settings.PAMQA_HOME / "uploads" / str(member.project.uid) / uuid.uuid4().hex)
        job = job_start(
            project=member.project,
            kind="imports.table",
            title=f"Import {file.name}",
            user=member.user,
            table=kind,
            path=storage.path(storage.save(file.name, file)),
            clock_zone=form.cleaned_data.get("clock_zone", ""),
            author=form.cleaned_data.get("author", ""),
        )
        return redirect(job)
    return render(request, "imports/table.html", {"form": form, "kinds": KINDS, "kind": kind, "about": KINDS[kind]})
