"""An RQ worker that runs jobs in its own process.

A forked job would cost more than a small load does, and Polars does not survive a fork. What forking would give
comes from elsewhere: the heartbeat renews the lease, and a cancel ends the job's database sessions.
"""

from importlib import import_module
from types import FrameType

from django_rq.workers import get_worker
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from engine.postgres.session import SPARE_SESSIONS
from runs import heartbeat
from runs.models import Process


class Worker(SimpleWorker):
    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        heartbeat.stop()


def work() -> None:
    import_module("runs.execution")  # so that the first job does not wait for Polars to load
    worker = get_worker(worker_class="runs.worker.Worker", serializer=JSONSerializer)
    SPARE_SESSIONS.is_on = True
    heartbeat.start(Process.Role.WORKER)
    worker.work(logging_level="WARNING")
