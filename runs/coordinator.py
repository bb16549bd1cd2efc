"""Sets right what crashes leave wrong. One coordinator leads at a time; any other waits to take over."""

import logging
import time
from contextlib import suppress

from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone
from redis import RedisError

from console.history.recording import has_open_versions, seal_open_versions
from runs import heartbeat, signals
from runs.deployment import Deployment
from runs.errands import DUTIES, Errands
from runs.health import forget_the_dead
from runs.leadership import wait_to_lead
from runs.leases import expire_leases
from runs.lock_waits import LockWatch
from runs.models import Process
from runs.notifications.delivery import deliver_due
from runs.queue import enqueue_due
from runs.schedules.firing import fire_due
from runs.settling import clean_up
from runs.silence import end_abandoned_sessions, watch_for_silence
from runs.snapshots import SnapshotHolders
from runs.timeouts import enforce_timeouts

INTERVAL = 0.5

logger = logging.getLogger(__name__)


def coordinate() -> None:
    heartbeat.start(Process.Role.COORDINATOR)
    watch_for_silence()
    holders, cleaners, starters, senders = SnapshotHolders(), Errands(8), Errands(4), Errands(8)
    duties = [(duty, Errands(8)) for duty in [*DUTIES, LockWatch().look]]
    while True:
        try:
            wait_to_lead(meanwhile=holders.release_all)
            logger.info("This coordinator leads.", extra={"event": "coordinator.leads"})
            signals.listen(signals.COORDINATOR)
            while True:
                holders.reconcile()
                clean_up(cleaners)
                end_abandoned_sessions(cleaners, expire_leases())
                enforce_timeouts()
                deliver_due(senders, timezone.now())
                if has_open_versions():
                    cleaners.start("the history", seal_open_versions)
                if not Deployment.present().held_since:
                    fire_due(starters, timezone.now())
                    for duty, errands in duties:
                        duty(errands)
                forget_the_dead()
                signals.wait(INTERVAL)
                with suppress(RedisError):  # the dashboard shows that the queue is down
                    enqueue_due()  # straight after a signal, since a command may be waiting for it
        except (OperationalError, InterfaceError) as error:
            logger.warning("The coordinator lost the console's database: %s", error)
            connection.close()
            time.sleep(INTERVAL)
