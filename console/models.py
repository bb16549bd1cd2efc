import uuid
from typing import Any

import msgspec
from django.db import models
from django.urls import reverse

from console.access.models import FailedLogin, UserGroup
from console.history.models import Version
from console.kinds import KINDS

__all__ = ["Definition", "FailedLogin", "UserGroup", "Version"]


class Definition(models.Model):
    """Anything that an administrator defines, stored as its validated spec. `console.kinds` says how to read it."""

    kind = models.CharField(max_length=40)
    name = models.CharField(max_length=200)
    key = models.UUIDField(default=uuid.uuid4, unique=True)  # stands for it in target databases
    body = models.JSONField()
    updated_at = models.DateTimeField(auto_now=True)
    uses = models.ManyToManyField("self", symmetrical=False, related_name="used_by")

    class Meta:
        ordering = ("kind", "name")
        constraints = (models.UniqueConstraint(fields=("kind", "name"), name="one_definition_a_name"),)

    def __str__(self) -> str:
        return f'{self.kind} "{self.name}"'

    def get_absolute_url(self) -> str:
        return reverse(f"{KINDS[self.kind].section}:detail", args=[self.pk])

    def exported(self) -> dict[str, Any] | None:
        """As a definitions file says it: with the parts that are kept in tables of their own, and without secrets."""
        kind = KINDS[self.kind]
        spec = msgspec.convert(self.body, kind.spec)
        for attachment in kind.attachments:
            spec = attachment.exported(self.pk, spec)
        if kind.bulk:
            spec = msgspec.structs.replace(spec, **{kind.bulk.field: kind.bulk.read(self.pk)})
        return msgspec.json.decode(msgspec.json.encode(kind.exported(spec)))  # type: ignore[no-any-return]
