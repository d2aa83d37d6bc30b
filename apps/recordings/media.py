"""A recording's pictures and sound, for members only."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from apps.recordings.models import Recording
from pamqa.api import FiniteField, validated
from pamqa.audio.clip import wav_clip

_cache: LRUCache = LRUCache(maxsize=settings.PAMQA_CACHE_MB * 2**20, getsizeof=len)


class SpanSerializer(serializers.Serializer):
    start_s = FiniteField(min_value=-3600)
    end_s = FiniteField(min_value=0)
    even = serializers.BooleanField(
        default=False, help_text="Take levels from the whole recording, so that neighbouring stretches match."
    )


class ClipSerializer(SpanSerializer):
    slowdown = serializers.IntegerField(min_value=1, max_value=100, default=1)


class SpectrogramSerializer(SpanSerializer):
    low_hz = FiniteField(min_value=0, default=0)
    high_hz = FiniteField(min_value=1, max_value=500_000, default=12_000)
    width = serializers.IntegerField(min_value=16, max_value=4096, default=1400)
    height = serializers.IntegerField(min_value=16, max_value=2048, default=512)
    fft_size = serializers.IntegerField(min_value=16, max_value=16_384, required=False)
    channel = serializers.IntegerField(min_value=0, required=False, help_text="From 0. All of them if left out.")


class AnyAccept(DefaultContentNegotiation):
    """The answer is a picture or a sound whatever the caller accepts, and an error is JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


@cached(_cache, lock=Lock())
def _made(make: Callable[..., bytes], path: str, fingerprint: str, **options: Any) -> bytes:
    return make(Path(path), **options)


class MediaView(APIView):
    content_negotiation_class = AnyAccept
    #: Anything with a project, a path, a fingerprint and a time expansion.
    model: Any = Recording

    def answer(self, make: Callable[..., bytes], asked: type[SpanSerializer], content_type: str) -> HttpResponse:
        visible = self.model.objects.filter(project__memberships__user=self.request.user.pk)
        fields = visible.values_list("path", "fingerprint", "time_expansion")
        path, fingerprint, time_expansion = get_object_or_404(fields, pk=self.kwargs["recording_id"])
        if not path:
            raise NotFound("This recording has no audio yet. Register the folder that holds it.")
        options = validated(asked, self.request.query_params)
        content = _made(make, path, fingerprint, time_expansion=time_expansion, **options)
        return HttpResponse(content, content_type=content_type, headers={"Cache-Control": "private, max-age=600"})


class Spectrogram(MediaView):
    @extend_schema(parameters=[SpectrogramSerializer], responses={(200, "image/jpeg"): bytes})
    def get(self, request: Request, recording_id: int) -> HttpResponse:
        """A grey picture, dark where loud, that spans exactly the times and frequencies asked for."""
        from pamqa.audio.spectrogram import render

        return self.answer(render, SpectrogramSerializer, "image/jpeg")


class Clip(MediaView):
    @extend_schema(parameters=[ClipSerializer], responses={(200, "audio/wav"): bytes})
    def get(self, request: Request, recording_id: int) -> HttpResponse:
        """A stretch of the recording as 16-bit WAV."""
        return self.answer(wav_clip, ClipSerializer, "audio/wav")
