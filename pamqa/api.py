import math
from typing import Any

from rest_framework import serializers, views
from rest_framework.response import Response

from pamqa.errors import Refusal


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    """Answer a service's refusal as a bad request."""
    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, status=400)
    return views.exception_handler(error, context)


class FiniteField(serializers.FloatField):
    """A number, which NaN is not: it would pass every bound."""

    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not math.isfinite(value):
            self.fail("invalid")
        return value


def validated(serializer_class: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    serializer = serializer_class(data=data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
