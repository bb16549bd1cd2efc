"""Holds source snapshots for loads whose bundles are still to run."""

import logging
import threading

from django.db import connection

from engine.errors import LoadError, TransientError
from engine.postgres.fence import Claim
from engine.postgres.source import snapshot
from engine.sources import TableSource
from runs.models import Load

logger = logging.getLogger(__name__)


class SnapshotHolders:
    def __init__(self) -> None:
        self._releases: dict[tuple[int, str], threading.Event] = {}

    def release_all(self) -> None:
        while self._releases:
            self._releases.popitem()[1].set()

    def reconcile(self) -> None:
        offers = {
            (load.pk, load.offered_snapshot): load for load in Load.objects.exclude(offered_snapshot="").order_by()
        }
        for ended in self._releases.keys() - offers.keys():
            self._releases.pop(ended).set()
        for offer, load in offers.items():
            # A snapshot that an earlier coordinator held is gone; its bundles find that out, and start over.
            if offer not in self._releases and not load.snapshot:
                self._releases[offer] = threading.Event()
                threading.Thread(target=_hold, args=[load, self._releases[offer]], daemon=True).start()


def _hold(load: Load, released: threading.Event) -> None:
    source = load.plan.source
    assert isinstance(source, TableSource)
    try:
        with snapshot(source, Claim(load.key, load.epoch).label, joining=load.offered_snapshot) as held:
            Load.objects.filter(pk=load.pk, offered_snapshot=load.offered_snapshot).update(snapshot=held.export())
            connection.close()
            released.wait()
    except (LoadError, TransientError) as error:
        logger.warning("Could not hold the snapshot of load %s: %s", load.pk, error)
    finally:
        connection.close()
