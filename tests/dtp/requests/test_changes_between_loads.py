"""Slices are archived and restored, and partitions and sources change, while requests stand."""

import os

import pytest
from django.urls import reverse

from dtp.objects.moving import ChangeStorage
from dtp.requests.stores import plan_of, reading
from engine.partitioned.archiving import restore
from engine.partitioned.building import drop
from engine.postgres.session import connect
from tests.support.dtps import object_id, sites
from tests.support.requests import KEYED, counts, dtp

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}


def restore_archive(name):
    with reading(plan := plan_of(name)) as store:
        [archived] = store.storage.archived
        restore(store.session, plan, archived.id)


@pytest.mark.parametrize(("keys", "read_from"), [({}, None), (KEYED, "active_without_archive")])
def test_a_delta_that_began_without_an_archived_slice_gets_it_once_it_is_restored(house, erp, keys, read_from):
    house.load(dtp(), name="Base", **keys)
    house.archive(2, "Base")
    house.load(dtp("Base", extraction="delta", read_from=read_from))
    house.run()
    assert house.rows() == {"OSL1": 1, "ROM1": 4}
    restore_archive("Base")
    erp.sql("update bookings set amount = 3 where site = 'BGO'")
    house.run("Base")
    house.run()
    assert house.rows() == ALL | {"BGO2": 3}
    house.archive(2, "Base")
    restore_archive("Base")
    assert sum(child[0] for child in counts(house.run())) == 0


def test_rows_that_were_stacked_for_an_archived_slice_are_not_posted_on_top_of_the_restored_ones(house):
    house.load(dtp(error_handling="valid_reporting"))
    house.archive(2)
    house.run()
    restore_archive("Costs")
    run = house.post_errors()
    assert (run.status, house.rows()) == ("failed", ALL) and "restored from the archive" in run.message
    assert (house.run().status, house.rows(), house.stack()) == ("succeeded", ALL, [])


def test_a_correction_that_leads_into_another_partition_does_not_stop_that_ones_own(dirty, erp):
    erp.sql("update bookings set amount = 'four' where site = 'ROM'")
    dirty.load(dtp(error_handling="valid_reporting"))
    north, south = sorted(dirty.stack(), key=lambda row: row.request)
    dirty.correct(north, site="ROM", amount="2")
    dirty.correct(south, amount="4")
    assert (dirty.post_errors().status, dirty.rows()) == ("succeeded", {"OSL1": 1, "ROM2": 2, "ROM1": 4, "LIM2": 8})


def test_a_row_that_moves_to_another_key_of_the_target_leaves_its_old_one(house, erp):
    house.load(dtp(), name="Base", kind="datastore", key=["site"])
    house.load(dtp("Base", extraction="delta"), **KEYED)
    erp.sql("update bookings set month = 2, amount = 3 where site = 'OSL'")
    house.run("Base")
    house.run()
    assert house.rows() == house.rows("Base") == {"OSL2": 3, "BGO2": 2, "ROM1": 4, "LIM2": 8}


def test_a_delta_starts_over_once_its_source_has_been_dropped_and_loaded_anew(house):
    house.load(dtp(), name="Base")
    house.load(dtp("Base", extraction="delta"))
    with connect(plan_of("Base").database) as session:
        drop(session, plan_of("Base"))
    house.run("Base")
    house.run()
    assert house.rows() == ALL


def test_a_full_load_of_pooled_files_skips_a_copy_but_not_a_second_file_without_rows(house, deck):
    def write(name, lines):
        deck.write(f"in/{name}.csv", f"site,month,amount\n{lines}")
        os.utime(deck.inbox / "in" / f"{name}.csv", (0, 0))

    for name, lines in {"a": "OSL,1,1\n", "monday": "", "tuesday": ""}.items():
        write(name, lines)
    assert house.load(dtp({"files": "in/*.csv"})).status == "succeeded"
    write("copy", "OSL,1,1\n")
    run = house.run()
    assert (run.status, house.rows()) == ("warning", {"OSL1": 1}) and "in/copy.csv" in run.message


@pytest.mark.parametrize("keys", [{}, KEYED], ids=["a cube", "a DataStore"])
def test_a_held_request_and_a_stacked_row_find_their_partitions_after_a_merge(dirty, erp, keys):
    dirty.load(dtp(error_handling="valid_reporting"), **keys)
    erp.sql("update bookings set amount = '5' where site = 'ROM'")
    manual = dtp(error_handling="valid_reporting", overall_status="manual")
    dirty.define(manual, **keys)
    held = dirty.run(DTPS="South")
    dirty.define(dtp(), partitions=[sites("Europe", "OSL", "BGO", "ROM")], **keys)
    dirty.release(held)
    dirty.correct(dirty.stack()[0], amount="2")
    assert (dirty.post_errors().status, dirty.rows()) == ("succeeded", ALL | {"ROM1": 5})
    dirty.undo(held)
    assert dirty.rows()["ROM1"] == 4


def test_an_object_is_not_dropped_while_a_run_that_would_build_it_again_waits(house, admin_client):
    house.load(dtp())
    run = ChangeStorage(target=plan_of("Costs")).start("a test")
    answer = admin_client.post(reverse("partitioned_objects:delete", args=[object_id()]), {"drop": "on"}, follow=True)
    assert f"Run {run.pk} is still at work on it" in answer.text and house.rows() == ALL
