"""A candidate's pages: the exams on offer, the exam screen, and the result."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.exams.api import question_shown
from apps.exams.marking import attempts_expire, marked_answers, results_by_species
from apps.exams.models import Attempt
from apps.exams.qualification import requirement_of, standings
from apps.exams.sitting import attempt_start, obstacle
from apps.exams.sounds import top_hz_of
from apps.projects.access import project_view
from apps.projects.models import Membership
from pamqa.errors import Refusal

SOUNDS_A_PAGE = 24


@project_view()
def exam_list(request: HttpRequest, member: Membership) -> HttpResponse:
    project = member.project
    standing = next((standing for standing in standings(project) if standing.member == member), None)
    attempts = list(member.person.exam_attempts.select_related("exam__project"))
    rows = []
    exams = project.exams.annotate(size=Count("items", filter=Q(items__is_withdrawn=False)))
    for exam in exams.order_by("is_practice", "-pk"):
        mine = [attempt for attempt in attempts if attempt.exam_id == exam.pk]
        if exam.is_open or mine or member.is_manager:
            rows.append(
                {
                    "exam": exam,
                    "finished": [attempt for attempt in mine if attempt.finished_at][-5:],
                    "running": next((attempt for attempt in mine if not attempt.finished_at), None),
                    "obstacle": obstacle(exam, member, mine),
                }
            )
    context = {"rows": rows, "standing": standing, "requirement": requirement_of(project)}
    return render(request, "exams/list.html", context)


@require_POST
@project_view()
def exam_start(request: HttpRequest, member: Membership, exam_id: int) -> HttpResponse:
    try:
        return redirect(attempt_start(exam=get_object_or_404(member.project.exams, pk=exam_id), member=member))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("exams:list", member.project.slug)


@never_cache
@project_view()
def attempt_page(request: HttpRequest, member: Membership, attempt_id: int) -> HttpResponse:
    attempts_expire(project=member.project)
    visible = Attempt.objects.filter(exam__project=member.project).select_related("exam", "person")
    attempt = get_object_or_404(visible if member.is_manager else visible.filter(person=member.person), pk=attempt_id)
    exam, is_own = attempt.exam, attempt.person == member.person
    context: dict[str, object] = {"attempt": attempt, "exam": exam, "is_own": is_own}
    if is_own and not attempt.finished_at:
        return render(request, "exams/take.html", context)

    answers = sorted(marked_answers(attempt), key=lambda answer: answer.is_right)
    if attempt.finished_at:
        context |= {"right": sum(answer.is_right for answer in answers), "asked": len(answers)}
    if is_own and attempt.counts:
        context["obstacle"] = obstacle(exam, member, list(exam.attempts.filter(person=member.person)))
    if attempt.shows_feedback or (member.is_manager and attempt.finished_at):
        page, top_hz = Paginator(answers, SOUNDS_A_PAGE).get_page(request.GET.get("page")), top_hz_of(exam.items.all())
        sounds = [(answer, question_shown(answer, top_hz)) for answer in page]
        context |= {"by_species": results_by_species(answers), "page": page, "sounds": sounds}
    return render(request, "exams/result.html", context)
