from dataclasses import asdict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agreement.rates import Population
from apps.projects.access import membership_of
from apps.tags.models import Origin
from pamqa.api import validated


class SourceSerializer(serializers.Serializer):
    source = serializers.ChoiceField(Origin.choices, default=Origin.HUMAN)  # type: ignore[assignment]


class RateSerializer(serializers.Serializer):
    estimate = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class ErrorRatesSerializer(serializers.Serializer):
    original = RateSerializer(help_text="The share of tags that were wrong as tagged, with its 95% interval.")
    remaining = RateSerializer(help_text="The share still wrong after the corrections so far.")
    basis = serializers.ChoiceField(["measured", "partly_measured", "predicted"])
    measured_share = serializers.FloatField(help_text="The share of tags that are reviewed or sampled.")
    tags = serializers.IntegerField()
    reviewed = serializers.IntegerField()
    errors_found = serializers.FloatField()
    errors_left = serializers.FloatField()


@extend_schema(parameters=[SourceSerializer], responses=ErrorRatesSerializer)
@api_view()
def error_rate(request: Request, slug: str) -> Response:
    """The project's false-positive rate, as proportions."""
    member = membership_of(request.user, project__slug=slug)
    origin = validated(SourceSerializer, request.query_params)["source"]
    if (rates := Population(member.project, origin).overall()) is None:
        raise NotFound(f"The project has no {origin} tags to rate. Choose with ?source=human or ?source=machine.")
    return Response(asdict(rates))
