from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.exports.archive import archived_tags, gbif_gaps
from apps.exports.forms import MetadataForm
from apps.exports.services import FORMATS
from apps.jobs.services import job_start
from apps.projects.access import MANAGERS, project_view
from apps.projects.models import Membership


@project_view(MANAGERS)
def export_list(request: HttpRequest, member: Membership) -> HttpResponse:
    project = member.project
    gaps = gbif_gaps(project)
    form = MetadataForm(request.POST or None, instance=project)
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect(request.path)
    context = {
        "form": form,
        "gaps": gaps,
        "records": archived_tags(project).count(),
        "exports": project.exports.select_related("job").order_by("-pk")[:20],
    }
    return render(request, "exports/list.html", context)


@require_POST
@project_view(MANAGERS)
def export_start(request: HttpRequest, member: Membership, queue_id: int | None = None) -> HttpResponse:
    export_format = "selection" if queue_id else request.POST.get("format", "")
    if export_format not in FORMATS:
        raise Http404
    queue = queue_id and get_object_or_404(member.project.queues, pk=queue_id).pk
    title = f"Export: {FORMATS[export_format]}"
    job = job_start(
        project=member.project, kind="exports.export", title=title, user=member.user, format=export_format, queue=queue
    )
    return redirect(job)


@project_view(MANAGERS)
def download(request: HttpRequest, member: Membership, export_id: int) -> FileResponse:
    export = get_object_or_404(member.project.exports, pk=export_id)
    if not export.path.exists():
        raise Http404
    return FileResponse(export.path.open("rb"), as_attachment=True, filename=export.file_name)
