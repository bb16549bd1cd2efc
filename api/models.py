import hashlib
import secrets
from datetime import datetime

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

TOKEN_START = "splitdeck_"


class Token(models.Model):
    """Acts as its user. Only a digest of it is stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(cls, user: User, name: str, expires_at: datetime | None = None) -> str:
        text = TOKEN_START + secrets.token_urlsafe(32)
        cls.objects.create(user=user, name=name, digest=cls.digest_of(text), expires_at=expires_at)
        return text

    @staticmethod
    def digest_of(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()


class IdempotencyKey(models.Model):
    """Lasts as long as its run."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200)
    request = models.JSONField()
    run = models.ForeignKey("runs.Run", models.CASCADE, null=True, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("user", "key"), name="one_run_a_key"),)

    def __str__(self) -> str:
        return self.key
