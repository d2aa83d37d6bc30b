"""Adding recordings: choose a folder or upload one, look at what was understood, and confirm."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.requests import SignedInRequest
from apps.jobs.services import job_start
from apps.projects.access import MANAGERS, project_view
from apps.projects.models import Membership
from apps.recordings import uploads
from apps.recordings.folders import folders_near
from apps.recordings.forms import FolderForm, RulesForm
from apps.recordings.preview import recordings_preview
from pamqa.audio.discover import AUDIO_SUFFIXES, FOREIGN_SUFFIXES, SYSTEM_FOLDERS
from pamqa.errors import Refusal
from pamqa.forms import refusals_shown_on
from pamqa.zones import parse_zone


@project_view(MANAGERS)
def register(request: SignedInRequest, member: Membership) -> HttpResponse:
    form = FolderForm(request.POST or request.GET or None, member=member)
    if form.is_valid():
        folder = Path(form.cleaned_data["folder"])
        with refusals_shown_on(form):
            return _look_and_confirm(request, member, folder, lambda: folder)

    waiting = uploads.pending(member).values("state").annotate(files=Count("pk"), size=Sum("size"))
    context = {
        "form": form,
        "waiting": {row["state"]: row for row in waiting},
        "upload_settings": {
            "audio": AUDIO_SUFFIXES,
            "foreign": FOREIGN_SUFFIXES,
            "litter": sorted(SYSTEM_FOLDERS),
            "pieceBytes": uploads.PIECE_BYTES,
            "maxFiles": uploads.MAX_PENDING_FILES,
        },
        "max_file_gb": uploads.MAX_FILE_BYTES // 10**9,
    }
    return render(request, "recordings/register.html", context)


@project_view(MANAGERS)
def uploaded(request: SignedInRequest, member: Membership) -> HttpResponse:
    try:
        if not (folder := uploads.open_batch(member)):
            raise Refusal("No uploaded file is waiting to be registered.")
        return _look_and_confirm(request, member, folder, lambda: uploads.batch_close(member=member), is_upload=True)
    except Refusal as refusal:
        messages.warning(request, str(refusal))
        return redirect("recordings:register", member.project.slug)


def _look_and_confirm(
    request: SignedInRequest, member: Membership, folder: Path, take: Callable[[], Path], *, is_upload: bool = False
) -> HttpResponse:
    form = RulesForm(request.POST if request.method == "POST" else request.GET)
    if form.is_valid() and request.method == "POST":
        title = "Register the uploaded files" if is_upload else f"Register {folder}"
        with transaction.atomic():
            rules = form.cleaned_data | {"folder": str(take())}
            job = job_start(project=member.project, kind="recordings.register", title=title, user=member.user, **rules)
        return redirect(job)

    valid: dict[str, Any] = {name: value for name, value in form.cleaned_data.items() if value}
    valid |= {"clock_zone": parse_zone(valid["clock_zone"])} if "clock_zone" in valid else {}
    context = {
        "form": form,
        "folder": folder,
        "is_upload": is_upload,
        "preview": recordings_preview(project=member.project, folder=folder, user=member.user, **valid),
    }
    return render(request, "recordings/_preview.html" if request.htmx else "recordings/preview.html", context)


@require_POST
@project_view(MANAGERS)
def discard(request: SignedInRequest, member: Membership) -> HttpResponse:
    uploads.upload_discard(member=member)
    messages.success(request, "Discarded the upload. Your own files are untouched.")
    return redirect("recordings:register", member.project.slug)


@project_view(MANAGERS)
def folders(request: SignedInRequest, member: Membership) -> HttpResponse:
    typed = request.GET.get("folder", "")
    up, inside = folders_near(member.user, typed)
    return render(request, "recordings/_folders.html", {"up": up, "folders": inside, "typed": typed})
