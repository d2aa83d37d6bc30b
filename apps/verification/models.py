from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from apps.accounts.models import User
from apps.draws.models import Draw, Strategy
from apps.projects.models import Membership, Project
from apps.tags.models import Tag


class QueueQuerySet(models.QuerySet["Queue"]):
    def open_to(self, member: Membership) -> Self:
        queues = self.filter(project=member.project)
        if member.is_manager:
            return queues
        return queues.filter(Q(assignees=None) | Q(assignees=member.user)) if member.can_verify else self.none()


class Queue(models.Model):
    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="queues")
    draw = models.OneToOneField(Draw, on_delete=models.CASCADE, related_name="queue")
    name = models.CharField(max_length=200)
    #: With nobody assigned, every verifier of the project may work it.
    assignees = models.ManyToManyField(User, blank=True, related_name="+")
    is_closed = models.BooleanField(default=False)

    objects = QueueQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("verification:detail", args=[self.project.slug, self.pk])

    @property
    def work_url(self) -> str:
        screen = "verification:listen" if self.draw.strategy == Strategy.RECORDINGS else "verification:review"
        return reverse(screen, args=[self.project.slug, self.pk])


class Lease(models.Model):
    """A tag is one verifier's for a while, whichever queues it is in. A lapsed lease stays, as proof of serving."""

    tag = models.ForeignKey(Tag, on_delete=models.CASCADE, related_name="leases", db_index=False)
    queue = models.ForeignKey(Queue, on_delete=models.CASCADE, related_name="leases")
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tag", "user"], name="one_lease_a_tag_and_person")]

    def __str__(self) -> str:
        return f"Tag {self.tag_id} with {self.user}"


class Skip(models.Model):
    """A verifier passed a tag over. It stays open to the others."""

    queue = models.ForeignKey(Queue, on_delete=models.CASCADE, related_name="skips")
    tag = models.ForeignKey(Tag, on_delete=models.CASCADE, related_name="skips")
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "user", "tag"], name="tag_is_skipped_once")]

    def __str__(self) -> str:
        return f"Tag {self.tag_id} skipped by {self.user}"
