"""The two calls of a resumable upload."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.projects.access import MANAGERS, membership_of
from apps.recordings.models import UploadedFile
from apps.recordings.uploads import PIECE_BYTES, received_bytes, upload_append, upload_begin
from pamqa.api import validated
from pamqa.errors import Refusal


class UploadOfferSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=2000, trim_whitespace=False, help_text="With its folders, as Pond/a.wav.")
    size = serializers.IntegerField(min_value=0)
    mark = serializers.CharField(max_length=200, help_text="Any text that differs when the contents do: a checksum.")


class UploadPieceSerializer(serializers.Serializer):
    offset = serializers.IntegerField(min_value=0)


class UploadStateSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    received = serializers.SerializerMethodField(help_text="The offset of the next piece.")
    state = serializers.CharField(help_text="partial, arrived or registered.")

    def get_received(self, file: UploadedFile) -> int:
        return received_bytes(file)


class UploadOffer(APIView):
    @extend_schema(request=UploadOfferSerializer, responses=UploadStateSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Announce a recording. Announcing it again tells how much of it has arrived."""
        member = membership_of(request.user, MANAGERS, project__slug=slug)
        file = upload_begin(member=member, **validated(UploadOfferSerializer, request.data))
        return Response(UploadStateSerializer(file).data)


class UploadPiece(APIView):
    @extend_schema(
        parameters=[UploadPieceSerializer], request={"application/octet-stream": bytes}, responses=UploadStateSerializer
    )
    def put(self, request: Request, slug: str, file_id: int) -> Response:
        """Send the next piece, of at most 8 MiB. A piece at any other offset changes nothing."""
        member = membership_of(request.user, MANAGERS, project__slug=slug)
        file = get_object_or_404(member.project.uploaded_files, pk=file_id)
        offset = validated(UploadPieceSerializer, request.query_params)["offset"]
        piece = request.stream.read(PIECE_BYTES + 1) if request.stream else b""
        if len(piece) > PIECE_BYTES:
            raise Refusal(f"A piece has at most {PIECE_BYTES:,} bytes.")
        return Response(UploadStateSerializer(upload_append(member=member, file=file, offset=offset, piece=piece)).data)
