"""Who is calling. No cookie counts here, so another site cannot make a browser call the API."""

from datetime import timedelta

from django.contrib import auth
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBasicAuth, HttpBearer

from api.models import Token


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return _acting(request, _owner(token))


class Basic(HttpBasicAuth):
    """The password may be a token, which is also much quicker to check."""

    def authenticate(self, request: HttpRequest, username: str, password: str) -> User | None:
        if "\0" in username:
            return None
        if (owner := _owner(password)) and owner.username == username:
            return _acting(request, owner)
        return _acting(request, auth.authenticate(request, username=username, password=password))


def _owner(text: str) -> User | None:
    now = timezone.now()
    valid = Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), user__is_active=True)
    if not (token := valid.select_related("user").filter(digest=Token.digest_of(text)).first()):
        return None
    if not token.used_at or now - token.used_at > timedelta(minutes=1):
        Token.objects.filter(pk=token.pk).update(used_at=now)
    return token.user


def _acting(request: HttpRequest, user: User | None) -> User | None:
    if user:
        request.user = user
    return user
