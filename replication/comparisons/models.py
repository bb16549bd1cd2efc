import msgspec
from django.db import models

from engine.replication.findings import Findings


class Comparison(models.Model):
    """The latest comparison of a replication's source and target."""

    definition = models.OneToOneField("console.Definition", models.CASCADE, primary_key=True, related_name="comparison")
    run = models.ForeignKey("runs.Run", models.SET_NULL, null=True, related_name="+")
    found = models.JSONField(null=True)
    found_at = models.DateTimeField(null=True)
    repaired = models.BigIntegerField(null=True)  # rows, if a repair came just before

    def __str__(self) -> str:
        return f"The comparison of the {self.definition}"

    @property
    def findings(self) -> Findings | None:
        return msgspec.convert(self.found, Findings) if self.found else None
