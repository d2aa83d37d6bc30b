from django.db import models

from apps.projects.models import Project
from apps.tags.models import Origin


class ModelVersion(models.Model):
    """One fit of the agreement model. Every version is kept, because draws name the one that they used."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="model_versions")
    origin = models.CharField(max_length=10, choices=Origin)
    number = models.PositiveIntegerField()
    review_count = models.PositiveIntegerField()
    last_review_id = models.BigIntegerField()
    #: A digest of what was fitted. The same input again makes no new version.
    fingerprint = models.CharField(max_length=64)
    risk_model = models.JSONField()
    time_model = models.JSONField()
    report = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "origin", "number"], name="version_is_numbered_once")]

    def __str__(self) -> str:
        return f"Version {self.number}"
