"""Who is making the present change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_author: ContextVar[str | Callable[[], str]] = ContextVar("author", default="Splitdeck")


@contextmanager
def changed_by(author: str | Callable[[], str]) -> Iterator[None]:
    token = _author.set(author)
    try:
        yield
    finally:
        _author.reset(token)


def author() -> str:
    known = _author.get()
    return known if isinstance(known, str) else known()
