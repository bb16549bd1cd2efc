"""A source under another name must not double the rows that it has loaded."""

import os

import pytest
from django.urls import reverse

from tests.support.dtps import TABLE, object_id
from tests.support.requests import KEYED, dtp

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}
RENAMED = TABLE | {"table": "renamed"}


@pytest.fixture
def renamed(house, erp):
    house.load(dtp())
    erp.sql("alter table bookings rename to renamed")
    return house


@pytest.mark.parametrize(
    ("answer", "status", "times"),
    [
        ({}, "failed", 1),
        ({"continues": "erp other"}, "failed", 1),
        ({"continues": "erp bookings"}, "succeeded", 1),
        ({"new_source": True}, "succeeded", 2),
    ],
)
def test_a_cube_loads_another_table_only_once_it_is_known_whose_rows_it_replaces(renamed, answer, status, times):
    run = renamed.load(dtp(RENAMED, entry=answer))
    assert (run.status, renamed.rows()) == (status, {key: amount * times for key, amount in ALL.items()})
    assert ('holds rows from "erp bookings"' in run.message) == (status == "failed")


def test_a_datastore_that_follows_deletions_deletes_the_rows_of_the_source_that_it_continues(house, erp):
    deletes = {"delete_missing_rows": True}
    house.load(dtp(entry=deletes), **KEYED)
    erp.sql("alter table bookings rename to renamed; delete from renamed where site <> 'OSL'")
    assert house.load(dtp(RENAMED, entry=deletes), **KEYED).status == "failed"
    house.load(dtp(RENAMED, entry=deletes | {"continues": "erp bookings"}), **KEYED)
    assert house.rows() == {"OSL1": 1}


def test_a_delta_from_files_continues_another_pattern_but_no_table(house, deck):
    for path in ("in/a.csv", "moved/a.csv"):
        deck.write(path, "site,month,amount\nOSL,1,1\n")
        os.utime(deck.inbox / path, (0, 0))
    house.load(dtp())
    first = {"source": {"files": "in/*.csv"}, "continues": "erp bookings"}
    assert "once in full" in house.load(first | {"settings": {"extraction": "delta"}}).message
    house.load(first)
    house.load(dtp({"files": "moved/*.csv"}, entry={"continues": "in/*.csv"}, extraction="delta"))
    assert house.rows() == {"OSL1": 1}


@pytest.mark.parametrize(("answer", "total"), [({"continues": "erp bookings"}, 15), ({"new": "1"}, 30)])
def test_the_dtps_tab_asks_and_a_refused_run_leads_there(renamed, admin_client, answer, total):
    run, url = renamed.load(dtp(RENAMED)), reverse("dtps:succession", args=[object_id()])
    assert reverse("dtps:screen", args=[object_id()]) in admin_client.get(run.get_absolute_url()).text
    [(feed, names)] = admin_client.get(url).context["questions"]
    assert names == ["erp bookings"]
    admin_client.post(url, answer | {"source": feed.entry.id})
    assert admin_client.get(url).context["questions"] == []
    assert (renamed.run().status, sum(renamed.rows().values())) == ("succeeded", total)
