import uuid

import msgspec
from django.db import models

from console.models import Definition
from dtp.generation.entries import STANDARD
from dtp.generation.settings import Settings, settings_of
from integrations.filters import Filter


class Version(msgspec.Struct, frozen=True):
    """What a DTP says, now or when it was generated."""

    settings: Settings
    filters: tuple[Filter, ...]


class Generation(models.TextChoices):
    NOT_GENERATED = "not_generated", "Not generated"
    GREEN = "green", "Generated"
    CHANGED = "changed", "Changed since generation"


class Dtp(models.Model):
    """Loads one partition of an object from one of its sources."""

    key = models.UUIDField(default=uuid.uuid4, unique=True)  # stands for it in target databases
    target = models.ForeignKey(Definition, models.CASCADE, related_name="+")
    source = models.CharField(max_length=40)  # the id of one of the target's `dtps`
    partition = models.CharField(max_length=40)  # likewise of one of its partitions
    template = models.ForeignKey(Definition, models.PROTECT, null=True, related_name="+")  # none is Standard
    settings = models.JSONField()
    filters = models.JSONField(default=list)  # user-defined
    agreed = models.JSONField()  # each setting as it was when the DTP and its template last had it alike
    changes = models.JSONField(default=dict)  # who last changed each setting, and when
    given = models.JSONField(default=list)  # the settings that a definitions file last named
    generated = models.JSONField(null=True)  # the settings and filters with which it runs
    generation = models.JSONField(null=True)  # who generated it, and when

    class Meta:
        ordering = ("id",)
        verbose_name = "DTP"
        verbose_name_plural = "DTPs"

    def __str__(self) -> str:
        return f"DTP {self.pk}"

    @property
    def template_name(self) -> str:
        return self.template.name if self.template else STANDARD

    @property
    def status(self) -> Generation:
        if self.generated is None:
            return Generation.NOT_GENERATED
        return Generation.GREEN if self.generated == self.to_generate else Generation.CHANGED

    @property
    def to_generate(self) -> dict[str, object]:
        return {"settings": self.settings, "filters": self.filters}

    @property
    def present(self) -> Version:
        return Version(settings_of(self.settings), msgspec.convert(self.filters, tuple[Filter, ...]))

    @property
    def running(self) -> Version | None:
        return msgspec.convert(self.generated, Version) if self.generated else None


class TemplateChanges(models.Model):
    template = models.OneToOneField(Definition, models.CASCADE, primary_key=True, related_name="+")
    changes = models.JSONField(default=dict)  # who last changed each setting, and when

    def __str__(self) -> str:
        return f"Changes of template {self.pk}"
