from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import LoadError, TransientError


class RefusedError(Exception):
    """A request that is turned down before anything changes. The text is for the administrator."""

    def __init__(self, reason: str, field: str = "") -> None:
        super().__init__(reason)
        self.field = field  # the path of the key at fault, such as `target.key`, so that a form can mark it


EXPLAINED = (RefusedError, LoadError, TransientError)  # their text is fit to show on a page


@contextmanager
def refusing(field: str = "") -> Iterator[None]:
    """Before a run, what the engine finds wrong is a refusal."""
    try:
        yield
    except LoadError as error:
        raise RefusedError(str(error), field) from None
