"""When Python looks for garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Imports make little garbage, and what they make stays. Looking through it slows every start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_seldom() -> None:
    """By default Python looks for cycles after each 700 new objects, which is half the time of reading 50,000 rules."""
    gc.set_threshold(50_000)
