"""An RQ worker that runs jobs in its own process.

A forked job would cost more than a small load does, and Polars does not survive a fork. What forking would give
comes from elsewhere: the heartbeat renews the lease, and a cancel ends the job's database sessions.
"""

import ctypes
import logging
import os
import time
from importlib import import_module
from types import FrameType

from django.conf import settings
from django.db import Error, close_old_connections
from django_rq.workers import get_worker
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from console.errors import RefusedError
from engine.postgres.session import SPARE_SESSIONS
from runs import heartbeat
from runs.deployment import Deployment
from runs.models import Process

LARGE_JOB_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Worker(SimpleWorker):
    max_connection_wait_time = 2.0  # RQ's own would leave it idle for up to a minute after Redis is back

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        heartbeat.stop()

    def execute_job(self, job: Job, queue: Queue) -> None:
        """A shared folder can come unmounted. The coordinator then queues the job again, for another worker."""
        if settings.IS_SHARED:
            try:
                close_old_connections()
                Deployment.present().check_process()
            except RefusedError as error:
                logger.error("The worker stops. %s", error)
                heartbeat.stop()
                return
            except Error:
                return
        began = time.monotonic()
        super().execute_job(job, queue)
        if time.monotonic() - began > LARGE_JOB_SECONDS:
            _give_memory_back()


def _give_memory_back() -> None:
    """glibc keeps what one library has freed, where the next job's libraries cannot use it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def work() -> None:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what a Parquet file has needed
    # Or else Polars keeps spare memory for each thread, and is slow to hand back what it has freed.
    # Not a mere default: a parent that has loaded Polars passes Polars' own value on.
    os.environ["_RJEM_MALLOC_CONF"] = "narenas:1,dirty_decay_ms:100,muzzy_decay_ms:0"
    import_module("runs.execution")  # so that the first job does not wait for Polars to load
    worker = get_worker(worker_class="runs.worker.Worker", serializer=JSONSerializer)
    SPARE_SESSIONS.is_on = True
    heartbeat.start(Process.Role.WORKER)
    worker.work(logging_level="WARNING")
