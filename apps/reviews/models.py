from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.projects.models import Person, Project
from apps.recordings.models import Recording
from apps.tags.models import Tag
from apps.taxonomy.models import Species


class Verdict(models.TextChoices):
    AGREE = "agree"
    DISAGREE = "disagree"
    CANNOT_VERIFY = "cannot_verify", "Cannot verify"
    UNDO = "undo", "Withdrawn"


class Review(models.Model):
    """One verdict. Rows are only ever added: a change of mind or an undo is a new one."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="reviews")
    tag = models.ForeignKey(Tag, on_delete=models.PROTECT, related_name="reviews")
    reviewer = models.ForeignKey(Person, on_delete=models.PROTECT, related_name="reviews")
    draw = models.ForeignKey("draws.Draw", null=True, on_delete=models.SET_NULL, related_name="reviews")
    verdict = models.CharField(max_length=15, choices=Verdict)
    #: What the sound really is, when the verdict is to disagree.
    species = models.ForeignKey(Species, null=True, on_delete=models.PROTECT, related_name="+")
    amended = models.JSONField(null=True)
    comment = models.TextField(blank=True)
    seconds = models.FloatField(null=True)
    in_bulk = models.BooleanField(default=False)
    #: A manager's decision, which outweighs any count of verdicts.
    is_ruling = models.BooleanField(default=False)
    #: Made up by the sender, so that a message that arrives twice is stored once.
    key = models.UUIDField(null=True, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    #: Whether this is its reviewer's standing verdict on the tag. Kept by apps.reviews.settling.
    is_current = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(verdict="disagree", species__isnull=False) | (~Q(verdict="disagree") & Q(species=None)),
                name="only_a_disagreement_names_a_species",
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_verdict_display()} by {self.reviewer}"


class RecordingCheck(models.Model):
    """A drawn recording, to be gone through whole for the animals that its tags missed."""

    draw = models.ForeignKey("draws.Draw", on_delete=models.CASCADE, related_name="checks")
    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="checks")
    position = models.PositiveIntegerField()
    inclusion_probability = models.FloatField()
    checker = models.ForeignKey(Person, null=True, on_delete=models.PROTECT, related_name="+")
    held_until = models.DateTimeField(null=True)
    skipped_by = models.ManyToManyField(Person, related_name="skipped_checks")
    done_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Check of {self.recording}"
