from django.db import models

from console.models import Definition
from engine.mappings import PRECEDENCE, RULE_TYPES, Rule, RuleType


class MappingRule(models.Model):
    """One of a location's rules. `integrations.locations.store` writes them, with their checks."""

    location = models.ForeignKey(Definition, models.CASCADE, related_name="+", db_index=False)
    column = models.CharField(max_length=63)
    precedence = models.SmallIntegerField(choices=[(PRECEDENCE[name], label) for name, label in RULE_TYPES.items()])
    source = models.TextField()
    target = models.TextField()
    flip_sign = models.BooleanField(default=False)
    order = models.IntegerField(default=0)
    valid_from = models.DateField(null=True)
    valid_to = models.DateField(null=True)
    description = models.TextField(default="")

    class Meta:
        ordering = ("column", "precedence", "order", "id")
        indexes = (models.Index(fields=("location", "column", "precedence", "order", "id"), name="rules_as_tried"),)

    def __str__(self) -> str:
        return f"{self.column}: {self.source} → {self.target}"

    @property
    def type(self) -> RuleType:
        return list(RULE_TYPES)[self.precedence]

    @property
    def planned(self) -> Rule:
        return Rule(self.type, self.source, self.target, self.flip_sign, self.order, self.valid_from, self.valid_to)

    @property
    def type_label(self) -> str:
        return RULE_TYPES[self.type]
