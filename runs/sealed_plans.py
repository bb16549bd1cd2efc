"""Plans as they are stored: JSON in which passwords are encrypted, and large parts are kept once for all runs."""

from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from django.apps import apps
from django.db import connection, models

from connections.secrets import seal, unseal
from engine.sources import Secret

LARGE_BYTES = 20_000
_PART = "stored part"

T = TypeVar("T")


class PlanPart(models.Model):
    """Such as a location's mapping rules, which would otherwise be copied into every run."""

    digest = models.CharField(max_length=64, primary_key=True)
    json = models.BinaryField()

    def __str__(self) -> str:
        return self.digest


def freeze(plan: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.to_builtins(plan, enc_hook=lambda secret: seal(secret.text))
    return {name: _set_aside(value) for name, value in fields.items()}


def thaw(stored: dict[str, Any], type_: type[T], reveal: Callable[[str], str] = unseal) -> T:
    fields = {name: _part(it[_PART]) if isinstance(it, dict) and _PART in it else it for name, it in stored.items()}
    return msgspec.convert(fields, type_, dec_hook=lambda _, sealed: Secret(reveal(sealed)))


def columns_with_plans() -> list[tuple[str, str]]:
    return [
        (model._meta.db_table, field.name)
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if field.name in ("sealed_plan", "completed_plan")
    ]


def unused_parts() -> list[str]:
    used = (
        f"""select jsonb_path_query({column}, '$.*."{_PART}"') #>> '{{}}' from {table}"""
        for table, column in columns_with_plans()
    )
    with connection.cursor() as cursor:
        cursor.execute(" except ".join([f"select digest from {PlanPart._meta.db_table}", *used]))
        return [digest for (digest,) in cursor.fetchall()]


def _set_aside(value: Any) -> Any:
    if len(encoded := msgspec.json.encode(value)) < LARGE_BYTES:
        return value
    digest = sha256(encoded).hexdigest()
    if not PlanPart.objects.filter(pk=digest).exists():
        PlanPart.objects.bulk_create([PlanPart(digest, encoded)], ignore_conflicts=True)
    return {_PART: digest}


@lru_cache(maxsize=4)
def _part(digest: str) -> Any:
    return msgspec.json.decode(PlanPart.objects.get(pk=digest).json)
