from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.models import User
from apps.accounts.requests import SignedInRequest
from apps.accounts.services import sign_in_tokens, token_create


@never_cache
@login_not_required
def sign_in_by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is not None and user == request.user:
        return redirect("dashboard:start")
    if user is None or not sign_in_tokens.check_token(user, token):
        return render(request, "accounts/link_expired.html", status=404)
    # Only a POST uses the link up, so that a chat program's preview of it does not.
    if request.method != "POST":
        return render(request, "accounts/link.html", {"account": user})
    login(request, user)
    request.session["came_by_link"] = True
    return redirect("dashboard:start")


def account(request: SignedInRequest) -> HttpResponse:
    knows_password = request.user.has_usable_password() and not request.session.get("came_by_link")
    form_class = PasswordChangeForm if knows_password else SetPasswordForm
    form = form_class(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop("came_by_link", None)
        messages.success(request, "Your password is saved.")
        return redirect("accounts:account")
    return render(request, "accounts/account.html", {"form": form})


@never_cache
@require_POST
def token_add(request: SignedInRequest) -> HttpResponse:
    return render(request, "accounts/token.html", {"token": token_create(user=request.user)})


@require_POST
def token_revoke(request: SignedInRequest, token_id: int) -> HttpResponse:
    get_object_or_404(request.user.api_tokens, pk=token_id).delete()
    messages.success(request, "The token no longer works.")
    return redirect("accounts:account")
