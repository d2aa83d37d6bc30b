from django.http import HttpRequest
from django.middleware.csrf import get_token


def csrf_cookie(request: HttpRequest) -> dict[str, str]:
    """Make sure that the cookie is there: scripts send it back from pages that have no form."""
    get_token(request)
    return {}
