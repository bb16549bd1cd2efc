from django.conf import settings
from django.db import models

from console.models import Definition


class PovLock(models.Model):
    location = models.ForeignKey(Definition, models.PROTECT, related_name="+")
    category = models.ForeignKey(Definition, models.PROTECT, related_name="+")
    period = models.ForeignKey(Definition, models.PROTECT, related_name="+")
    locked_by = models.CharField(max_length=150)
    locked_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "lock"
        constraints = (models.UniqueConstraint(fields=("category", "period", "location"), name="one_lock_a_pov"),)

    def __str__(self) -> str:
        return f"{self.location.name}, {self.category.name}, {self.period.name}"


class LockChange(models.Model):
    """Who locked or unlocked what. It holds names, so that it outlives the definitions."""

    locked = models.BooleanField()
    category = models.CharField(max_length=200)
    periods = models.JSONField()  # pairs of a period's name and the names of its locations
    count = models.PositiveIntegerField()
    by = models.CharField(max_length=150)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return f"{self.by} {'locked' if self.locked else 'unlocked'} {self.count:,} of {self.category}"

    def blocks(self) -> list[tuple[list[str], tuple[str, ...]]]:
        """Periods that had the same locations, and those locations."""
        periods: dict[tuple[str, ...], list[str]] = {}
        for period, locations in self.periods:
            periods.setdefault(tuple(locations), []).append(period)
        return [(names, locations) for locations, names in periods.items()]


class UserDefault(models.Model):
    """A user's own default point of view."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    location = models.ForeignKey(Definition, models.SET_NULL, null=True, related_name="+")
    category = models.ForeignKey(Definition, models.SET_NULL, null=True, related_name="+")
    period = models.ForeignKey(Definition, models.SET_NULL, null=True, related_name="+")
    relative_period = models.CharField(max_length=10, blank=True)  # current or previous, in place of a period

    def __str__(self) -> str:
        return f"{self.user}'s default point of view"
