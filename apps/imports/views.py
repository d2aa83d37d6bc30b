import io

import polars as pl
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from apps.imports.forms import OptionsForm, UploadForm
from apps.imports.kinds import KINDS
from apps.imports.models import State
from apps.imports.services import import_begin, import_discard, import_step
from apps.imports.undo import draws_over, is_begun
from apps.jobs.services import job_cancel
from apps.projects.access import MANAGERS, project_view
from apps.projects.models import Membership
from pamqa.errors import Refusal
from pamqa.formats.plain import write_csv
from pamqa.forms import refusals_shown_on


@project_view(MANAGERS)
def table(request: HttpRequest, member: Membership, kind: str) -> HttpResponse:
    if kind not in KINDS:
        raise Http404
    form = UploadForm(*((request.POST, request.FILES) if request.method == "POST" else ()), user=member.user)
    if form.is_valid():
        given = {"files": form.cleaned_data["file"], "path": form.cleaned_data["path"]}
        return redirect(import_begin(project=member.project, kind=kind, user=member.user, **given))
    records = member.project.imports.select_related("project", "job", "started_by").order_by("-pk")
    page = Paginator(records, 20).get_page(request.GET.get("page"))
    context = {"form": form, "kinds": KINDS, "kind": kind, "about": KINDS[kind], "page": page}
    return render(request, "imports/table.html", context)


@project_view(MANAGERS)
def detail(request: HttpRequest, member: Membership, import_id: int) -> HttpResponse:
    record = get_object_or_404(member.project.imports, pk=import_id)
    form = OptionsForm(request.POST or None, record=record)
    if form.is_valid():
        with refusals_shown_on(form):
            step = "store" if request.POST.get("step") == "store" else "preview"
            import_step(record=record, step=step, user=member.user, options=form.options)
            return redirect(record)
    draws = draws_over(record) if record.can_be_undone else []
    context = {
        "record": record,
        "result": record.result,
        "about": KINDS[record.kind],
        "form": form,
        "page": Paginator(record.remarks.order_by("pk"), 50).get_page(request.GET.get("page")),
        "begun_queues": [draw.queue for draw in draws if is_begun(draw)],
        "idle_queues": [draw.queue for draw in draws if not is_begun(draw)],
    }
    return render(request, f"imports/{'preview' if record.state == State.PREVIEW else 'detail'}.html", context)


@require_POST
@project_view(MANAGERS)
def act(request: HttpRequest, member: Membership, import_id: int, action: str) -> HttpResponse:
    record = get_object_or_404(member.project.imports, pk=import_id)
    try:
        if action == "discard":
            import_discard(record=record)
            return redirect("imports:table", member.project.slug, record.kind)
        if action == "cancel" and record.job:
            job_cancel(job=record.job)
        elif action == "resume":
            import_step(record=record, step="store", user=member.user)
        elif action == "undo":
            import_step(record=record, step="undo", user=member.user, with_queues="with_queues" in request.POST)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(record)


@project_view(MANAGERS)
def report(request: HttpRequest, member: Membership, import_id: int) -> HttpResponse:
    record = get_object_or_404(member.project.imports, pk=import_id)
    schema = {"file": pl.String, "line": pl.Int64, "reason": pl.String}
    rows = pl.DataFrame(list(record.remarks.order_by("pk").values_list(*schema)), schema, orient="row")
    write_csv(content := io.BytesIO(), rows.columns, [rows.with_columns(pl.col("file").replace("", record.name))])
    response = HttpResponse(content.getvalue(), content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"import-{record.pk}-report.csv") or ""
    return response
