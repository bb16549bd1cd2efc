from django.db import models

from console.models import Definition
from engine.hierarchy_checks import MAX_NAME_CHARACTERS


class DimensionMember(models.Model):
    """One place in a dimension's tree. Siblings stand in the order of their ids."""

    dimension = models.ForeignKey(Definition, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=MAX_NAME_CHARACTERS)
    parent = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True)  # empty at the top
    alias = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True)
    shared = models.BooleanField(default=False)
    calculated = models.BooleanField(default=False)
    valid_from = models.DateField(null=True)
    valid_to = models.DateField(null=True)

    class Meta:
        ordering = ("id",)
        indexes = (
            models.Index(fields=("dimension", "parent", "id"), name="members_by_parent"),
            models.Index(fields=("dimension", "name"), name="members_by_name"),
        )

    def __str__(self) -> str:
        return self.name
