"""A DTP that reads a replicated table says when that is behind its source."""

import pytest

from replication import control, staleness
from replication.models import Follower
from tests.support.dtps import BOOKINGS
from tests.support.requests import Warehouse, dtp

COPY = {"connection": "dw", "table": "bookings"}
CHANGE = "update bookings set amount = amount + 1 where site = 'OSL'"


@pytest.fixture
def house(r, deck, erp, dw):
    erp.sql(f"{BOOKINGS}; alter table bookings add primary key (site)")
    r.define(table="bookings")
    r.run()
    return Warehouse(deck, dw)


def test_a_paused_replication_is_a_warning_only_while_changes_wait(house, r, erp):
    assert house.load(dtp(COPY)).status == "succeeded"
    erp.sql(CHANGE)
    run = house.run()
    assert (run.status, house.rows()["OSL1"]) == ("warning", 1)
    assert 'bookings may be out of date: the replication "R" is paused, with 1 change waiting.' in run.message
    assert house.load(dtp(COPY, status_on_warnings="red")).status == "held"
    r.run()
    assert (house.run().status, house.rows()["OSL1"]) == ("succeeded", 2)


def test_a_started_replication_is_a_warning_once_it_is_far_behind_or_red(house, r, erp, monkeypatch):
    control.start(r.definition)
    erp.sql(CHANGE)
    assert house.load(dtp(COPY)).status == "succeeded"
    monkeypatch.setattr(staleness, "MOST_LAG", 0)
    assert "behind, with 1 change waiting" in house.run().message
    erp.sql("alter table bookings disable trigger user")
    assert "is held up by a problem" in house.run().message
    assert "is disabled" in Follower.objects.get().problem


def test_a_pipeline_that_catches_up_first_is_not_warned_of_the_changes_since(house, deck, erp, monkeypatch):
    def measure_after_a_change(definition, measure=staleness.measure_now):
        erp.sql(CHANGE)
        return measure(definition)

    monkeypatch.setattr(staleness, "measure_now", measure_after_a_change)
    house.define(dtp(COPY))
    jobs = [{"type": "run", "kind": "replication", "name": "R"}, {"type": "run", "kind": "object", "name": "Costs"}]
    deck.apply(pipelines=[{"code": "P", "name": "P", "stages": [{"name": "Load", "jobs": jobs}]}])
    assert deck.run("pipeline", "P").status == "succeeded"
    assert house.run().status == "warning"
