"""Changes to users that must not lock everyone out."""

from django.contrib.auth.models import User
from django.db import transaction

from console.access.throttle import forget_failures
from console.errors import RefusedError


def save_user(user: User) -> None:
    with transaction.atomic():
        # Locked, so that two administrators cannot demote each other at the same moment.
        administrators = User.objects.filter(is_superuser=True, is_active=True).select_for_update(no_key=True)
        others = [each for each in administrators.order_by("pk") if each.pk != user.pk]
        if not others and not (user.is_superuser and user.is_active):
            raise RefusedError("This is the last active administrator. Make someone else an administrator first.")
        user.save(update_fields=("is_superuser", "is_staff", "is_active") if user.pk else None)


def set_password(user: User, password: str) -> None:
    """Ends the user's sessions, and any wait that wrong passwords have caused."""
    user.set_password(password)
    user.save(update_fields=["password"])
    forget_failures(user.username)
