from django.db import models
from django.db.models import Q

from apps.projects.models import Person


class ExamScore(models.Model):
    person = models.ForeignKey(Person, on_delete=models.CASCADE, related_name="exam_scores")
    percent = models.FloatField()
    taken_on = models.DateField()

    class Meta:
        ordering = ["taken_on"]
        constraints = [
            models.CheckConstraint(condition=Q(percent__gte=0, percent__lte=100), name="exam_score_is_a_percentage"),
            models.UniqueConstraint(fields=["person", "taken_on"], name="one_exam_score_a_day"),
        ]

    def __str__(self) -> str:
        return f"{self.percent:g}% on {self.taken_on}"
