from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.library.examples import examples_of
from apps.library.models import Star
from apps.projects.access import VERIFIERS, membership_of
from apps.taxonomy.names import SpeciesIndex

EXAMPLES_EACH = 3
MOST_SPECIES = 8


@extend_schema(parameters=[OpenApiParameter("species", many=True)], responses=OpenApiTypes.OBJECT)
@api_view()
def examples(request: Request, slug: str) -> Response:
    """Up to three confirmed examples of each species named, from the project and its reference library."""
    index = SpeciesIndex(membership_of(request.user, VERIFIERS, project__slug=slug).project)
    named = {name: index.find(name) for name in request.query_params.getlist("species")[:MOST_SPECIES]}
    return Response({name: examples_of(species, EXAMPLES_EACH) if species else [] for name, species in named.items()})


@extend_schema(request=None, responses={204: None})
@api_view(["PUT", "DELETE"])
def star(request: Request, slug: str, tag_id: int) -> Response:
    """Star a verified tag as a good example, or take its star away."""
    member = membership_of(request.user, VERIFIERS, project__slug=slug)
    tag = get_object_or_404(member.project.tags, pk=tag_id)
    if request.method == "PUT":
        Star.objects.get_or_create(tag=tag, defaults={"given_by": member.person})
    else:
        Star.objects.filter(tag=tag).delete()
    return Response(status=204)
