from django.conf import settings
from django.db import models
from django.utils import timezone


class UserGroup(models.Model):
    """Operators and viewers see only what their groups are granted."""

    name = models.CharField(max_length=200, unique=True)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="user_groups", blank=True)
    granted = models.ManyToManyField("console.Definition", related_name="granted_to", blank=True)
    has_everything = models.BooleanField(default=False)  # that can be granted, now and later

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class FailedLogin(models.Model):
    username = models.TextField()  # a digest: people type passwords there by mistake
    address = models.TextField()
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Failed login from {self.address}"
