from django.db import models

from console.models import Definition


class ExchangeRate(models.Model):
    table = models.ForeignKey(Definition, models.CASCADE, related_name="+", db_index=False)
    period = models.CharField(max_length=200)
    source = models.CharField(max_length=10)
    target = models.CharField(max_length=10)
    average = models.DecimalField(max_digits=30, decimal_places=18, null=True)
    ending = models.DecimalField(max_digits=30, decimal_places=18, null=True)

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(fields=("table", "target", "period", "source"), name="one_rate_a_pair_and_period"),
        )

    def __str__(self) -> str:
        return f"{self.source} to {self.target} for {self.period}"
