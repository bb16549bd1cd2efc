import random
import threading

import psycopg
import pytest
from django.db import connection

from engine.replication import comparing, digests
from replication.comparisons.models import Comparison
from replication.comparisons.running import start_comparing
from replication.control import start
from replication.running import take_turn

FOUR = {"column": "company", "bounds": ["2000", "5000", "8000"]}
RECENT = {"column": "year", "op": ">=", "value": "2013"}
TAMPERING = """
    update headers set memo = 'typo' where id = 3; delete from headers where id = 6;
    insert into headers values (50, '0020', 2020, 'stray'), (51, '0020', 1999, 'outside the filter')
"""


@pytest.fixture
def compare(deck):
    def run(definition, repairs=False):
        ended = deck.finish(start_comparing(definition, "a test", repairs))
        assert ended.status in ("succeeded", "warning"), ended.message
        return Comparison.objects.get().findings

    return run


def test_equal_tables_have_equal_checksums_in_each_range(headers, replicate, compare):
    found = compare(replicate(filters=[RECENT], ranges=FOUR))

    assert [each.source.rows for each in found.ranges] == [3, 2, 1, 1]
    assert [each.source for each in found.ranges] == [each.target for each in found.ranges]
    assert len({each.source.total for each in found.ranges}) == 4
    assert str(found) == "Compared 7 rows, and found no difference."


def test_differences_are_shown_and_only_then_repaired(headers, replicate, compare, erp, dw, admin_client):
    definition = replicate(filters=[RECENT], ranges=FOUR)
    dw.sql(TAMPERING)
    refused = admin_client.post(f"/replications/{definition.pk}/repair/", follow=True)
    assert "Compare first" in refused.text

    found = compare(definition)
    assert [each.differences for each in found.ranges] == [1, 1, 0, 1]
    assert [(row.kind, row.source, row.target, row.differing) for row in found.shown] == [
        ("extra", [], ["50", "0020", "2020", "stray"], []),
        ("changed", ["3", "2500", "2013", "c"], ["3", "2500", "2013", "typo"], [3]),
        ("missing", ["6", "9100", "2016", "f"], [], []),
    ]
    assert "<mark>typo</mark>" in admin_client.get(f"/replications/{definition.pk}/compare/").text
    assert dw.sql("select memo from headers where id = 3") == [("typo",)]

    assert compare(definition, repairs=True).differences == 0
    rows = "select * from headers where year >= 2013 order by id"
    assert dw.sql(rows) == erp.sql(rows)
    assert Comparison.objects.get().repaired == 3


def test_changes_that_are_still_in_the_log_are_no_differences(headers, replicate, compare, erp, dw):
    definition = replicate(filters=[RECENT], ranges=FOUR)
    erp.sql(
        """update headers set company = '9999' where id = 1; update headers set id = 20 where id = 2;
           update headers set year = 2000 where id = 3; delete from headers where id = 4"""
    )
    dw.sql("update headers set year = 1 where id = 5")

    found = compare(definition)

    assert (found.counts, found.logged) == ({"changed": 1}, 5)
    assert dw.sql("select company from headers where id = 1") == [("0010",)]


def test_rows_that_only_one_filter_admits_are_left_out(headers, replicate, compare, deck, erp):
    small = {"column": "company", "op": "<=", "value": "5000", "applies_to": "replication"}
    definition = replicate(filters=[RECENT | {"applies_to": "initial_load"}, small])
    erp.sql("update headers set memo = 'stays behind' where id = 6; insert into headers values (9, '1', 1999)")
    deck.run("replication", "R")

    found = compare(definition)

    assert (found.differences, found.logged, found.ranges[0].source.rows) == (0, 0, 4)


def test_text_and_labels_are_in_the_order_of_the_source(replicate, compare, erp, dw):
    erp.sql(
        """create type size as enum ('small', 'medium', 'large');
           create table words (word text collate "und-x-icu" primary key, size size);
           insert into words values ('apple', 'medium'), ('Berry', 'large'), ('éclair', 'large'), ('Zest', 'medium'),
               ('kiwi', 'small')"""
    )
    dw.sql('create table words (word text collate "C" primary key, size text)')
    filters = [{"column": "size", "op": ">", "value": "small"}]
    definition = replicate("words", filters, ranges={"column": "word", "bounds": ["b", "m"]})

    found = compare(definition)
    assert [(each.source.rows, each.source == each.target) for each in found.ranges] == [
        (1, True),
        (2, True),
        (1, True),
    ]

    dw.sql("insert into words values ('Yam', 'large'), ('fig', 'small'), ('date', 'no such size')")
    assert [(row.range_number, row.target[0]) for row in compare(definition).shown] == [(3, "Yam")]


def test_settings_and_wider_types_make_no_difference(replicate, compare, erp, dw):
    erp.sql(
        r"""create table "odd %s" ("a ""b" int, day date, at timestamptz, span interval, ratio float8, raw bytea,
               cost numeric(8,2), code char(4), doc json, list text[], paid money, primary key (day, "a ""b"));
            insert into "odd %s" values
               (1, '2026-03-04', '2026-03-04 23:30+00', '1 day 2 s', 0.1::float8 + 0.2, '\x00ff', 1.5, 'a',
                '{"a":  1}', '{"x y",NULL}', 5),
               (2, '2026-03-04', null, null, 'NaN', '', null, '', null, '{}', null)"""
    )
    dw.sql(
        """create table "odd %s" ("a ""b" numeric(14,2), day date, at timestamptz, span interval, ratio float8,
               raw bytea, cost numeric(18,4), code char(4), doc json, list text[], paid money, own serial);
           alter role dw set timezone = 'Asia/Tokyo'; alter role dw set datestyle = 'German, DMY';
           alter role dw set intervalstyle = 'iso_8601'; alter role dw set extra_float_digits = -3;
           alter role dw set bytea_output = 'escape'"""
    )
    definition = replicate("odd %s", ranges={"column": "at", "bounds": ["2026-03-04 23:00"]})
    assert compare(definition).differences == 0

    dw.sql('update "odd %s" set cost = cost + 0.0001; update "odd %s" set raw = null where cost is null')
    dw.sql("""insert into "odd %s" values (3, '2026-01-01')""")
    found = compare(definition)
    assert sorted([found.columns[at] for at in row.differing] for row in found.shown) == [[], ["cost"], ["raw"]]
    assert compare(definition, repairs=True).differences == 0


def test_a_repair_takes_more_rows_than_are_shown(replicate, compare, erp, dw, monkeypatch):
    for module in comparing, digests:
        monkeypatch.setattr(module, "PACKAGE_ROWS", 70)
    erp.sql("create table many as select n id, md5(n::text) code from generate_series(1, 1000) n")
    erp.sql("alter table many add primary key (id)")
    definition = replicate("many", ranges={"column": "code", "bounds": ["5", "a"]})
    dw.sql("update many set id = -id where id <= 200; update many set code = upper(code) || '!' where id > 900")

    found = compare(definition)
    assert (found.counts, len(found.shown)) == ({"missing": 200, "extra": 200, "changed": 100}, 200)
    assert all(row.source or row.target for row in found.shown)

    assert compare(definition, repairs=True).differences == 0
    assert dw.sql("table many order by id") == erp.sql("table many order by id")


@pytest.mark.parametrize("change", ["truncate", "filter"])
def test_it_is_refused_while_a_load_is_due(headers, replicate, deck, erp, change):
    definition = replicate()
    erp.sql("truncate headers") if change == "truncate" else replicate(filters=[RECENT], load=False)

    run = deck.finish(start_comparing(definition, "a test"))

    assert (run.status, "has a load to make first" in run.message) == ("failed", True)


def test_it_finds_nothing_while_writers_and_rounds_go_on(replicate, compare, erp):
    erp.sql("create table busy as select n id, n % 10 part, 0 version from generate_series(1, 2000) n")
    erp.sql("alter table busy add primary key (id)")
    definition = replicate("busy", ranges={"column": "part", "bounds": ["4"]})
    start(definition)
    done, chance = threading.Event(), random.Random(7)

    def write():
        with psycopg.connect(erp.url, autocommit=True) as writer:
            while not done.wait(0.002):
                change = "update busy set version = version + 1, part = (part + 3) %% 10 where id = %s"
                writer.execute(change, [chance.randint(1, 2000)])

    def follow():
        while not done.wait(0.05):
            take_turn(definition.pk)
        connection.close()

    threads = [threading.Thread(target=work) for work in (write, follow)]
    for thread in threads:
        thread.start()
    try:
        found = [compare(definition) for _ in range(5)]
    finally:
        done.set()
        for thread in threads:
            thread.join()

    assert [each.differences for each in found] == [0] * 5
    assert sum(each.logged for each in found)
