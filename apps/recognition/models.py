from django.db import models

from apps.recordings.models import Recording
from apps.tags.models import Source


class AnalysedPiece(models.Model):
    """A stretch of a recording that a run has finished, stored together with its detections."""

    run = models.ForeignKey(Source, on_delete=models.CASCADE, related_name="pieces", db_index=False)
    recording = models.ForeignKey(Recording, on_delete=models.CASCADE, related_name="analysed_pieces")
    start_s = models.FloatField()
    end_s = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "recording", "start_s"], name="piece_is_analysed_once")]

    def __str__(self) -> str:
        return f"{self.recording} from {self.start_s:g} s"
