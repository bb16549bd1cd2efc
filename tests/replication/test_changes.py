from uuid import uuid4

import psycopg
import pytest

from engine.replication.following import mark_changed
from replication.plans import stored_plan
from tests.support.databases import query

RECENT = {"column": "year", "op": ">=", "value": 2024}
COMPANIES = ("company", "2000", "5000")


def test_ranges_cover_each_row_once_and_every_kind_of_change_follows(r, erp, documents):
    r.define(RECENT, ranges=COMPANIES)
    assert r.rows_by_range() == [3, 2, 1]
    erp.sql(
        """update t set company = '9000' where id = 1; update t set year = 1999 where id = 2;
           update t set year = 2030 where id = 7; update t set id = 30 where id = 3;
           delete from t where id = 4; insert into t values (4, '0001', 2024, 12345678901234.56)"""
    )
    r.run()
    r.assert_equal("year >= 2024")
    assert r.logged() == 0


def test_changes_to_a_key_are_applied_once_by_one_range(r, erp, dw, documents):
    r.define(ranges=COMPANIES)
    r.run()
    for company in "9000", "3000", "0001", "9001":
        erp.sql("update t set company = %s, amount = amount + 1 where id = 1", [company])
    assert r.rows_by_range() == [1, 0, 0]
    assert [each.applied for each in r.state.ranges] == [1, 1, 2]
    r.assert_equal()


def test_a_late_commit_arrives_in_a_later_round(r, erp, documents):
    r.define()
    r.run()
    with psycopg.connect(erp.url) as late:
        late.execute("insert into t values (100)")
        erp.sql("insert into t values (101)")
        r.run()
        assert r.ids()[-2:] == [7, 101]
    r.run()
    r.assert_equal()


def test_the_trigger_logs_only_what_the_replication_filter_admits(r, erp, documents):
    r.define(RECENT, {"column": "company", "op": "like", "value": "2%", "applies_to": "replication"})
    r.run()
    assert r.ids() == [1, 2, 3, 4, 5, 6]
    erp.sql("update t set amount = 0")
    assert r.logged() == 2
    erp.sql("truncate t; insert into t values (1, '0010', 2024), (2, '2000', 2024)")
    r.run()
    assert r.ids() == [2]


def test_the_trigger_tests_a_generated_column_too(r, erp, documents):
    erp.sql("alter table t add twice int generated always as (id * 2) stored")
    r.define({"column": "twice", "op": ">", "value": 10})
    r.run()
    erp.sql("update t set id = 50 where id = 1; update t set amount = 0 where id < 7")
    assert r.logged() == 2
    r.run()
    r.assert_equal("twice > 10")


def test_rows_outside_the_initial_filter_arrive_when_they_change_and_then_stay(r, erp, documents):
    only = {"column": "company", "op": "=", "value": "0010", "applies_to": "initial_load"}
    r.define(only)
    r.run()
    assert r.ids() == [1]  # and not the company 10
    erp.sql("update t set amount = 0 where id = 3")
    r.run()
    erp.sql("update t set amount = 0 where id = 4")
    r.define(only, ranges=COMPANIES)
    r.run()
    assert r.ids() == [1, 3, 4]
    r.define(only | {"value": "7000"})
    r.run()
    assert r.ids() == [5]


def test_a_new_filter_and_new_ranges_bring_the_target_in_line(r, erp, dw, documents):
    r.define(RECENT, ranges=COMPANIES)
    r.run()
    dw.sql("create view on_top as select * from t")
    erp.sql("update t set amount = 0")
    r.define({"column": "year", "op": "<>", "value": 2025}, ranges=("id", "1"))
    assert "4 deleted, 2 updated, 1 inserted" in r.run().message
    erp.sql("update t set amount = 1")
    assert r.rows_by_range() == [1, 2]
    r.assert_equal("year <> 2025")
    assert dw.sql("select count(*) from on_top") == [(3,)]


def test_truncate_and_a_rewrite_that_fires_no_trigger_both_arrive(r, erp, documents):
    r.define(ranges=COMPANIES)
    r.run()
    erp.sql("alter table t alter amount type numeric(18,2) using amount * 2")
    r.run()
    r.assert_equal()
    erp.sql("update t set amount = 0; truncate t; insert into t values (9, '9', 9, 9)")
    r.run()
    assert (r.ids(), r.logged()) == ([9], 0)


def test_a_partitioned_source_follows_through_changes_to_its_partitions(r, erp):
    erp.sql(
        """create table t(id int, year int, memo text, primary key (id, year)) partition by list (year);
           create table a partition of t for values in (1); create table b partition of t for values in (2);
           insert into t values (1, 1), (2, 2), (3, 2)"""
    )
    r.define(ranges=("id", "2"))
    r.run()
    for change in (
        "insert into a values (4, 1); update t set year = 1 where id = 2",
        "create table c(memo text, year int not null, id int not null); insert into c values ('c', 3, 5);"
        "alter table t attach partition c for values in (3)",
        "update c set memo = 'direct'",
        "truncate b",
        "alter table t detach partition a",
    ):
        erp.sql(change)
        r.run()
        r.assert_equal()
    erp.sql("alter table c disable trigger user")
    assert "changes of c" in r.failure()


def test_odd_names_and_types_arrive_unchanged(r, erp, dw):
    erp.sql(
        """create schema "O d"; create type mood as enum ('sad', 'glad'); create domain code as varchar(4);
           create table "O d"."T%s{0}"("a""b" code, "new" mood, "$body$ %" timestamptz, key_1 json, t int[], s bytea,
               l float8, twice int generated always as (2) stored, primary key ("new", "a""b"));
           insert into "O d"."T%s{0}"
               values ('0010', 'glad', '2026-01-01 00:30+00', '{"a":  1}', '{1,null}', '\\x00', .1)"""
    )
    table = '"O d"."T%s{0}"'
    filters = {"column": "$body$ %", "op": ">=", "value": "2026-01-01"}, {"column": "new", "op": ">", "value": "sad"}
    r.define(*filters, table="O d.T%s{0}", ranges=('a"b', "it's \\"))
    r.run()
    erp.sql(f"""set timezone = 'America/Lima'; update {table} set "a""b" = '10', key_1 = '[]', l = 'NaN'""")
    r.run()
    r.assert_equal(table=table)
    assert dw.sql(f'select "a""b" from {table}') == [("10",)]


def test_an_extension_type_can_make_ranges_and_a_renamed_label_arrives(r, erp):
    erp.sql(
        """create extension ltree; create type mood as enum ('sad');
           create table t(id int primary key, p ltree, m mood);
           insert into t values (1, 'a.b', 'sad'), (2, 'x.y', 'sad')"""
    )
    r.define({"column": "p", "op": "<>", "value": "no"}, ranges=("p", "m"))
    r.run()
    erp.sql("alter type mood add value 'glad'")
    erp.sql("update t set m = 'glad' where id = 2; insert into t values (3, 'no')")
    assert r.rows_by_range() == [0, 2]
    erp.sql("alter type mood rename value 'glad' to 'merry'")
    r.run()
    r.assert_equal("id < 3")


def test_a_key_that_changes_only_its_spelling_follows(r, erp):
    erp.sql(
        """create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
           create table t(id text collate loose, n numeric, primary key (id, n)); insert into t values ('a', 1.0)"""
    )
    r.define(ranges=("n", "1"))
    r.run()
    for change in "id = 'A'", "n = 1.00":
        erp.sql(f"update t set {change}")
        r.run()
        r.assert_equal()


def test_writers_need_no_rights_and_cannot_steer_the_trigger(r, erp, documents):
    r.define(RECENT)
    r.run()
    role = f"writer_{uuid4().hex}"
    query(
        erp.superuser_url,
        f"""create role {role}; grant usage on schema public to {role}; grant insert on t to {role};
            create function public.never(int, int) returns boolean language sql as 'select false';
            create operator public.>= (function = public.never, leftarg = int, rightarg = int);
            set session_replication_role = replica; set role {role}; set search_path = public, pg_catalog;
            insert into t values (8, '1', 2025)""",
    )
    r.run()
    assert 8 in r.ids()


def test_select_and_trigger_rights_are_enough_for_an_empty_table_of_another_owner(r, erp):
    query(erp.superuser_url, "create table t(id int primary key); grant select on t to erp")
    r.define()
    assert "grant select, trigger on public.t to erp" in r.failure()
    query(erp.superuser_url, "grant trigger on t to erp")
    r.run()
    query(erp.superuser_url, "insert into t select generate_series(1, 20000)")
    r.run(REMEDY="reinstall")
    query(erp.superuser_url, "delete from t where id > 2")
    r.run()
    assert r.ids() == [1, 2]


def test_an_existing_target_keeps_its_other_rows_unless_told_otherwise(r, erp, dw, documents):
    dw.sql("create table t(id bigint, company text, year int, amount numeric); insert into t values (1), (99)")
    r.define()
    assert "already holds 1 row" in r.failure()
    assert r.ids() == [1, 99]
    r.define(target={"other_rows": "delete"})
    r.run()
    r.assert_equal()


@pytest.mark.parametrize(
    "columns, words",
    [
        ("id int, company text, year int", "has no column"),
        ("id int, company text, year int, amount int", "cannot hold"),
    ],
)
def test_a_target_that_would_change_values_is_refused(r, erp, dw, documents, columns, words):
    dw.sql(f"create table t({columns})")
    r.define()
    assert words in r.failure()
    assert erp.sql("select 1 from pg_trigger where tgrelid = 't'::regclass") == []


def test_rows_may_swap_a_value_that_the_target_keeps_unique(r, erp, dw, documents):
    dw.sql("create table t(id int primary key, company text unique, year int, amount numeric(18,2))")
    r.define(ranges=COMPANIES)
    r.run()
    erp.sql("update t set company = case id when 1 then '7000' else '0010' end where id in (1, 5)")
    r.run()
    r.assert_equal()


def test_a_dropped_target_is_loaded_again_with_its_default_privileges(r, dw, documents):
    r.define()
    r.run()
    dw.sql("drop table t; alter default privileges in schema public grant select on tables to public")
    r.run()
    r.assert_equal()
    assert dw.sql("select has_table_privilege('erp', 't', 'select')") == [(True,)]


def test_keys_that_are_marked_as_changed_are_read_again(r, dw, documents):
    definition = r.define(ranges=COMPANIES)
    r.run()
    dw.sql("update t set amount = 0 where id = 1; insert into t values (99)")
    mark_changed(stored_plan(definition), 2, [["1"], ["99"]])
    r.run()
    r.assert_equal()
