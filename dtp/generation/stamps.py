"""Who changed something, and when."""

from datetime import datetime
from typing import Any

import msgspec
from django.utils import timezone

from console.authors import author


class Stamp(msgspec.Struct, frozen=True):
    by: str
    at: datetime


def stamped() -> Any:
    """As JSON holds it."""
    return msgspec.to_builtins(Stamp(author(), timezone.now()))


def read_stamp(stored: object) -> Stamp | None:
    return msgspec.convert(stored, Stamp) if stored else None
