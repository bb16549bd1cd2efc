"""Only someone with a shell on the server may point a definition at its environment or its files."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from console.errors import RefusedError

FROM_ENVIRONMENT = re.compile(r"\$\{(\w+)\}")

_has_shell = ContextVar("has shell", default=False)


@contextmanager
def from_the_shell() -> Iterator[None]:
    token = _has_shell.set(True)
    try:
        yield
    finally:
        _has_shell.reset(token)


def check_shell(wish: str, field: str) -> None:
    if not _has_shell.get():
        raise RefusedError(f"Only `splitdeck apply`, on the server, can {wish}.", field)


def from_environment(name: str, field: str) -> str:
    check_shell(f"read ${{{name}}} from the environment", field)
    if name not in os.environ:
        raise RefusedError(f"The environment variable {name} is not set.", field)
    return os.environ[name]
