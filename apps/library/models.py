from django.db import models
from django.urls import reverse

from apps.projects.models import Person, Project
from apps.tags.models import Tag
from apps.taxonomy.models import Species


class ReferenceClip(models.Model):
    """A known example of a species from outside the project's own recordings. It is never a record."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="reference_clips")
    species = models.ForeignKey(Species, on_delete=models.PROTECT, related_name="reference_clips")
    name = models.CharField(max_length=300)
    credit = models.CharField(max_length=300, blank=True)
    path = models.TextField()
    fingerprint = models.CharField(max_length=32)
    duration_s = models.FloatField()
    sample_rate = models.PositiveIntegerField()
    channels = models.PositiveSmallIntegerField()
    time_expansion = models.FloatField(default=1)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["species", "fingerprint"], name="clip_is_kept_once")]

    def __str__(self) -> str:
        return self.name

    @property
    def media_url(self) -> str:
        return reverse("library:audio", args=[self.pk]).removesuffix("audio/")


class Star(models.Model):
    """Marks a verified tag as a good example of its species."""

    tag = models.OneToOneField(Tag, on_delete=models.CASCADE, related_name="star")
    given_by = models.ForeignKey(Person, on_delete=models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"Star on {self.tag}"
