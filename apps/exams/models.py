from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from apps.projects.models import Person, Project
from apps.tags.models import Tag

USUAL_ITEMS = 80
MOST_ITEMS = 300
USUAL_PASS_PERCENT = 80
#: An answer given as the time runs out still has to cross the network.
GRACE = timedelta(seconds=10)


def _between(low: int, high: int) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


class Requirement(models.Model):
    """Whether a project gives tasks only to those who passed. A project with no row does not."""

    project = models.OneToOneField(Project, on_delete=models.CASCADE, related_name="+")
    is_required = models.BooleanField("Give tasks only to those who have passed", default=False)
    pass_percent = models.PositiveSmallIntegerField(
        "pass mark for scores from elsewhere (%)", default=USUAL_PASS_PERCENT, validators=_between(1, 100)
    )

    def __str__(self) -> str:
        return f"Exam requirement of {self.project}"


class Exam(models.Model):
    project = models.ForeignKey(Project, on_delete=models.CASCADE, related_name="exams")
    name = models.CharField(max_length=200)
    is_practice = models.BooleanField(default=False)
    is_open = models.BooleanField(default=False)
    pass_percent = models.PositiveSmallIntegerField(
        "pass mark (%)", default=USUAL_PASS_PERCENT, validators=_between(1, 100)
    )
    time_limit_min = models.PositiveSmallIntegerField(
        "time limit (minutes)", null=True, blank=True, validators=_between(1, 7 * 24 * 60)
    )
    attempts_allowed = models.PositiveSmallIntegerField(default=2, validators=_between(1, 20))
    retake_after_days = models.PositiveSmallIntegerField("days before a retake", default=7, validators=_between(0, 365))

    class Meta:
        ordering = ["is_practice", "-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("exams:detail", args=[self.project.slug, self.pk])


class Item(models.Model):
    """A sound of a known species, cut into a file of its own.

    Species are kept as names, not as rows of the project's list: members can read that list, and a new row in it
    would tell them what was uploaded.
    """

    exam = models.ForeignKey(Exam, on_delete=models.CASCADE, related_name="items")
    species_key = models.CharField(max_length=400)
    species_name = models.CharField(max_length=200)
    #: Other answers that count as right: their names, by key.
    alternatives = models.JSONField(default=dict)
    vocalization = models.TextField(blank=True)
    #: A withdrawn item stays for those who answered it, but counts in no score.
    is_withdrawn = models.BooleanField(default=False)

    file_name = models.CharField(max_length=40)
    duration_s = models.FloatField()
    is_ultrasonic = models.BooleanField(default=False)
    #: Which sound in the clip is meant: start_s, end_s, low_hz and high_hz, drawn loosely.
    box = models.JSONField(null=True)

    tag = models.ForeignKey(Tag, null=True, on_delete=models.SET_NULL, related_name="+")
    #: The recording or uploaded file that it was cut from, and where. For managers only.
    source_name = models.CharField(max_length=300)
    source_fingerprint = models.CharField(max_length=32)
    source_start_s = models.FloatField(default=0)
    credit = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["species_name", "pk"]

    def __str__(self) -> str:
        return self.species_name

    @property
    def path(self) -> Path:
        return settings.PAMQA_HOME / "exams" / self.file_name

    def accepts(self, species_key: str) -> bool:
        return species_key == self.species_key or species_key in self.alternatives


class Attempt(models.Model):
    """One person's sitting of an exam, or round of practice."""

    exam = models.ForeignKey(Exam, on_delete=models.CASCADE, related_name="attempts")
    person = models.ForeignKey(Person, on_delete=models.CASCADE, related_name="exam_attempts")
    #: False for practice and for a manager, who can read the answers.
    counts = models.BooleanField()
    started_at = models.DateTimeField(default=timezone.now)
    deadline = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    percent = models.FloatField(null=True)
    is_released = models.BooleanField(default=False)

    class Meta:
        ordering = ["started_at", "pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["exam", "person"], condition=Q(finished_at=None), name="one_attempt_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{self.person} at {self.exam}"

    def get_absolute_url(self) -> str:
        return reverse("exams:attempt", args=[self.exam.project.slug, self.pk])

    @property
    def is_running(self) -> bool:
        return self.finished_at is None and (self.deadline is None or timezone.now() <= self.deadline + GRACE)

    @property
    def has_passed(self) -> bool:
        return self.percent is not None and self.percent >= self.exam.pass_percent

    @property
    def shows_feedback(self) -> bool:
        return self.finished_at is not None and (self.is_released or not self.counts)


class Answer(models.Model):
    """An item's place in an attempt, and what the candidate said. The browser knows the item by this place alone."""

    attempt = models.ForeignKey(Attempt, on_delete=models.CASCADE, related_name="answers", db_index=False)
    item = models.ForeignKey(Item, on_delete=models.CASCADE, related_name="answers")
    number = models.PositiveSmallIntegerField()
    #: Empty with a time of answering is "I don't know".
    species_key = models.CharField(max_length=400, blank=True)
    species_name = models.CharField(max_length=200, blank=True)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["attempt", "number"], name="one_answer_in_a_place")]

    def __str__(self) -> str:
        return self.species_name

    @property
    def is_right(self) -> bool:
        return self.item.accepts(self.species_key)


class ExamScore(models.Model):
    person = models.ForeignKey(Person, on_delete=models.CASCADE, related_name="exam_scores")
    percent = models.FloatField()
    taken_on = models.DateField()
    #: None for a score from elsewhere.
    attempt = models.OneToOneField(Attempt, null=True, on_delete=models.RESTRICT, related_name="+")

    class Meta:
        ordering = ["taken_on"]
        constraints = [
            models.CheckConstraint(condition=Q(percent__gte=0, percent__lte=100), name="exam_score_is_a_percentage"),
            models.UniqueConstraint(fields=["person", "taken_on"], name="one_exam_score_a_day"),
        ]

    def __str__(self) -> str:
        return f"{self.percent:g}% on {self.taken_on}"
