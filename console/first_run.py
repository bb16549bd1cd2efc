"""The one-time link that creates the administrator. There is no default password."""

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from console.errors import RefusedError


def is_pending() -> bool:
    return not User.objects.exists()


def setup_path() -> str | None:
    return reverse("console:setup", args=[_token()]) if is_pending() else None


def is_token(text: str) -> bool:
    return constant_time_compare(text, _token())


def create_administrator(username: str, password: str) -> User:
    with transaction.atomic(), connection.cursor() as cursor:
        # Of two people who hold the link, only the first gets an account.
        cursor.execute("select pg_advisory_xact_lock(hashtext('splitdeck first run'))")
        if not is_pending():
            raise RefusedError("The administrator already exists. Log in instead.")
        return User.objects.create_superuser(username, password=password)


def _token() -> str:
    return salted_hmac("splitdeck first run", "", algorithm="sha256").hexdigest()[:32]
