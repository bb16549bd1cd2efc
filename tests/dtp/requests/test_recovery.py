import threading
import time

import pytest
from django.db import connection
from django.db.models.functions import Now

from dtp.requests.stores import plan_of
from engine.partitioned.storage import lock
from engine.postgres.session import connect
from engine.requests.transferring import Transferring
from runs import control, outcomes
from runs.models import Task
from tests.support.requests import counts, dtp, statuses

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}


class Killed(BaseException):
    pass


def die(*_):
    raise Killed


def test_a_retry_redoes_the_other_dtps_only_if_their_rows_have_changed(dirty, erp, deck):
    run = dirty.load(dtp())
    erp.sql("update bookings set amount = case site when 'BGO' then '2' when 'ROM' then '5' else amount end")
    run = deck.retry(run)
    assert (run.status, run.loaded, counts(run)) == ("succeeded", 4, [(2, 2, 0, 0), (1, 1, 0, 0), (1, 1, 0, 0)])
    assert [it.partition for it in dirty.requests(status="released")] == ["South", "Rest", "North", "South"]
    assert dirty.rows() == ALL | {"ROM1": 5}
    dirty.undo(run)
    assert dirty.rows() == {}


def test_one_of_two_failed_dtps_is_retried_alone(dirty, erp, deck):
    erp.sql("update bookings set amount = 'four' where site = 'ROM'")
    run = dirty.load(dtp())
    erp.sql("update bookings set amount = '1'")
    assert statuses(deck.retry(run, next(iter(deck.children(run))))) == ["succeeded", "failed", "succeeded"]
    assert deck.retry(run).status == "succeeded" and set(dirty.rows().values()) == {1}


def test_a_row_that_the_source_cannot_compute_fails_only_its_own_dtp(house, erp):
    erp.sql("create view shares as select site, month, 8 / (amount - 4) as amount from bookings")
    run = house.load(dtp({"connection": "erp", "table": "shares"}))
    assert statuses(run) == ["succeeded", "failed", "succeeded"] and "division by zero" in run.message


def test_a_missing_source_fails_its_requests_and_leaves_the_other_sources_loaded(house):
    run = house.load(dtp({"connection": "erp", "table": "gone"}), dtp())
    assert statuses(run) == ["failed"] * 3 + ["succeeded"] * 3 and '"gone"' in run.message
    assert (len(house.requests(status="failed")), house.rows()) == (3, ALL)


@pytest.mark.parametrize("is_cancelled", [False, True])
@pytest.mark.parametrize("has_committed", [False, True])
def test_a_worker_that_dies_leaves_each_request_made_once_or_not_at_all(
    house, deck, monkeypatch, has_committed, is_cancelled
):
    house.define(dtp())
    run, requests = deck.start("object", "Costs"), Transferring.requests
    with monkeypatch.context() as patch, pytest.raises(Killed):
        if has_committed:
            patch.setattr(outcomes, "published", die)
        else:
            patch.setattr(Transferring, "requests", lambda self: die(requests(self)))
        deck.work()
    if is_cancelled:
        control.cancel(run.pk, "a test")
    Task.objects.filter(status="running").update(lease_until=Now())
    run = deck.finish(run)
    if is_cancelled and not has_committed:
        assert (statuses(run), house.rows(), house.requests()) == (["cancelled"] * 3, {}, [])
        run = deck.retry(run)
    assert (statuses(run), run.loaded, len(house.requests()), house.rows()) == (["succeeded"] * 3, 4, 3, ALL)


def test_a_run_says_why_it_waits_for_its_object(house, deck):
    assert "Waiting for another" not in deck.log(house.load(dtp()))
    plan, run = plan_of("Costs"), deck.start("object", "Costs")
    worker = threading.Thread(target=lambda: (deck.work(), connection.close()))
    with connect(plan.database) as session, session.transaction():
        lock(session, plan.id)
        worker.start()
        deadline = time.monotonic() + 60
        while "Waiting for another" not in (said := deck.log(run)) and time.monotonic() < deadline:
            time.sleep(0.05)
    worker.join()
    assert 'of "Costs" to finish' in said and deck.finish(run).status == "succeeded"
