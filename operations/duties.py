"""What the leading coordinator does now and then."""

import logging
import time
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from console.errors import RefusedError
from runs import heartbeat
from runs.deployment import Deployment, mark_inbox
from runs.errands import DUTIES, Errands

MARK_SECONDS = 60
SWEEP_EVERY = timedelta(hours=1)

logger = logging.getLogger(__name__)


class Upkeep:
    def __init__(self) -> None:
        self._mark_at = self._look_at = 0.0

    def __call__(self, errands: Errands) -> None:
        now = time.monotonic()
        if now >= self._mark_at:
            self._mark_at = now + MARK_SECONDS
            errands.start("the inbox's mark", _renew_mark)
        if now >= self._look_at:
            self._look_at = now + 2
            swept_at = Deployment.present().swept_at
            if not swept_at or swept_at < timezone.now() - SWEEP_EVERY:
                errands.start("the clean-up", _sweep)


def _renew_mark() -> None:
    try:
        mark_inbox(adopt=not settings.IS_SHARED)
    except RefusedError as error:
        logger.error("The coordinator stops, so that another can lead. %s", error)
        heartbeat.stop()


def _sweep() -> None:
    from operations.retention.sweeping import sweep  # commands need not load it

    sweep(timezone.now())


DUTIES.append(Upkeep())
