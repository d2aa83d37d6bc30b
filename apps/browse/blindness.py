"""What a verifier may not see of a tag before giving their own verdict."""

from collections.abc import Sequence

from apps.draws.models import DrawnTag
from apps.projects.models import Membership, Role
from apps.reviews.models import Review
from apps.tags.models import Status, Tag


def works_blind(member: Membership) -> bool:
    return member.role == Role.VERIFIER and member.project.is_blind


def sealed_ids(member: Membership, tags: Sequence[Tag]) -> set[int]:
    """The tags that could still come to this member, and whose author, risk and verdicts are therefore kept back."""
    if not works_blind(member):
        return set()
    others = [tag for tag in tags if not tag.is_by(member.person)]
    sealed = {tag.pk for tag in others if tag.status in (Status.UNREVIEWED, Status.PENDING)}
    sealed |= set(DrawnTag.objects.filter(tag__in=others, is_open=True).values_list("tag", flat=True))
    answered = Review.objects.filter(tag__in=sealed, reviewer__user=member.user, is_current=True)
    return sealed - set(answered.values_list("tag", flat=True))
