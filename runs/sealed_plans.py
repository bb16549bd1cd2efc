"""Plans as they are stored: JSON in which passwords are encrypted."""

from typing import Any

import msgspec

from connections.secrets import seal, unseal
from engine.plan import LoadPlan, Secret


def freeze(plan: LoadPlan) -> Any:
    return msgspec.to_builtins(plan, enc_hook=lambda secret: seal(secret.text))


def thaw(stored: Any) -> LoadPlan:
    return msgspec.convert(stored, LoadPlan, dec_hook=lambda _, sealed: Secret(unseal(sealed)))
