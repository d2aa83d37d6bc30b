from datetime import UTC, datetime, timedelta, timezone
from typing import Self

from django.db import models
from django.urls import reverse

from apps.projects.models import Project, Site
from pamqa.zones import parse_zone


def local_start(clock: str, utc_offset_s: int | None, zone: str) -> datetime | None:
    """A recording's start in the site's zone, else in the recorder's. It is naive while the clock's zone is unknown."""
    if not clock:
        return None
    reading = datetime.fromisoformat(clock)
    if utc_offset_s is None:
        return reading
    start = reading.replace(tzinfo=timezone(timedelta(seconds=utc_offset_s)))
    return start.astimezone(parse_zone(zone)) if zone else start


class RecordingQuerySet(models.QuerySet["Recording"]):
    def with_audio(self) -> Self:
        return self.exclude(path="")

    def without_zone(self) -> Self:
        return self.filter(started_at=None).exclude(clock="")


class Recording(models.Model):
    """A stretch of sound from one site. It may be known from a table before its audio is."""

    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="recordings", db_index=False)
    site = models.ForeignKey(Site, null=True, on_delete=models.PROTECT, related_name="recordings", db_index=False)
    name = models.CharField(max_length=300)
    #: The name without its extension, in matching form: tables and files seldom agree on more.
    stem = models.CharField(max_length=600)

    #: What the recorder's clock read at the start, in ISO 8601 with no offset.
    clock = models.CharField(max_length=26, blank=True)
    utc_offset_s = models.IntegerField(null=True)
    started_at = models.DateTimeField(null=True)
    time_source = models.CharField(max_length=10, blank=True)

    path = models.TextField(blank=True)
    attached_at = models.DateTimeField(null=True)
    fingerprint = models.CharField(max_length=32, blank=True, db_index=True)
    duration_s = models.FloatField(null=True)
    sample_rate = models.PositiveIntegerField(null=True)
    channels = models.PositiveSmallIntegerField(null=True)
    time_expansion = models.FloatField(default=1)
    device = models.TextField(blank=True)
    metadata = models.TextField(blank=True)
    remark = models.TextField(blank=True)

    objects = RecordingQuerySet.as_manager()

    class Meta:
        indexes = [
            # These two serve RecordingIndex, which matches files and table rows to recordings.
            models.Index(fields=["project", "stem"], name="recording_by_name"),
            models.Index(fields=["site", "clock"], name="recording_by_slot"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("browse:recording", args=[self.project.slug, self.pk])

    @property
    def media_url(self) -> str:
        """What `spectrogram/` and `audio/` follow."""
        return reverse("recordings:audio", args=[self.pk]).removesuffix("audio/")

    @property
    def local_start(self) -> datetime | None:
        return local_start(self.clock, self.utc_offset_s, (self.site and self.site.timezone) or self.project.timezone)

    def set_start(self, start: datetime, source: str) -> None:
        offset = start.utcoffset()
        self.clock = start.replace(tzinfo=None).isoformat()
        self.utc_offset_s = None if offset is None else int(offset.total_seconds())
        self.started_at = None if offset is None else start.astimezone(UTC)
        self.time_source = source
