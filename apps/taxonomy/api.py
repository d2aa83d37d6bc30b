from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.projects.access import membership_of
from apps.taxonomy.names import species_search


class TaxonSerializer(serializers.Serializer):
    species = serializers.SerializerMethodField(help_text="The name to send in a verdict.")
    common_name = serializers.CharField()
    scientific_name = serializers.CharField()
    code = serializers.CharField()

    def get_species(self, taxon: Any) -> str:
        return taxon.scientific_name or taxon.code or taxon.common_name


@extend_schema(parameters=[OpenApiParameter("q")], responses=TaxonSerializer(many=True))
@api_view()
def search(request: Request, slug: str) -> Response:
    """Search the project's species and the world list by code, common or scientific name."""
    member = membership_of(request.user, project__slug=slug)
    return Response(TaxonSerializer(species_search(member.project, request.GET.get("q", "")), many=True).data)
