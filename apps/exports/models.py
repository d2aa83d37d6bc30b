import uuid
from pathlib import Path

from django.conf import settings
from django.db import models

from apps.jobs.models import Job
from apps.projects.models import Project


class Export(models.Model):
    """A finished file, kept so that it can be downloaded again."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="exports")
    job = models.OneToOneField(Job, on_delete=models.CASCADE, related_name="export")
    uid = models.UUIDField(default=uuid.uuid4)
    file_name = models.CharField(max_length=200)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.file_name

    @property
    def path(self) -> Path:
        return settings.PAMQA_HOME / "exports" / str(self.uid)
