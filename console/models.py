import uuid

from django.db import models
from django.urls import reverse

from console.kinds import KINDS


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
