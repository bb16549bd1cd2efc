"""The kinds of fault. Each strikes while a worker stands in the middle of a job, and returns once that goes on."""

import re
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil
import psycopg
import redis

from tests.faults.relay import Trap
from tests.faults.site import Site, is_alive, until

_TASK = "select attempt, status from runs_task where id = %s"
_TURN = "select turn % 4096, case when lease_until is null then 'ended' else 'running' end from replication_follower"
_BLOCKED = "select client_port from pg_stat_activity where wait_event_type = 'Lock' and query ~ 'from runs_run '"


@dataclass
class Scene:
    site: Site
    trap: Trap
    works: list
    work: object  # that is struck; None for the replication
    unnoticed_by_server: bool
    takeovers: list = field(default_factory=list)  # seconds from a worker's death until its job ran again

    def __post_init__(self):
        self.link, self.is_replication = self.trap.caught, not self.work
        self.task, self.attempt = self.link.task, self.link.attempt  # the session may go on to another job
        self.worker = self.site.worker_at(self.link.port)

    def _state(self):
        return self.site.state(_TURN)[0] if self.is_replication else self.site.state(_TASK, [self.task])[0]

    def is_at_work(self):
        return bool(self.worker) and self._state() == (self.attempt, "running")

    def wait_for_runs(self):
        for work in self.works:
            until(work.is_idle, f"run {work.run} of {work.name} to end")

    def wait_for_takeover(self):
        """Until there is another attempt at the job, or the job is no longer needed."""

        def is_taken_over():
            attempt, status = self._state()
            return attempt != self.attempt or status not in ("waiting", "running")

        until(is_taken_over, "another attempt at the job")


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(is_alive, processes)), "killed processes to end")


def kill_job(scene, others=()):
    died_at = time.monotonic()
    _kill([scene.worker, *others])
    scene.trap.opened.set()
    scene.wait_for_takeover()
    scene.takeovers.append(time.monotonic() - died_at)


def kill_workers(scene):
    kill_job(scene, scene.site.processes("worker"))


def kill_coordinator(scene):
    _kill(scene.site.processes("coordinator"))


def kill_serve(scene):
    console = scene.site.console
    console.process.kill()
    console.process.wait()
    console.start()


@contextmanager
def _frozen(worker):
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def freeze_worker(scene):
    """It wakes when another has done its job, and goes on as if it still had it."""
    with _frozen(scene.worker):
        scene.trap.opened.set()
        scene.wait_for_takeover()
        scene.wait_for_runs()


def freeze_recording_worker(scene):
    """It freezes with its run's lock in the console's database, which is handed to it as it waits."""
    site = scene.site
    with psycopg.connect(site.state.url) as holder:
        run_of_task = "select run_id from runs_step s, runs_load l, runs_task t where (s.id, l.id, t.id) = "
        holder.execute(
            f"select from runs_run where id = ({run_of_task} (step_id, load_id, %s)) for no key update", [scene.task]
        )
        scene.trap.opened.set()
        worker = until(
            lambda: next(filter(None, (site.worker_at(port) for (port,) in site.state(_BLOCKED))), None),
            "a worker to wait for the lock",
        )
        with _frozen(worker):
            holder.rollback()
            scene.wait_for_runs()


@contextmanager
def _jobs_queued(scene):
    """Every worker is held up until jobs wait in the queue, so that there are some to lose."""
    site = scene.site
    with redis.Redis.from_url(site.addresses.valkey_url) as queue:

        def has_jobs():
            for work in scene.works:
                work.keep_going()
            return any(job.startswith(b"task") for job in queue.lrange("rq:queue:default", 0, -1))

        for relay in site.source, site.target:
            relay.flowing.clear()
        until(has_jobs, "jobs in the queue")
        yield queue
    for relay in site.source, site.target:
        relay.flowing.set()


def flush_redis(scene):
    with _jobs_queued(scene) as queue:
        queue.flushall()


def restart_redis(scene):
    with _jobs_queued(scene) as queue:
        pid = queue.info("server")["process_id"]
        [server] = [each for each in scene.site.family() if each.pid == pid]
        _kill([server])

    def answers():
        with suppress(redis.RedisError), redis.Redis.from_url(scene.site.addresses.valkey_url) as queue:
            return queue.ping()

    until(answers, "Redis to be started again")


def _crash_postgres(folder, started_by):
    """All of its processes at once, as in a power cut. Recovery empties unlogged tables, and so the staging."""
    pid = int((folder / "postmaster.pid").read_text().partition("\n")[0])
    [server] = [each for each in psutil.Process(started_by).children() if each.pid == pid]
    server.suspend()
    _kill([*server.children(), server])


def crash_console_database(scene):
    _crash_postgres(scene.site.console.home / "postgres", scene.site.console.process.pid)


def crash_target_database(scene):
    site = scene.site
    _crash_postgres(site.data_home.postgres, psutil.Process().pid)
    scene.trap.opened.set()

    def answers():
        site.supervisor.tend()
        return psycopg.pq.PGconn.ping(site.dw.url.encode()) == psycopg.pq.Ping.OK

    until(answers, "the source and the target to recover")


def cut_source(scene):
    for link in list(scene.site.source.links):
        link.cut()


def cut_target(scene):
    scene.link.cut(scene.unnoticed_by_server)
    scene.trap.opened.set()
    scene.wait_for_takeover()


def lock_targets(scene):
    """As VACUUM FULL would. The work, and the replication, must say what they wait for."""
    site, work = scene.site, scene.work or scene.works[0]
    scene.trap.opened.set()
    tables = "split, unsplit, pooled, quick, standard, store, cube, documents"
    exist = "select bool_and(to_regclass(name) is not null) from regexp_split_to_table(%s, ', ') name"
    until(lambda: site.dw(exist, [tables])[0][0] or scene.works[-1].keep_going(), "every target to be made")
    scene.wait_for_runs()
    with psycopg.connect(site.dw.url) as holder:
        holder.execute(f"lock table {tables}")
        named = f"behind session {holder.info.backend_pid} of the role dw"
        until(lambda: named in site.get("/definitions/replication/Documents")["state"]["problem"], "its status")
        work.keep_going()
        until(lambda: re.search("Waiting for .*lock", site.get(f"/runs/{work.run}")["message"]), "the run's status")
