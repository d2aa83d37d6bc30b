"""The pages that verifiers work in. Their scripts get everything else from the API."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.draws.models import Strategy
from apps.projects.access import VERIFIERS, project_view
from apps.projects.models import Membership
from apps.verification.models import Queue


def _queue(member: Membership, queue_id: int) -> Queue:
    return get_object_or_404(Queue.objects.open_to(member).select_related("draw"), pk=queue_id)


@project_view(VERIFIERS)
def review(request: HttpRequest, member: Membership, queue_id: int) -> HttpResponse:
    return render(request, "verification/review.html", {"queue": _queue(member, queue_id)})


@project_view(VERIFIERS)
def grid(request: HttpRequest, member: Membership, queue_id: int) -> HttpResponse:
    queue = _queue(member, queue_id)
    if queue.draw.is_sample:
        return redirect(queue.work_url)
    return render(request, "verification/grid.html", {"queue": queue})


@project_view(VERIFIERS)
def listen(request: HttpRequest, member: Membership, queue_id: int) -> HttpResponse:
    queue = _queue(member, queue_id)
    if queue.draw.strategy != Strategy.RECORDINGS:
        return redirect(queue.work_url)
    return render(request, "verification/listen.html", {"queue": queue})
