from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.jobs.services import job_start
from apps.projects.access import MANAGERS, project_view
from apps.projects.models import Membership
from apps.recordings.folders import folders_near
from apps.recordings.forms import ClockZoneForm, RegisterForm
from apps.recordings.services import clock_zone_set
from pamqa.text import counted, match_key
from pamqa.zones import parse_zone


@project_view()
def recording_list(request: HttpRequest, member: Membership) -> HttpResponse:
    project = member.project
    zone_form = ClockZoneForm(request.POST or None, project=project)
    if member.is_manager and zone_form.is_valid():
        zone, site = parse_zone(zone_form.cleaned_data["zone"]), zone_form.cleaned_data["site"]
        settled = clock_zone_set(project=project, zone=zone, site_id=site and site.pk)
        messages.success(request, f"Placed {counted(settled, 'recording')} in time.")
        return redirect(request.path)

    recordings = project.recordings.select_related("site").order_by("stem")
    if query := match_key(request.GET.get("q", "").replace("\0", "")):
        recordings = recordings.filter(Q(stem__contains=query) | Q(name__icontains=query) | Q(site__key=query))
    page = Paginator(recordings, 100).get_page(request.GET.get("page"))
    tag_counts = dict(project.recordings.filter(pk__in=[r.pk for r in page]).values_list("pk").annotate(Count("tags")))
    context = {
        "page": page,
        "rows": [(recording, tag_counts[recording.pk]) for recording in page],
        "without_zone": project.recordings.without_zone().count(),
        "zone_form": zone_form,
    }
    return render(request, "recordings/list.html", context)


@project_view(MANAGERS)
def register(request: HttpRequest, member: Membership) -> HttpResponse:
    form = RegisterForm(request.POST or None, member=member)
    if form.is_valid():
        title = f"Register {form.cleaned_data['folder']}"
        job = job_start(
            project=member.project, kind="recordings.register", title=title, user=member.user, **form.cleaned_data
        )
        return redirect(job)
    return render(request, "recordings/register.html", {"form": form})


@project_view(MANAGERS)
def folders(request: HttpRequest, member: Membership) -> HttpResponse:
    typed = request.GET.get("folder", "")
    up, inside = folders_near(member.user, typed)
    return render(request, "recordings/_folders.html", {"up": up, "folders": inside, "typed": typed})
