"""The planner's page: what a number of hours would find, and what a target would cost."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe

from apps.agreement.risk import Risk
from apps.projects.access import MANAGERS, project_view
from apps.projects.models import Membership
from apps.tags.models import Status
from apps.tags.queries import chosen_origin, origins_of
from apps.verification.drawing import LARGEST_QUEUE
from apps.verification.forms import STRATEGY_HINTS, PlanForm
from pamqa.stats.planning import STRATEGY_LABELS, effort_curves, recommend


@project_view(MANAGERS)
def plan(request: HttpRequest, member: Membership) -> HttpResponse:
    from pamqa.stats import figures

    project = member.project
    origin = chosen_origin(request, project)
    form = PlanForm(request.GET)
    risk, rated = Risk(project, origin), project.tags.of_origin(origin).rated()
    tags = risk.frame(rated.filter(status=Status.UNREVIEWED))
    context: dict[str, Any] = {"form": form, "origin": origin, "origins": origins_of(project), "open": tags.height}
    if tags.height and form.is_valid():
        hours, target = form.cleaned_data["hours"], form.cleaned_data["target"]
        kept, errors = rated.exclude(status=Status.REJECTED).count(), float(tags["risk"].sum())
        curves = effort_curves(tags.with_columns(tags["seconds"] * project.verdicts_to_settle))
        wanted = None if target is None else errors - target / 100 * kept
        offered = {strategy: curve for strategy, curve in curves.items() if strategy in STRATEGY_HINTS}
        plans = recommend(offered, hours=hours, errors_to_find=wanted)
        context |= {
            "rate_now": errors / kept,
            "errors": errors,
            "is_met": wanted is not None and wanted <= 0,
            "falls_short": wanted is not None and plans[0].errors < wanted - 0.5,
            "plans": [
                {
                    "plan": plan,
                    "label": STRATEGY_LABELS[plan.strategy],
                    "size": min(plan.size, LARGEST_QUEUE),
                    "seconds": plan.minutes * 60,
                    "rate_after": max(errors - plan.errors, 0) / kept,
                }
                for plan in plans
            ],
            "pace": risk.times.remark,
            "share_figure": mark_safe(figures.share_found_figure(curves)),
            "time_figure": mark_safe(figures.time_to_find_figure(curves, plans[0])),
        }
    return render(request, "verification/plan.html", context)
