from typing import Any

from rest_framework import serializers

from apps.taxonomy.api import TaxonSerializer
from apps.transcription.models import NOISE_CHANNELS, NOISE_KINDS, NOISE_LEVELS, VOCALIZATIONS, Draft, Rejection
from pamqa.api import FiniteField

LONGEST_NOTE = 2000
describe_taxon = TaxonSerializer().to_representation


class DraftSerializer(serializers.Serializer):
    key = serializers.UUIDField(read_only=True)
    version = serializers.IntegerField(
        min_value=0, max_value=2**53, required=False, help_text="If given, only a higher one changes the box."
    )
    is_deleted = serializers.BooleanField(default=False)
    species = serializers.CharField(
        max_length=200, required=False, allow_null=True, allow_blank=True, help_text="A code or a name."
    )
    start_s = FiniteField(min_value=0)
    end_s = FiniteField(min_value=0)
    low_hz = FiniteField(min_value=0)
    high_hz = FiniteField(min_value=0)
    channel = serializers.IntegerField(min_value=0, required=False, allow_null=True)
    individual = serializers.IntegerField(min_value=1, max_value=9999, default=1)
    abundance = serializers.RegexField(
        r"^([1-9][0-9]{0,3}|TMTT|CI [123])$",
        default="1",
        error_messages={"invalid": "An abundance is a whole number, TMTT (too many to count), or CI 1 to CI 3."},
    )
    vocalization = serializers.ChoiceField(list(VOCALIZATIONS), default="song")
    needs_review = serializers.BooleanField(default=False)
    comment = serializers.CharField(max_length=LONGEST_NOTE, default="", allow_blank=True)
    level_db = serializers.FloatField(read_only=True, allow_null=True)

    def to_representation(self, draft: Draft) -> dict[str, Any]:
        taxon = describe_taxon(draft.species) if draft.species else None
        extras = {"taxon": taxon, "species": taxon and taxon["species"], "was_submitted": draft.tag_id is not None}
        return super().to_representation(draft) | extras


class OneNoiseSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(list(NOISE_KINDS))
    level = serializers.ChoiceField(list(NOISE_LEVELS))
    channel = serializers.ChoiceField(list(NOISE_CHANNELS), default="both")


class NoiseSerializer(serializers.Serializer):
    noise = serializers.ListField(child=OneNoiseSerializer(), max_length=3 * len(NOISE_KINDS))
    note = serializers.CharField(max_length=LONGEST_NOTE, default="", allow_blank=True)


class RejectionSerializer(serializers.Serializer):
    reason = serializers.ChoiceField(Rejection.values)
    note = serializers.CharField(max_length=LONGEST_NOTE, default="", allow_blank=True)
