"""Runs loads in the test's own process, one queued job at a time."""

import threading
from contextlib import contextmanager

import yaml
from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone

from console import definitions_file
from console.statuses import Status
from engine.postgres.session import SPARE_SESSIONS
from runs import control, signals
from runs.execution import perform
from runs.leases import expire_leases
from runs.models import ChildLoad, Load, Task
from runs.queue import enqueue_due, queue
from runs.report import report
from runs.settling import settle_load
from runs.snapshots import SnapshotHolders
from runs.timeouts import enforce_timeouts


class Deck:
    """Plays worker and coordinator, on the real queue and databases. The test decides what happens between jobs."""

    def __init__(self, inbox):
        self.inbox = inbox

    def apply(self, **sections):
        definitions_file.apply(yaml.safe_dump(sections, sort_keys=False).encode())

    def define(self, source, target, export_mode, split=None, name="Load", **more):
        """An integration, and the pipeline `P` that runs it. A text is short for a table in erp or dw."""
        source = {"table": source} if isinstance(source, str) else source
        target = {"table": target} if isinstance(target, str) else target
        job = {"type": "smart_split", "method": "single", **split} if split else {"type": "integration"}
        integration = {
            "name": name,
            "source": source if "files" in source else {"connection": "erp", **source},
            "target": {"connection": "dw", **target},
            "export_mode": export_mode,
            **more,
        }
        stages = [{"name": "load", "jobs": [{"integration": name, **job}]}]
        self.apply(integrations=[integration], pipelines=[{"code": "P", "stages": stages}])

    def write(self, name, text):
        (self.inbox / name).parent.mkdir(parents=True, exist_ok=True)
        (self.inbox / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def start(self, kind="pipeline", name="P", **variables):

        return control.start(kind, name, variables, "a test")

    def run(self, kind="pipeline", name="P", **variables):
        return self.finish(self.start(kind, name, **variables))

    def retry(self, run, child=None):

        control.retry(run.pk, "a test", child and ChildLoad.objects.get(load__step__run=run, name=child))
        return self.finish(run)

    def next_task(self):
        """Takes a job off the queue without doing it."""

        return queue().fetch_job(queue().pop_job_id()).args[0] if queue().count else None

    def work(self):

        if task := self.next_task():
            SPARE_SESSIONS.is_on = True  # as in a worker
            try:
                perform(task)
            finally:
                SPARE_SESSIONS.is_on = False
        return bool(task)

    def coordinate(self):
        """As the coordinator would once every back-off has passed."""

        expire_leases()
        enforce_timeouts()
        Task.objects.filter(status=Status.WAITING, due_at__isnull=False).update(due_at=Now(), queued_at=None)
        enqueue_due()
        for load in Load.objects.filter(settle_at__lte=timezone.now()):
            settle_load(load)

    def finish(self, run):
        for _ in range(100):
            while self.work():
                pass
            self.coordinate()
            run.refresh_from_db()
            if not run.is_active:
                return run
        raise AssertionError(f"the run is stuck: {run.message}")

    @staticmethod
    def children(run):

        return {child["name"]: child["status"] for child in report(run)["children"]}

    @staticmethod
    def log(run):
        return "\n".join(run.log_lines.values_list("text", flat=True))


@contextmanager
def running_deck(inbox, erp, dw):

    stopping = threading.Event()

    def hold_snapshots():
        holders = SnapshotHolders()
        signals.listen(signals.COORDINATOR)
        while not stopping.is_set():
            holders.reconcile()
            signals.wait(1)
        connection.close()

    holder = threading.Thread(target=hold_snapshots)
    holder.start()
    deck = Deck(inbox)
    deck.apply(connections=[{"name": "erp", "url": erp.url}, {"name": "dw", "url": dw.url}])
    try:
        yield deck
    finally:
        stopping.set()
        signals.send(signals.COORDINATOR)
        holder.join()
        SPARE_SESSIONS.close_idle(0)
