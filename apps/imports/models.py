from pathlib import Path

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.urls import reverse

from apps.accounts.models import User
from apps.jobs.models import Job
from apps.projects.models import Project
from apps.tags.models import Source


class State(models.TextChoices):
    PREVIEW = "preview", "Not imported yet"
    STORING = "storing", "Unfinished"
    DONE = "done", "Imported"
    UNDOING = "undoing", "Being undone"
    PARTLY_UNDONE = "partly_undone", "Partly undone"
    UNDONE = "undone"


class Import(models.Model):
    """One table, folder or zip, from its preview to its undoing."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="imports")
    kind = models.CharField(max_length=20)
    name = models.CharField(max_length=300)
    path = models.TextField()
    #: The user's answers: clock_zone, author, site, species and mapping.
    options = models.JSONField(default=dict)
    started_by = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    state = models.CharField(max_length=15, choices=State, default=State.PREVIEW)
    #: The latest of its jobs. An import by command has none.
    job = models.ForeignKey(Job, null=True, on_delete=models.SET_NULL, related_name="+")
    source = models.ForeignKey(Source, null=True, on_delete=models.SET_NULL, related_name="+")
    #: Of the preview, and then of the import.
    result = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    undo_summary = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("imports:detail", args=[self.project.slug, self.pk])

    @property
    def is_busy(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def can_be_undone(self) -> bool:
        return self.state not in (State.PREVIEW, State.UNDONE) and not self.is_busy

    @property
    def upload_folder(self) -> Path:
        """Where files from a browser wait until they have been imported."""
        return settings.PAMQA_HOME / "tables" / str(self.project.uid) / str(self.pk)


class Change(models.Model):
    """What one step of an import did to the rows of one model, which is what undoing it needs."""

    record = models.ForeignKey(Import, on_delete=models.CASCADE, related_name="changes")
    model = models.CharField(max_length=60)
    added = models.JSONField(default=list)
    #: For each row that was there before: its id, and its changed fields as they were and as they became.
    edited = models.JSONField(default=list, encoder=DjangoJSONEncoder)

    def __str__(self) -> str:
        return f"Changes to {self.model}"


class Remark(models.Model):
    """A line of an import's report: a refused row, a file that was not read, or something to know of a row."""

    record = models.ForeignKey(Import, on_delete=models.CASCADE, related_name="remarks")
    file = models.TextField(blank=True)
    line = models.BigIntegerField(null=True)
    reason = models.TextField()

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line is not None else ""
        return ", ".join(filter(None, (self.file, line))) if self.file else line.capitalize()
