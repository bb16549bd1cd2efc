"""What all of a console's processes must agree on, whichever machines they run on."""

import secrets
from contextlib import suppress

from django.conf import settings
from django.db import models, transaction

from runs.membership import MARKS, check_inbox, check_key


class Deployment(models.Model):
    """There is one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    key_proof = models.TextField(default="")
    # Names a file in the inbox. It changes every minute, so that a copy of the inbox soon stops passing for it.
    inbox_mark = models.TextField(default="")
    warehouse_port = models.PositiveIntegerField(null=True)  # that the stored plans name
    held_since = models.DateTimeField(null=True)  # the time of a restored backup, until automatic starts are resumed
    swept_at = models.DateTimeField(null=True)  # None while a clean-up is wanted at once
    swept = models.TextField(default="")  # what the last one did, in words
    last_deleted_run = models.BigIntegerField(default=0)
    deleted_before = models.DateTimeField(null=True)  # runs that ended earlier may have been deleted

    def __str__(self) -> str:
        return "The deployment"

    @classmethod
    def present(cls) -> "Deployment":
        return next(iter(cls.objects.raw("select * from runs_deployment")), None) or cls()

    @classmethod
    def change(cls, **values: object) -> None:
        cls.objects.update_or_create(pk=1, defaults=values)

    def check_process(self) -> None:
        """Refuses one that has another key or inbox."""
        check_key(self.key_proof, settings.SECRET_KEY)
        if settings.IS_SHARED:
            check_inbox(self.inbox_mark, settings.INBOX)


def mark_inbox(adopt: bool = False) -> None:
    with transaction.atomic():
        deployment, _ = Deployment.objects.select_for_update().get_or_create(pk=1)
        if not adopt:
            check_inbox(deployment.inbox_mark, settings.INBOX)
        previous, deployment.inbox_mark = deployment.inbox_mark, secrets.token_hex(16)
        mark = settings.INBOX / MARKS / deployment.inbox_mark
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
        deployment.save(update_fields=["inbox_mark"])
        for other in mark.parent.iterdir():
            if other.name not in (previous, mark.name):  # a process may just have read the previous one's name
                with suppress(FileNotFoundError):
                    other.unlink()
