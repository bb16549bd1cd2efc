import sqlite3
from contextlib import closing

import pytest
from django.urls import reverse

from console.errors import RefusedError
from runs.control import unfold
from tests.support.dtps import TABLE, month, object_id, sites
from tests.support.requests import KEYED, counts, dtp, statuses

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_each_dtp_is_a_child_and_a_request_and_a_rerun_never_doubles(house, erp, keys):
    run = house.load(dtp(), **keys)
    assert (run.status, run.loaded, counts(run)) == ("succeeded", 4, [(2, 2, 0, 0), (1, 1, 0, 0), (1, 1, 0, 0)])
    assert [(it.partition, it.tally.totals["amount"], it.technical, it.overall) for it in house.requests()] == [
        ("North", 3, "green", "green"),
        ("South", 4, "green", "green"),
        ("Rest", 8, "green", "green"),
    ]
    erp.sql("delete from bookings where site = 'OSL'; update bookings set amount = 5 where site = 'ROM'")
    house.run()
    assert house.rows() == {"BGO2": 2, "ROM1": 5, "LIM2": 8} | ({"OSL1": 1} if keys else {})


def test_the_run_dialog_counts_each_dtps_rows_and_says_what_is_replaced(house, admin_client):
    house.define(dtp())
    [job] = unfold("object", "Costs", {})[1].steps
    assert "Error DTP" in admin_client.get(reverse("runs:start", args=[object_id()])).text
    preview = admin_client.get(reverse("runs:forecast", args=[object_id()]), {"step": job.key}).text
    assert "2 for North, 1 for South, 1 for Rest" in preview and "replaces this source" in job.action.description


def test_chosen_dtps_run_alone(house):
    house.define(dtp())
    run = house.run(DTPS="South, Rest")
    assert (house.rows(), counts(run), run.only) == ({"ROM1": 4, "LIM2": 8}, [(1, 1, 0, 0)] * 2, "2 chosen DTPs")
    for variables, words in ({"DTPS": "West"}, "West"), ({"ERROR_DTP": "perhaps"}, "Yes or No"), ({"X": "1"}, '"X"'):
        with pytest.raises(RefusedError, match=words):
            house.run(**variables)


def test_a_full_load_replaces_its_sources_rows_within_its_present_selection_whichever_dtp_loaded_them(house, erp):
    erp.sql("create table other as select site, month, amount * 100 as amount from bookings where site = 'OSL'")
    other = dtp({"connection": "erp", "table": "other"})
    house.load(dtp(filters=month(1)), other)
    erp.sql("update bookings set amount = amount * 2")
    house.load(dtp(filters=month(2)), other)
    assert house.rows() == {"OSL1": 101, "ROM1": 4, "BGO2": 4, "LIM2": 16}
    house.load(dtp(entry={"name": "Again"}))
    assert house.rows() == {"OSL1": 102, "ROM1": 8, "BGO2": 4, "LIM2": 16}
    erp.sql("delete from bookings")
    house.load(dtp(filters=month(1)))
    assert house.rows() == {"OSL1": 100, "BGO2": 4, "LIM2": 16}


def test_a_filter_on_a_column_that_is_not_loaded_replaces_only_what_it_provably_selects(house, erp):
    erp.sql("alter table bookings add book int; update bookings set book = month")

    def load(op, value):
        return house.load(dtp(filters=[{"column": "book", "op": op, "value": value}]))

    for op, value in ("=", 1), ("=", 2), ("=", 2), ("<=", 2):
        assert load(op, value).status == "succeeded"
    assert house.rows() == ALL
    run = load("=", 1)
    assert run.status == "failed" and 'does not hold "book"' in run.message
    assert house.rows() == ALL


def test_a_user_defined_filter_reads_other_partitions_rows_and_ignores_them(house):
    automatic = house.load(dtp(entry={"partitions": ["South"]}))
    by_hand = house.load(dtp(entry={"partitions": ["South"]}, filter="user_defined"))
    assert (counts(automatic), counts(by_hand)) == ([(1, 1, 0, 0)], [(4, 1, 0, 3)])
    assert house.rows() == {"ROM1": 4}


def test_a_row_lands_in_the_partition_of_its_mapped_value(house, deck, dw):
    rules = [{"type": "explicit", "source": "OSL", "target": "ROM"}, {"type": "like", "source": "*", "target": "*"}]
    deck.apply(locations=[{"name": "Moved", "mappings": {"site": rules}}])
    run = house.load(dtp(entry={"location": "Moved"}))
    assert counts(run) == [(1, 1, 0, 0), (2, 2, 0, 0), (1, 1, 0, 0)]
    assert house.rows() == {"BGO2": 2, "ROM1": 5, "LIM2": 8}


@pytest.mark.parametrize("source", ["table", "file", "sqlite"])
def test_dtps_with_filters_of_their_own_share_a_scan_of_any_source(house, deck, source):
    rows = [("OSL", 1, 1), ("BGO", 2, 2), ("ROM", 1, 4), ("ROM", 2, 16)]
    deck.write("costs.csv", "site,month,amount\n" + "".join(f"{s},{m},{a}\n" for s, m, a in rows))
    with closing(sqlite3.connect(deck.inbox / "costs.db")) as database, database:
        database.execute("create table costs (site text, month integer, amount integer)")
        database.executemany("insert into costs values (?, ?, ?)", rows)
    deck.apply(connections=[{"name": "lite", "url": "sqlite:///costs.db"}])
    read = {"table": TABLE, "file": {"files": "costs.csv"}, "sqlite": {"connection": "lite", "table": "costs"}}[source]
    north, south = (dtp(read, month(it), {"partitions": [name]}) for name, it in (("North", 2), ("South", 1)))
    assert counts(house.load(north, south)) == [(1, 1, 0, 0)] * 2
    assert house.rows() == {"BGO2": 2, "ROM1": 4}


@pytest.mark.parametrize("filter", ["automatic", "user_defined"])
def test_fifty_dtps_share_one_scan_of_their_source(house, erp, filter):
    erp.sql(
        """create view timed as
           select 'S' || n % 50 as site, 1 as month, extract(epoch from statement_timestamp())::numeric as amount
           from generate_series(1, 50) n"""
    )
    partitions = [sites(f"P{n}", f"S{n}") for n in range(50)]
    run = house.load(dtp({"connection": "erp", "table": "timed"}, filter=filter), partitions=partitions)
    assert counts(run) == [(1, 1, 0, 0)] * 50 + [(0, 0, 0, 0)]
    assert len(set(house.rows().values())) == 1


def test_no_query_reads_more_rows_than_the_source_allows(house):
    run = house.load(dtp({**TABLE, "max_rows_per_query": 1}))
    assert statuses(run) == ["failed", "succeeded", "succeeded"] and "limit is 1" in run.message
    assert house.load(dtp({**TABLE, "max_rows_per_query": 2})).status == "succeeded"
    assert house.rows() == ALL


def test_a_datastore_sums_equal_keys_and_names_rows_that_disagree(house, erp):
    erp.sql("alter table bookings add memo text; insert into bookings values ('OSL', 1, 10, null), ('ROM', 1, 1, 'x')")
    columns = [{"name": "site"}, {"name": "month", "type": "integer"}, {"name": "amount"}, {"name": "memo"}]
    run = house.load(dtp(), columns=columns, **KEYED)
    assert statuses(run) == ["succeeded", "failed", "succeeded"]
    assert '"ROM"' in run.message and 'another value of "memo"' in run.message
    assert house.rows() == {"OSL1": 11, "BGO2": 2, "LIM2": 8}


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_rows_for_an_archived_slice_are_errors(house, erp, keys):
    house.load(dtp(), **keys)
    house.archive(month=1)
    run = house.run()
    assert statuses(run) == ["failed", "failed", "succeeded"] and "archived: month is 1" in run.message
    run = house.load(dtp(error_handling="valid_reporting"), **keys)
    assert counts(run) == [(2, 1, 1, 0), (1, 0, 1, 0), (1, 1, 0, 0)]
    assert (house.rows(), [row.values["site"] for row in house.stack()]) == ({"BGO2": 2, "LIM2": 8}, ["OSL", "ROM"])


def test_an_amount_that_is_no_number_is_named_though_nothing_is_converted(house, erp):
    erp.sql("update bookings set amount = 'NaN' where site = 'ROM'")
    run = house.load(dtp())
    assert statuses(run) == ["succeeded", "failed", "succeeded"] and '"NaN" is not a number' in run.message
