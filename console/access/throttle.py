"""Slows the guessing of passwords, on the login page and in the API alike."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.signals import user_login_failed
from django.core.exceptions import ValidationError
from django.db.models import Count, Q
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from console.models import FailedLogin

WINDOW = timedelta(minutes=15)
# One address cannot lock a user out for everyone, nor one user an office.
LIMITS = {"both": 5, "user": 50, "from_address": 100}


class ThrottledError(ValidationError):
    """The login form shows it as it shows a wrong password."""


class ThrottledBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **others: Any
    ) -> Any:
        user, address = Q(username=_digest(username)), Q(address=_address(request))
        failures = FailedLogin.objects.filter(at__gt=timezone.now() - WINDOW).aggregate(
            both=Count("pk", filter=user & address),
            user=Count("pk", filter=user),
            from_address=Count("pk", filter=address),
        )
        if any(failures[name] >= limit for name, limit in LIMITS.items()):
            raise ThrottledError(f"Too many failed logins. Try again in {WINDOW.seconds // 60} minutes.")
        return super().authenticate(request, username, password, **others)


@receiver(user_login_failed)
def _count_failure(credentials: dict[str, Any], request: HttpRequest | None = None, **_: object) -> None:
    FailedLogin.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    FailedLogin.objects.create(username=_digest(credentials.get("username")), address=_address(request))


def forget_failures(username: str) -> None:
    FailedLogin.objects.filter(username=_digest(username)).delete()


def _digest(username: object) -> str:
    return salted_hmac("failed login", str(username), algorithm="sha256").hexdigest()


def _address(request: HttpRequest | None) -> str:
    return str(request.META.get("REMOTE_ADDR", "")) if request else ""
