import zlib
from typing import Any

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone


class Version(models.Model):
    """One change to a definition, with the definition as it was afterwards. It outlives the definition."""

    class Event(models.TextChoices):
        FOUND = "found", "As it was"  # when the home began to keep a history
        CREATED = "created"
        CHANGED = "changed"
        DELETED = "deleted"

    key = models.UUIDField()  # of the definition
    kind = models.CharField(max_length=40)
    name = models.CharField(max_length=200)
    event = models.CharField(max_length=10, choices=Event)
    author = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    # Until it is sealed, the definition itself holds its content, so an edit of one rule in 50,000 stays quick.
    open_in = models.BigIntegerField(null=True)  # the transaction that made it
    packed = models.BinaryField(null=True)
    secrets = models.TextField(default="")  # a digest, which shows only that they were set again
    uses = models.JSONField(default=list)  # the kind, name and key of each definition that it names
    summary = models.TextField(default="")

    class Meta:
        ordering = ("-id",)
        indexes = (
            models.Index(fields=("key", "-id")),
            models.Index(fields=("key",), condition=models.Q(open_in__isnull=False), name="open_versions"),
        )

    def __str__(self) -> str:
        return f'{self.kind} "{self.name}"'

    def get_absolute_url(self) -> str:
        return reverse("history:detail", args=[self.pk])

    @property
    def content(self) -> dict[str, Any] | None:
        """As an export shows it, without secrets."""
        return msgspec.json.decode(zlib.decompress(self.packed)) if self.packed else None

    @content.setter
    def content(self, content: dict[str, Any] | None) -> None:
        self.packed = zlib.compress(msgspec.json.encode(content), 3) if content else None

    @property
    def previous(self) -> "Version | None":
        return Version.objects.filter(key=self.key, pk__lt=self.pk).first()
