"""When the agreement model is fitted again."""

from django.db.models import Max

from apps.accounts.models import User
from apps.jobs.models import Job, State
from apps.jobs.services import job_start
from apps.projects.models import Project

KIND = "agreement.refit"
FEWEST_NEW_REVIEWS = 20
MOST_NEW_REVIEWS = 500


def refit_is_due(project: Project) -> bool:
    """After a tenth more verdicts: often while each one matters, seldom when there are thousands."""
    newest = project.model_versions.aggregate(last=Max("last_review_id"), count=Max("review_count"))
    wanted = min(max((newest["count"] or 0) // 10, FEWEST_NEW_REVIEWS), MOST_NEW_REVIEWS)
    return project.reviews.filter(pk__gt=newest["last"] or 0)[wanted - 1 :].exists()


def refit_start(*, project: Project, user: User | None = None) -> Job:
    waiting = project.jobs.filter(kind=KIND, state=State.QUEUED).first()
    return waiting or job_start(project=project, kind=KIND, title="Fit the agreement model", user=user)


def refit_if_due(*, project: Project) -> None:
    if not refit_is_due(project):
        return
    last = project.jobs.filter(kind=KIND).order_by("pk").last()
    # A fit that failed, or that had nothing to fit, is not tried again on every verdict.
    since = project.reviews.filter(created_at__gt=last.created_at) if last else project.reviews.all()
    if not (last and last.is_active) and since[FEWEST_NEW_REVIEWS - 1 :].exists():
        refit_start(project=project)
