from typing import Any
from urllib.parse import urlencode

from rest_framework import serializers

from apps.tags.models import Tag
from pamqa.api import FiniteField
from pamqa.audio.clip import playback_slowdown
from pamqa.template_filters import site_time

CONTEXT_S = 1.5
ULTRASONIC_CONTEXT_S = 0.1
LONGEST_VIEW_S = 60
USUAL_TOP_HZ = 12_000


class BoxSerializer(serializers.Serializer):
    start_s = FiniteField(min_value=0, required=False)
    end_s = FiniteField(min_value=0, required=False)
    low_hz = FiniteField(min_value=0, max_value=500_000, required=False, allow_null=True)
    high_hz = FiniteField(min_value=0, max_value=500_000, required=False, allow_null=True)
    vocalization = serializers.CharField(max_length=40, required=False, allow_blank=True)
    abundance = serializers.CharField(max_length=40, required=False, allow_blank=True)


def sound_of(recording: Any, high_hz: float | None = None) -> dict[str, Any] | None:
    """What a browser needs to draw and play any part of a recording, or of a reference clip."""
    if not recording.path or not recording.sample_rate:
        return None
    slowdown = playback_slowdown(recording.sample_rate, high_hz)
    nyquist_hz = recording.sample_rate / 2
    wanted_hz = max(USUAL_TOP_HZ * slowdown, (high_hz or 0) * 1.15)
    return {
        "url": recording.media_url,
        "duration_s": recording.duration_s,
        "channels": recording.channels,
        "nyquist_hz": nyquist_hz,
        "top_hz": round(min(nyquist_hz, wanted_hz)),
        "slowdown": slowdown,
    }


class TagSerializer(serializers.Serializer):
    """A tag as it was made, with nothing of who made it or what anyone thinks of it."""

    tag = serializers.IntegerField()
    recording = serializers.CharField()
    site = serializers.CharField()
    recorded_at = serializers.CharField()
    start_s = serializers.FloatField()
    end_s = serializers.FloatField()
    low_hz = serializers.FloatField(allow_null=True)
    high_hz = serializers.FloatField(allow_null=True)
    species = serializers.CharField(help_text="The scientific name, or the code where there is none.")
    common_name = serializers.CharField()
    code = serializers.CharField()
    vocalization = serializers.CharField()
    abundance = serializers.CharField()
    spectrogram_url = serializers.URLField(allow_null=True, help_text="Null while the recording has no audio.")
    audio_url = serializers.URLField(allow_null=True)
    sound = serializers.DictField(allow_null=True)

    def to_representation(self, tag: Tag) -> dict[str, Any]:
        recording = tag.recording
        box = tag.as_amended if self.context.get("amended") else tag.as_tagged
        sound = sound_of(recording, box["high_hz"])
        return {
            "tag": tag.pk,
            "recording": recording.name,
            "site": str(recording.site or ""),
            "recorded_at": site_time(recording.local_start) if recording.clock else "",
            **box,
            "species": tag.species.written_name,
            "common_name": str(tag.species),
            "code": tag.species.code,
            **self._media(box, sound),
            "sound": sound,
        }

    def _media(self, box: dict[str, Any], sound: dict[str, Any] | None) -> dict[str, str | None]:
        if sound is None:
            return {"spectrogram_url": None, "audio_url": None}
        margin_s = CONTEXT_S if sound["slowdown"] == 1 else ULTRASONIC_CONTEXT_S
        start_s = max(0, box["start_s"] - margin_s)
        end_s = max(min(box["end_s"] + margin_s, sound["duration_s"], start_s + LONGEST_VIEW_S), start_s + 0.05)
        span = urlencode({"start_s": round(start_s, 4), "end_s": round(end_s, 4)})
        base = self.context["request"].build_absolute_uri(sound["url"])
        return {
            "spectrogram_url": f"{base}spectrogram/?{span}&high_hz={sound['top_hz']}",
            "audio_url": f"{base}audio/?{span}&slowdown={sound['slowdown']}",
        }
