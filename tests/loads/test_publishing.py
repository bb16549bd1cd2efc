import threading
from decimal import Decimal

import psycopg
import pytest
from django.db import connection

from engine import direct_load, table_load
from runs.execution import perform
from tests.support.consoles import wait_for

CELLS = "select entity, account, amount from cells order by 1, 2"
KEYED = {"table": "cells", "key": ["entity", "account"], "amounts": ["amount"]}
CELL_COLUMNS = [{"name": "entity"}, {"name": "account"}, {"name": "amount"}]


@pytest.fixture
def cells(erp, dw):
    erp.sql(
        """create table lines(ledger text, entity text, account text, amount numeric(12,2));
           insert into lines values ('A','DE','Bank',100), ('B','DE','Bank',23), ('B','DE','Rent',5)"""
    )
    dw.sql(
        """create table cells(entity text, account text, amount numeric(12,2));
           insert into cells values ('DE','Bank',1), ('DE','Old',2), ('IT','Bank',3)"""
    )


@pytest.mark.parametrize(
    "before, change, mode, bank",
    [
        ("truncate cells", "delete from lines where amount = 23", "merge", 100),
        ("truncate cells", "delete from lines where amount = 23", "subtract", -100),
        ("truncate cells", "select", "merge", 123),
        ("select", "delete from lines where amount = 23", "accumulate", 101),
    ],
)
def test_only_distinct_keys_go_straight_into_an_empty_table(
    deck, cells, erp, dw, monkeypatch, before, change, mode, bank
):
    monkeypatch.setattr(direct_load, "ROWS_WORTH_A_WORKER", 0)
    if bank == 100:
        monkeypatch.setattr(table_load.TableLoad, "stage", None)
    erp.sql(change)
    dw.sql(f"{before}; alter table cells add primary key (entity, account)")
    deck.define("lines", KEYED, mode, columns=CELL_COLUMNS)
    assert deck.run().status == "succeeded"
    assert dw.sql(CELLS)[0] == ("DE", "Bank", bank)


@pytest.mark.parametrize(
    "key, is_direct, rows", [([], True, 3), (["ledger", "account"], True, 3), (["entity", "account"], False, 2)]
)
def test_a_large_load_makes_its_new_table_in_one_pass_unless_keys_repeat(
    deck, cells, dw, monkeypatch, key, is_direct, rows
):
    monkeypatch.setattr(direct_load, "ROWS_WORTH_A_WORKER", 0)
    if is_direct:
        monkeypatch.setattr(table_load.TableLoad, "stage", None)
    columns = [*CELL_COLUMNS, *[{"name": "ledger"}] * is_direct]
    target = {"table": "fresh.cells", "key": key, "amounts": ["amount"]}
    deck.define("lines", target, "merge" if key else "append", split={"dimension": "ledger"}, columns=columns)

    assert deck.children(deck.run()) == {"Load-A": "succeeded", "Load-B": "succeeded"}
    assert dw.sql("select count(*), sum(amount) from fresh.cells") == [(rows, 128)]
    assert dw.sql("select count(*) from pg_index where indrelid = 'fresh.cells'::regclass") == [(int(bool(key)),)]


def test_a_key_that_is_one_number_is_folded_too(deck, erp, dw):
    erp.sql("create table lines as select n / 2 as id, n as amount from generate_series(1, 3) n")
    dw.sql("create table cells(id integer, amount integer)")
    deck.define("lines", KEYED | {"key": ["id"]}, "merge")
    deck.run()
    assert dw.sql("table cells order by id") == [(0, 1), (1, 5)]


@pytest.mark.parametrize(
    "mode, region, expected",
    [
        ("merge", [], {"DE Bank": 123, "DE Old": 2, "DE Rent": 5, "IT Bank": 3}),
        ("Add Data", [], {"DE Bank": 124, "DE Old": 2, "DE Rent": 5, "IT Bank": 3}),
        ("subtract", [], {"DE Bank": -122, "DE Old": 2, "DE Rent": -5, "IT Bank": 3}),
        ("replace", ["entity"], {"DE Bank": 123, "DE Rent": 5, "IT Bank": 3}),
        ("replace", "all", {"DE Bank": 123, "DE Rent": 5}),
    ],
)
def test_modes_apply_to_the_sum_of_all_children(deck, cells, dw, mode, region, expected):
    source = {"table": "lines", "max_rows_per_query": 2}
    deck.define(source, KEYED | {"clear_region": region}, mode, {"dimension": "ledger"}, columns=CELL_COLUMNS)
    assert deck.run().loaded == 3
    assert {f"{entity} {account}": amount for entity, account, amount in dw.sql(CELLS)} == expected


def test_the_outcome_says_what_happened_to_each_row(deck, cells):
    deck.define("lines", KEYED, "merge", columns=CELL_COLUMNS)
    assert "1 inserted, 1 updated, 1 combined" in deck.log(deck.run())
    outcome = deck.run().steps.get(load__isnull=False).load.published
    assert (outcome.unchanged, outcome.updated, outcome.totals) == (2, 0, {"amount": Decimal(128)})


@pytest.mark.parametrize(
    "mode, sql, named",
    [
        ("append", "select", 'entity = "DE", account = "Bank"'),
        ("merge", "insert into cells values ('DE','Bank',7)", "more than once"),
        ("merge", "alter table cells add check (amount < 100)", "cells_amount_check"),
        ("merge", "alter table cells drop account", 'no column "account"'),
    ],
)
def test_a_refused_publish_names_the_cause_and_changes_nothing(deck, cells, dw, mode, sql, named):
    dw.sql(sql)
    before = dw.sql("select * from cells")
    deck.define("lines", KEYED, mode, columns=CELL_COLUMNS)
    run = deck.run()
    assert (run.status, run.loaded, dw.sql("select * from cells")) == ("failed", 0, before)
    assert named in run.message


def test_rows_of_a_table_with_one_key_must_agree_in_their_other_columns(deck, cells):
    deck.define("lines", KEYED | {"table": "fresh"}, "merge")
    message = deck.run().message
    assert 'entity = "DE", account = "Bank"' in message and '"ledger"' in message


@pytest.mark.parametrize("exists", [True, False])
def test_in_a_file_the_later_line_decides_and_amounts_add_up(deck, dw, exists):
    if exists:
        dw.sql("create table t(id text, memo text, amount numeric)")
    deck.write("t.csv", "id,memo,amount\n1,z,1.5\n1,a,2\n2,b,4\n1,m,3\n")
    deck.define({"files": "t.csv"}, {"table": "t", "key": ["id"], "amounts": ["amount"]}, "merge")
    deck.run()
    assert dw.sql("select * from t order by id") == [("1", "m", Decimal("6.5")), ("2", "b", 4)]


@pytest.mark.parametrize("source", [{"table": "t"}, {"files": "t.csv"}])
@pytest.mark.parametrize("exists", [True, False])
def test_a_missing_key_value_is_refused(deck, erp, dw, source, exists):
    erp.sql("create table t as select * from (values ('1', 'a'), (null, 'b')) t(id, memo)")
    deck.write("t.csv", "id,memo\n1,a\n,b\n")
    if exists:
        dw.sql("create table t(id text, memo text)")
    deck.define(source, {"table": "t", "key": ["id"]}, "merge")
    run = deck.run()
    assert run.status == "failed" and '"id"' in run.message
    assert dw.sql("select * from t") == [] if exists else dw.sql("select to_regclass('t')") == [(None,)]


def test_null_is_a_value_of_the_clear_region(deck, erp, dw):
    erp.sql("create table t as select null::text entity, 2 amount")
    dw.sql("create table t(entity text, amount int); insert into t values (null, 1), ('US', 1)")
    deck.define("t", {"table": "t", "clear_region": ["entity"]}, "replace")
    deck.run()
    assert dw.sql("select * from t order by 1") == [("US", 1), (None, 2)]


def test_replace_moves_a_key_whose_region_has_changed(deck, erp, dw):
    erp.sql("create table t as select 1 id, 'FR'::text entity")
    dw.sql("create table t(id int, entity text); insert into t values (1, 'US'), (2, 'US'), (3, 'FR')")
    deck.define("t", {"table": "t", "key": ["id"], "clear_region": ["entity"]}, "replace")
    deck.run()
    assert dw.sql("select * from t order by 1") == [(1, "FR"), (2, "US")]


@pytest.mark.parametrize("key", [[], ["entity"]])
def test_an_empty_source_empties_the_target_only_where_that_is_allowed(deck, cells, erp, dw, key):
    erp.sql("truncate lines")
    target = {"table": "cells", "key": key, "clear_region": "all"}
    deck.define("lines", target, "replace", columns=CELL_COLUMNS)
    assert "empty" in deck.run().message and len(dw.sql(CELLS)) == 3
    deck.define("lines", target | {"allow_empty": True}, "replace", columns=CELL_COLUMNS)
    assert deck.run().status == "succeeded" and dw.sql(CELLS) == []


@pytest.mark.parametrize("mode, key", [("merge", ["id"]), ("append", [])])
@pytest.mark.parametrize("id_type", ["serial", "int generated always as identity"])
def test_sequences_defaults_and_generated_columns_keep_working(deck, erp, dw, id_type, mode, key):
    erp.sql("create table t as select n id, n amount, 0 twice from generate_series(1, 3) n")
    dw.sql(f"create table t(id {id_type} primary key, amount int, twice int generated always as (amount * 2) stored)")
    dw.sql("alter table t add memo text default 'new'")
    deck.define("t", {"table": "t", "key": key}, mode)
    assert deck.run().status == "succeeded"
    assert dw.sql("insert into t(amount) values (5) returning id") == [(4,)]
    assert dw.sql("select twice, memo from t where id = 3") == [(6, "new")]


@pytest.mark.parametrize(
    "source_type, value, target_type",
    [("numeric", "1.005", "numeric(18,2)"), ("text", "abcdef", "varchar(5)"), ("bigint", "70000", "smallint")],
)
def test_a_value_that_would_lose_something_is_named(deck, erp, dw, source_type, value, target_type):
    erp.sql(
        f"create table t(id int, entity text, v {source_type}); insert into t values (1,'A','1'), (2,'B','{value}')"
    )
    dw.sql(f"create table t(id int, entity text, v {target_type})")
    deck.define("t", {"table": "t", "key": ["id"]}, "merge", {"dimension": "entity"})
    run = deck.run()
    assert deck.children(run) == {"Load-A": "staged", "Load-B": "failed"}
    assert value in run.message and '"v"' in run.message and dw.sql("select * from t") == []


@pytest.mark.parametrize("column", ["uuid", "text check (ref <> 'nope')"])
def test_a_value_that_only_the_target_can_check_is_named_with_its_line(deck, dw, column):
    dw.sql(f"create table t(memo text, ref {column})")
    good = "00000000-0000-0000-0000-000000000001"
    deck.write("t.csv", f'memo,ref\n"two\nlines",{good}\nb,nope\nc,{good}\n')
    deck.define({"files": "t.csv"}, "t", "append")
    message = deck.run().message
    assert "t.csv, line 4" in message and '"nope"' in message and "ref" in message


@pytest.mark.parametrize(
    "column, sound, finer", [("time(0)", "10:00:01.00", "10:00:01.5"), ("numeric(9,2)[]", "{1.50}", "{1.005}")]
)
def test_a_fraction_that_the_target_would_round_inside_another_type_is_named(deck, dw, column, sound, finer):
    dw.sql(f"create table t(id int, v {column})")
    deck.write("t.csv", f"id,v\n1,{sound}\n2,{finer}\n")
    deck.define({"files": "t.csv"}, "t", "append")
    assert f'line 3, column "v": "{finer}" would be rounded' in deck.run().message


def test_types_of_the_sources_own_arrive_as_their_base_type_or_as_text(deck, erp, dw):
    erp.sql(
        """create type mood as enum ('calm'); create domain cents as numeric(9,2);
           create table t(m mood, ms mood[], c cents); insert into t values ('calm', '{calm}', 1.5)"""
    )
    deck.define("t", "Reports.Mixed Case", "append")
    deck.run()
    assert dw.sql('select * from "Reports"."Mixed Case"') == [("calm", "{calm}", Decimal("1.50"))]


def test_time_zones_and_date_styles_of_the_databases_change_nothing(deck, erp, dw):
    erp.sql("alter role erp set timezone = 'Asia/Tokyo'; alter role erp set datestyle = 'German'")
    dw.sql("alter role dw set timezone = 'America/Lima'")
    erp.sql("create table t as select timestamptz '2026-01-31 23:30+00' at, date '2026-03-04' as day")
    columns = [{"name": "at"}, {"name": "day", "type": "text"}]
    source = {"table": "t", "filters": [{"column": "at", "op": ">", "value": "2026-01-31 23:00"}]}
    deck.define(
        source | {"filters": [*source["filters"], {"column": "at", "op": "<", "value": "2026-02-01"}]},
        "t",
        "append",
        columns=columns,
    )
    deck.run()
    assert dw.sql("select at = '2026-01-31 23:30+00', day from t") == [(True, "2026-03-04")]


def test_a_new_table_gets_its_key_and_the_schemas_default_privileges(deck, cells, dw):
    dw.sql("alter default privileges in schema public grant select on tables to erp")
    deck.define("lines", KEYED | {"table": "fresh"}, "merge", columns=CELL_COLUMNS)
    deck.run()
    assert dw.sql("select has_table_privilege('erp', 'fresh', 'select'), to_regclass('fresh_pkey')::text") == [
        (True, "fresh_pkey")
    ]


def test_a_trigger_that_drops_rows_fails_the_load(deck, erp, dw):
    erp.sql("create table t as select generate_series(1, 4) id")
    dw.sql(
        """create table t(id int);
           create function odd() returns trigger language plpgsql as
               'begin return case when new.id % 2 = 1 then new end; end';
           create trigger odd before insert on t for each row execute function odd()"""
    )
    deck.define("t", "t", "append")
    assert "took 2 of 4 rows" in deck.run().message


def test_two_runs_that_race_to_create_a_target_both_arrive(deck, erp, dw):
    erp.sql("create table t as select generate_series(1, 2000) id")
    deck.define("t", "t", "append")
    runs = [deck.start() for _ in range(4)]

    def work(task):
        perform(task)
        connection.close()

    workers = [threading.Thread(target=work, args=[deck.next_task()]) for _ in runs]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [deck.finish(run).status for run in runs] == ["succeeded"] * 4
    assert dw.sql("select count(*) from t") == [(8000,)]


def test_a_locked_target_says_so_and_readers_see_the_old_rows_meanwhile(deck, cells, dw):
    deck.define("lines", KEYED | {"clear_region": "all"}, "replace", columns=CELL_COLUMNS)
    run = deck.start()
    with psycopg.connect(dw.url) as writer:
        writer.execute("update cells set amount = amount")
        worker = threading.Thread(target=lambda: (deck.work(), connection.close()))
        worker.start()
        wait_for(lambda: run.steps.filter(message__contains="release its lock on cells").exists())
        assert len(dw.sql(CELLS)) == 3
    worker.join()
    assert len(dw.sql(CELLS)) == 2
