"""Rows that leave the source of a DataStore."""

import pytest

from tests.support.dtps import TABLE, month, sites
from tests.support.requests import KEYED, dtp

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}


def deleting(source=TABLE, filters=(), **settings):
    return dtp(source, filters, {"delete_missing_rows": True}, **settings)


@pytest.mark.parametrize(
    ("entry", "left", "said"), [(deleting(), {}, "Deleted 2 rows"), (dtp(), {"OSL1": 1, "ROM1": 4}, "Kept 2 rows")]
)
def test_a_deleted_row_and_the_old_key_of_a_moved_one_go_or_are_counted(house, erp, entry, left, said):
    house.load(entry, **KEYED)
    erp.sql("delete from bookings where site = 'OSL'; update bookings set site = 'BGO' where site = 'ROM'")
    run = house.run()
    assert house.rows() == {"BGO1": 4, "BGO2": 2, "LIM2": 8} | left
    assert f"{said} that the source no longer has" in run.steps.last().message
    house.undo(run)
    assert house.rows() == ALL


def test_only_the_sources_own_rows_within_the_selection_go_also_after_a_row_has_changed_sources(house, erp):
    erp.sql("create table closed as select 'NYC' as site, 1 as month, 16 as amount")
    closed = deleting(TABLE | {"table": "closed"})
    house.load(closed, deleting(), **KEYED)
    erp.sql("insert into closed values ('OSL', 1, 1); delete from bookings")
    house.load(closed, deleting(filters=month(1)), **KEYED)
    assert house.rows() == {"OSL1": 1, "BGO2": 2, "LIM2": 8, "NYC1": 16}


@pytest.mark.parametrize("overall_status", ["automatic", "manual"])
def test_a_bad_row_keeps_its_old_values_is_stacked_once_and_is_put_right_at_the_source(house, erp, overall_status):
    def load():
        if (run := house.run()).status == "held":
            house.release(run)
        return house.rows(), len(house.stack())

    house.define(deleting(error_handling="valid_reporting", overall_status=overall_status), **KEYED)
    load()
    erp.sql("update bookings set amount = 'NaN' where site = 'BGO'")
    assert load() == load() == (ALL, 1)
    erp.sql("update bookings set amount = 3 where site = 'BGO'")
    assert load() == (ALL | {"BGO2": 3}, 0)


def test_a_failed_request_deletes_nothing_and_leaves_the_error_stack(dirty, erp):
    dirty.load(deleting(error_handling="valid_reporting"), **KEYED)
    erp.sql("delete from bookings where site <> 'BGO'")
    assert dirty.load(deleting(), **KEYED).status == "failed"
    assert (dirty.rows(), len(dirty.stack())) == ({"OSL1": 1}, 1)


def test_a_held_request_deletes_at_its_release_though_its_partition_has_been_merged(house, erp):
    house.load(deleting(), **KEYED)
    erp.sql("delete from bookings where site = 'ROM'")
    held = house.load(deleting(overall_status="manual"), **KEYED)
    house.load(deleting() | {"partitions": ["Rest"]}, partitions=[sites("EU", "OSL", "BGO", "ROM")], **KEYED)
    assert house.rows() == ALL
    house.release(held)
    assert house.rows() == {"OSL1": 1, "BGO2": 2, "LIM2": 8}


@pytest.mark.parametrize("keys", [{}, KEYED], ids=["a cube", "a DataStore"])
def test_a_delta_passes_a_deletion_on(house, erp, keys):
    house.load(deleting(), name="Base", **KEYED)
    house.load(dtp("Base", extraction="delta"), **keys)
    erp.sql("delete from bookings where site = 'OSL'")
    house.run("Base")
    house.run()
    house.load(dtp("Base", extraction="delta"), name="Late", **keys)
    assert house.rows() == house.rows("Late") == {"BGO2": 2, "ROM1": 4, "LIM2": 8}
    assert house.run().loaded == 0


def test_a_row_that_has_moved_unchanged_to_a_source_that_deletes_nothing_stays(house, erp):
    erp.sql("create table closed as select * from bookings where false")
    house.load(dtp(TABLE | {"table": "closed"}), deleting(), **KEYED)
    erp.sql("insert into closed values ('OSL', 1, 1); delete from bookings where site = 'OSL'")
    house.run()
    assert house.rows() == ALL


@pytest.mark.parametrize("overall_status", ["automatic", "manual"])
def test_two_dtps_of_a_partition_that_filter_on_a_column_that_is_not_loaded_each_delete(house, erp, overall_status):
    def entries(**settings):
        closed, open_ = ([{"column": "state", "op": "=", "value": state}] for state in ("closed", "open"))
        return dtp(filters=closed, entry=deletes), dtp(filters=open_, entry=deletes, **settings)

    deletes = {}
    erp.sql("alter table bookings add state text default 'open'; insert into bookings values ('ROM', 2, 16)")
    house.load(*entries(), **KEYED)
    erp.sql("delete from bookings where amount = 16; update bookings set state = 'closed' where site = 'OSL'")
    deletes = {"delete_missing_rows": True}
    if (run := house.load(*entries(overall_status=overall_status), **KEYED)).status == "held":
        house.load(entries()[0], **KEYED)
        house.release(run)
    assert house.rows() == ALL


@pytest.mark.parametrize(("on_warnings", "status", "left"), [("green", "warning", {}), ("red", "held", ALL)])
def test_an_emptied_source_is_a_warning_which_can_hold_the_deletion(house, erp, on_warnings, status, left):
    house.load(deleting(status_on_warnings=on_warnings), **KEYED)
    erp.sql("truncate bookings")
    run = house.run()
    assert (run.status, house.rows()) == (status, left)
    assert "no rows at all, so this deletes the 2 rows" in run.message and "kept" not in run.message.lower()


def test_a_delta_passes_a_deletion_on_into_a_datastore_with_an_archived_slice(house, erp):
    house.load(deleting(), name="Base", **KEYED)
    house.load(dtp("Base", extraction="delta"), **KEYED)
    house.archive(2)
    erp.sql("delete from bookings where site = 'OSL'")
    house.run("Base")
    assert house.run().status == "succeeded"
    assert "OSL1" not in house.rows()
    erp.sql("delete from bookings where site = 'ROM'; update bookings set amount = 3 where site = 'BGO'")
    house.run("Base")
    assert "has been archived" in house.run().message
