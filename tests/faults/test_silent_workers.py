"""What the fault test meets only by chance."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.db.models.functions import Now

from engine.postgres.session import connect
from runs import leases, silence
from runs.errands import Errands
from runs.heartbeat import session_name
from runs.lock_waits import note_lock_wait
from runs.models import Process, Task
from runs.queue import enqueue_due
from runs.report import report
from tests.support.consoles import wait_for


@pytest.fixture
def run(deck, erp, dw):
    erp.sql("create table t as select 1 id, 5 amount")
    dw.sql("create table t (id int, amount int)")
    deck.define("t", {"table": "t", "key": ["id"], "amounts": ["amount"]}, "accumulate")
    return deck.start()


def beside(work):
    def work_and_close():
        try:
            return work()
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(work_and_close)


def message(run):
    return report(run)["message"]


def session_of(process, servers):
    return psycopg.connect(servers.postgres_url("splitdeck", "splitdeck"), application_name=session_name(process))


def test_the_heartbeat_does_not_wait_for_a_long_transaction_of_its_own_job(deck, run):
    lease = leases.claim(deck.next_task(), "a:1")
    with lease.held():
        beside(lease.renew_unless_locked).result(60)
    assert not lease.is_lost
    Task.objects.update(attempt=2)
    lease.renew_unless_locked()
    assert lease.is_lost


def test_a_process_keeps_its_sessions_while_one_of_them_is_at_work(deck, servers, monkeypatch):
    monkeypatch.setattr(silence, "LEASE", timedelta(0))
    with session_of("a:1", servers) as idle, session_of("a:1", servers) as busy:
        working = beside(lambda: busy.execute("select pg_sleep(60)"))
        sleeping = "select from pg_stat_activity where wait_event = 'PgSleep'"
        wait_for(lambda: (idle.rollback(), idle.execute(sleeping).rowcount)[1])
        silence.end_silent_sessions()
        idle.execute("select")
        busy.cancel()
        working.exception()
        wait_for(lambda: silence.end_silent_sessions() or not is_open(idle))
        busy.close()


def is_open(session):
    try:
        return session.execute("select") is not None
    except psycopg.OperationalError:
        return False


def test_a_dead_workers_job_goes_first_without_waiting_for_its_lease(deck, run, servers):
    lease = leases.claim(deck.next_task(), "a:1")
    deck.start()
    Process.objects.create(role="worker", host="a", pid=1, seen_at=Now() - timedelta(seconds=2))

    def expired():
        lease.renew(leases.LEASE - timedelta(seconds=1.1))
        silence.end_leases_of_the_dead()
        return leases.expire_leases()

    with session_of("a:1", servers):
        assert not expired()
    assert wait_for(expired) == [lease.task]
    enqueue_due()
    assert deck.next_task() == lease.task.pk


def test_the_locks_of_a_frozen_worker_go_although_no_worker_is_free(deck, run, dw):
    frozen = leases.claim(deck.next_task(), "a:1")
    with connect(dw.database, frozen.claim.label) as session:
        session.execute("begin; lock table t")
        second = deck.start()
        waiting = beside(deck.work)
        running = Task.objects.filter(load__step__run=second)
        wait_for(lambda: note_lock_wait(running.get().pk) or second.refresh_from_db() or "lock" in message(second))
        holder = session.info.backend_pid
        assert message(second) == f'Waiting for a lock on t in "dw", behind session {holder} of the role dw.'
        running.update(lease_until=Now() + timedelta(hours=1))  # it has no heartbeat here
        frozen.renew(timedelta(0))
        silence.end_abandoned_sessions(Errands(1), leases.expire_leases())
        waiting.result(60)
    assert (deck.finish(run).status, deck.finish(second).status) == ("succeeded", "succeeded")
    assert dw.sql("table t") == [(1, 10)]
