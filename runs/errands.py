"""Work that the coordinator does on other threads, so that slow or broken work holds up nothing else."""

import logging
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor

from django.db import connection

logger = logging.getLogger(__name__)


class Errands:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._busy: dict[Hashable, Future[None]] = {}

    def start(self, key: Hashable, work: Callable[[], object]) -> None:
        """Does nothing while earlier work with the same key goes on."""
        self._busy = {other: errand for other, errand in self._busy.items() if not errand.done()}
        if key not in self._busy:
            self._busy[key] = self._pool.submit(_do, key, work)


# What other apps have the coordinator see to, twice a second. Each only looks, and hands any work to the errands.
DUTIES: list[Callable[[Errands], None]] = []


def _do(key: Hashable, work: Callable[[], object]) -> None:
    try:
        work()
    except Exception:
        logger.exception("The coordinator could not see to %s", key)
    finally:
        connection.close()
