from datetime import timedelta

import pytest
from django.urls import reverse

from console.errors import RefusedError
from dtp.requests.releasing import set_red
from dtp.requests.undoing import undo_requests, what_goes
from engine.requests import replacing
from runs.undoing import undo_run
from tests.support.dtps import generated, month, object_id, sites
from tests.support.requests import KEYED, counts, dtp

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}
MANUAL = dtp(overall_status="manual")


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_a_manual_request_is_invisible_to_reports_and_later_dtps_until_it_is_released(house, erp, deck, keys):
    house.load(dtp(), **keys)
    erp.sql("update bookings set amount = amount * 2")
    held = house.load(MANUAL, **keys)
    north, *_ = house.requests(status="held")
    assert (held.status, counts(held)[0], north.technical, north.overall) == ("held", (2, 2, 0, 0), "green", None)
    house.load(dtp("Costs"), name="Later")
    assert house.rows() == house.rows("Later") == ALL
    deck.finish(set_red("Costs", [north.id], "a test"))
    assert house.requests(status="held")[0].overall == "red"
    house.release([north.id])
    assert house.rows() == ALL | {"OSL1": 2, "BGO2": 4}
    house.release(held)
    assert (held.status, sum(house.rows().values())) == ("succeeded", 30)
    with pytest.raises(RefusedError, match="no held request"):
        house.release(held)


def test_of_the_chosen_requests_the_held_ones_are_released(house, admin_client):
    house.load(dtp())
    house.load(MANUAL)
    ids = [request.id for request in house.requests()]
    dialog = admin_client.get(reverse("requests:set_red", args=[object_id()]), {"request": ids[-1]})
    assert f"Set request {ids[-1]} to red?" in dialog.text
    assert (house.release(ids).status, house.requests(status="held")) == ("succeeded", [])
    with pytest.raises(RefusedError, match="is not held"):
        house.release(ids)


def test_the_monitor_shows_no_loaded_rows_for_a_failed_request(dirty, admin_client):
    dirty.load(dtp())
    [failed] = dirty.requests(status="failed")
    page = admin_client.get(reverse("requests:detail", args=[object_id(), failed.id])).text
    assert "<dt>Read</dt><dd>2</dd>" in page and "<dt>Loaded</dt><dd>0</dd>" in page


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_a_late_release_never_overwrites_what_a_newer_request_has_loaded(house, erp, keys):
    house.load(dtp(), **keys)
    erp.sql("update bookings set amount = amount * 2")
    old = house.load(MANUAL, **keys)
    erp.sql("update bookings set amount = amount / 2")
    house.load(dtp(filters=month(1)), **keys)
    house.release(old)
    assert house.rows() == ALL | {"BGO2": 4, "LIM2": 16}


def test_later_jobs_go_on_after_a_held_one_and_a_job_releases_only_what_is_technically_green(dirty, deck):
    dirty.define(dtp(overall_status="manual", error_handling="valid_no_reporting"))
    jobs = [{"type": "run", "kind": "object", "name": "Costs"}, {"type": "request_status", "object": "Costs"}]
    deck.apply(pipelines=[{"code": "P", "stages": [{"name": "load", "jobs": jobs}]}])
    run = deck.run()
    assert (run.status, list(deck.children(run).values())) == ("held", ["held", "succeeded", "succeeded"])
    assert dirty.rows() == {"ROM1": 4, "LIM2": 8}


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_an_undo_takes_later_and_downstream_requests_even_in_another_database(house, erp, keys):
    house.load(dtp(), **keys)
    house.load(dtp("Costs", extraction="delta"), name="Far", connection="erp")
    runs = []
    for _ in range(2):
        erp.sql("update bookings set amount = amount * 2")
        runs += [house.run(), house.run("Far")]
    south = house.requests()[4]
    going = [(each.object, [it.partition for it in each.requests]) for each in what_goes("Costs", [south.id])]
    assert going == [("Far", ["North", "South", "Rest"] * 2), ("Costs", ["South"] * 2)]
    assert house.undo([south.id]).status == "succeeded"
    assert (house.rows(), house.rows("Far", erp)) == ({"OSL1": 4, "BGO2": 8, "ROM1": 4, "LIM2": 32}, ALL)
    assert [bool(run.steps.get(load__isnull=False).load.undone_at) for run in runs] == [False, True, False, True]
    house.run("Far")
    assert house.rows("Far", erp) == house.rows()


def test_a_delta_that_read_a_request_just_before_its_undo_starts_over(house, erp, deck):
    house.load(dtp(), **KEYED)
    house.load(dtp("Costs", extraction="delta"), name="Later")
    erp.sql("update bookings set amount = amount * 2")
    undoing = undo_run(house.run(), "a test")
    postponed = deck.next_task()
    delta = deck.start("object", "Later")
    deck.work()
    assert postponed and sum(house.rows("Later").values()) == 30 and deck.finish(delta).status == "succeeded"
    assert deck.finish(undoing).status == "succeeded"
    assert "start over" in deck.log(house.run("Later")) and house.rows("Later") == ALL


def test_an_undo_leaves_other_selections_and_finds_rows_that_have_changed_partitions(house, erp):
    house.load(dtp(filters=month(1)))
    erp.sql("update bookings set amount = amount * 2")
    again = house.run()
    house.load(dtp(filters=month(2)), partitions=[sites("Both", "OSL", "ROM")])
    house.undo(again)
    assert house.rows() == {"OSL1": 1, "ROM1": 4, "BGO2": 4, "LIM2": 16}
    with pytest.raises(RefusedError, match="no load to undo"):
        house.undo(again)


def test_a_held_request_is_discarded_without_the_newer_load(house):
    held = house.load(MANUAL, **KEYED)
    house.load(dtp(), **KEYED)
    house.undo(held)
    held.refresh_from_db()
    assert (held.status, house.rows()) == ("skipped", ALL)


def test_what_cannot_be_taken_back_is_refused_and_nothing_changes(house, deck, monkeypatch):
    house.load(dtp())
    undoing = undo_requests("Costs", [house.requests()[0].id], "a test")
    assert deck.next_task()
    second = deck.start("object", "Costs")
    deck.work()
    assert "meanwhile" in deck.finish(undoing).message
    monkeypatch.setattr(replacing, "timedelta", lambda _: timedelta(0))
    house.run()
    with pytest.raises(RefusedError, match="kept for 30 days"):
        house.undo(deck.finish(second))
    monkeypatch.undo()
    last = house.run()
    house.archive(month=1)
    with pytest.raises(RefusedError, match="archived"):
        house.undo(last)
    assert house.rows() == {"BGO2": 2, "LIM2": 8}


def test_the_run_page_offers_release_and_undo_and_says_what_goes(house, deck, admin_client):
    run = house.load(MANUAL)
    release, undo = (reverse(f"runs:{name}", args=[run.pk]) for name in ("release", "undo"))
    assert 'id="release-run"' in admin_client.get(run.get_absolute_url()).text
    assert "overall status" in admin_client.get(release).text
    admin_client.post(release)
    deck.finish(run)
    house.load(dtp("Costs"), name="Later")
    page = admin_client.get(run.get_absolute_url()).text
    assert 'id="release-run"' not in page and 'id="undo-run"' in page
    assert "Undo in Later" in admin_client.get(undo).text
    admin_client.post(undo)
    deck.finish(run)
    assert house.rows() == house.rows("Later") == {}


@pytest.mark.parametrize("has_first_row", [True, False])
def test_a_late_release_keeps_what_a_newer_delta_from_another_source_has_added(house, erp, has_first_row):
    house.load(dtp(filters=month(1 if has_first_row else 2)), name="Base")
    delta = dtp("Base", entry={"name": "Added"}, extraction="delta")
    house.load(delta, **KEYED)
    house.define(MANUAL, delta, **KEYED)
    erp.sql("update bookings set amount = amount * 100")
    table_dtps = ", ".join(each.name for each in generated() if not each.source_object)
    delta_dtps = ", ".join(each.name for each in generated() if each.source_object)
    held = house.run(DTPS=table_dtps)
    erp.sql("update bookings set amount = amount / 100 + 5 * (site = 'OSL')::int")
    house.load(dtp(), name="Base")
    before = house.rows()
    house.run(DTPS=delta_dtps)
    added = {key: amount - before.get(key, 0) for key, amount in house.rows().items()}
    house.load(dtp("Costs", extraction="delta"), name="Later")
    assert (held.status, added["OSL1"]) == ("held", 5 if has_first_row else 6)
    assert house.release(held).status == "succeeded"
    house.run("Later")
    assert house.rows() == house.rows("Later") == {key: ALL[key] * 100 + added[key] for key in ALL}
    house.undo(held)
    assert house.rows() == before
