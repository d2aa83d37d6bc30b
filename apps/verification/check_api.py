"""The endpoints of the whole-recording screen."""

from uuid import UUID

from django.db.models import Max
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.reviews.models import RecordingCheck
from apps.tags.models import Status
from apps.tags.serializers import BoxSerializer, TagSerializer, sound_of
from apps.taxonomy.api import TaxonSerializer
from apps.verification.api import QueueView
from apps.verification.checks import check_finish, check_skip, check_take, checks_awaiting, missed_add, missed_remove
from apps.verification.serializers import served
from pamqa.api import FiniteField, validated
from pamqa.template_filters import site_time


class MissedSerializer(BoxSerializer):
    species = serializers.CharField(max_length=200)
    start_s = FiniteField(min_value=0)
    end_s = FiniteField(min_value=0)


class NextRecording(QueueView):
    @extend_schema(responses={200: OpenApiTypes.OBJECT, 204: None})
    def get(self, request: Request, queue_id: int) -> Response:
        """Lease the next whole recording, with all its tags. No content at the end."""
        queue, member = self.queue, self.member
        if (taken := check_take(queue=queue, member=member)) is None:
            return Response(status=204)
        check, open_places = taken
        recording, open_ids = check.recording, {place.tag_id for place in open_places}
        related = ("tag__species", "tag__author", "tag__recording__site")
        places = list(queue.draw.items.filter(tag__recording=recording).select_related(*related))
        own = member.person.reviews.filter(tag__recording=recording, is_current=True).select_related("species")
        verdicts = {
            review.tag_id: {
                "verdict": review.verdict,
                "species": review.species and TaxonSerializer(review.species).data,
            }
            for review in own
        }
        tags = [
            row | {"is_open": row["tag"] in open_ids, "own": verdicts.get(row["tag"])}
            for row in served(places, member, request, with_nearby=False)
        ]
        rest = recording.tags.of_origin(queue.draw.origin) | recording.tags.filter(status=Status.ADDED)
        describe = TagSerializer(context={"request": request}).to_representation
        for tag in rest.exclude(pk__in=[place.tag_id for place in places]).select_related("species"):
            mine = tag.status == Status.ADDED and tag.author_id == member.person_id
            tags.append(describe(tag) | {"added": tag.status == Status.ADDED, "key": tag.external_id if mine else None})
        return Response(
            {
                "check": check.pk,
                "recording": recording.name,
                "site": str(recording.site or ""),
                "recorded_at": site_time(recording.local_start) if recording.clock else "",
                "sound": sound_of(recording),
                "listened_s": recording.tasks.aggregate(longest=Max("duration_s"))["longest"],
                "methods": sorted(set(recording.tasks.exclude(method="").values_list("method", flat=True))),
                "left": checks_awaiting(queue, member).count(),
                "tags": tags,
            },
            headers={"Cache-Control": "no-store"},
        )


class CheckView(QueueView):
    @property
    def check(self) -> RecordingCheck:
        return get_object_or_404(self.queue.draw.checks, pk=self.kwargs["check_id"])


class Done(CheckView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, queue_id: int, check_id: int) -> Response:
        """Say that every tag has its verdict and that every missed animal is added."""
        check_finish(queue=self.queue, member=self.member, check=self.check)
        return Response(status=204)


class SkipRecording(CheckView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, queue_id: int, check_id: int) -> Response:
        """Leave a recording to the others."""
        check_skip(queue=self.queue, member=self.member, check=self.check)
        return Response(status=204)


class Missed(CheckView):
    @extend_schema(request=MissedSerializer, responses={204: None})
    def put(self, request: Request, queue_id: int, check_id: int, key: UUID) -> Response:
        """Add an animal that the tags missed, under a key of your own making."""
        box = validated(MissedSerializer, request.data)
        missed_add(member=self.member, check=self.check, key=str(key), species_name=box.pop("species"), box=box)
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, queue_id: int, check_id: int, key: UUID) -> Response:
        """Take back an animal that the caller added."""
        missed_remove(member=self.member, check=self.check, key=str(key))
        return Response(status=204)
