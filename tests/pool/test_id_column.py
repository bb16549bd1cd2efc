"""Adding source_file_id to a table that others use already."""

import psycopg
import pytest

from config.backups.tools import run_tool
from config.backups.warehouse_facts import facts_of, sign_again
from engine.plan import LoadPlan, Target
from engine.pool.id_column import add_file_id
from engine.postgres.catalog import find_table
from engine.postgres.session import connect
from engine.sources import FileSource
from runs.undoing import undo_run
from tests.pool.conftest import JAN
from tests.support.databases import query
from tests.support.dtps import cube
from tests.support.replicating import Replicating

KEYED = {"key": ["entity"]}
COLUMNS = "(entity text primary key, amount numeric, period text, note text)"
TABLE = f"create table lines {COLUMNS}"
WITH_ID = "select attrelid::regclass::text from pg_attribute where attname = 'source_file_id'"
TRIGGER = "create trigger t before update on {} for each row execute function suppress_redundant_updates_trigger()"


def merge_a_file(pool):
    pool.define("merge", target=KEYED)
    pool.write(a=["A,1"])
    assert (pool.fates(), pool.rows()) == ((1, 0, 0), ["A,1"])


@pytest.mark.parametrize(
    "setup, reason",
    [
        (
            f"create table whole {COLUMNS} partition by list (entity); create table lines partition of whole default",
            "takes its columns from another",
        ),
        (
            f"{TABLE} partition by list (entity); create table part partition of lines default;"
            + TRIGGER.format("part"),
            "has triggers or rules",
        ),
        (f"{TABLE}; create table heir () inherits (lines); {TRIGGER.format('heir')}", "has triggers or rules"),
        (f"{TABLE}; create publication onward for table lines", "published for logical replication"),
        (
            f"{TABLE}; create function own() returns setof lines language sql as $$select 'A', 1, '', ''$$",
            "uses the table's row type",
        ),
    ],
)
def test_a_table_that_others_depend_on_whole_keeps_its_columns(pool, dw, setup, reason):
    dw.sql(setup)
    merge_a_file(pool)
    dw.sql("drop publication if exists onward")
    assert (reason in pool.message, dw.sql(WITH_ID)) == (True, [])


def test_a_table_with_a_foreign_partition_keeps_its_columns_even_under_append(dw):
    query(
        dw.superuser_url,
        """create foreign data wrapper far; create server far foreign data wrapper far;
           grant usage on foreign server far to dw""",
    )
    try:
        dw.sql("create table lines(entity text, amount numeric) partition by list (entity)")
        dw.sql("create foreign table far partition of lines default server far")
        plan = LoadPlan("Load", FileSource("in/*.csv"), Target(dw.database, "lines"), "append")
        with connect(dw.database) as session:
            notice = add_file_id(session, plan, find_table(session, "lines"))
    finally:
        query(dw.superuser_url, "drop foreign data wrapper far cascade")
    assert ("on another server" in notice, dw.sql(WITH_ID)) == (True, [])


def test_the_target_and_the_source_of_a_replication_keep_their_columns(pool, erp, dw):
    erp.sql(TABLE)
    replicating = Replicating(pool.deck, erp, dw)
    replicating.define(table="lines")
    replicating.run()
    merge_a_file(pool)
    assert "for another purpose" in pool.message
    pool.define("merge", target=KEYED | {"connection": "erp"})
    pool.write(b=["B,2"])
    assert pool.fates() == (2, 0, 0)
    replicating.run()
    assert (pool.rows(), erp.sql(WITH_ID) + dw.sql(WITH_ID)) == (["A,1", "B,2"], [])


def test_a_table_that_a_new_column_could_break_or_that_is_being_read_is_loaded_as_it_is(pool):
    pool.dw.sql(
        f"""{TABLE}; create table audit (like lines); create view report as table lines;
        create function copy() returns trigger language plpgsql
            as 'begin insert into audit select new.*; return new; end';
        create trigger copy after insert on lines for each row execute function copy()"""
    )
    pool.define("merge", target=KEYED)
    pool.write(a=["A,1"])
    assert pool.fates() == (1, 0, 0)
    assert "the table has triggers or rules" in pool.message
    pool.dw.sql("drop trigger copy on lines")
    with psycopg.connect(pool.dw.superuser_url) as reader:
        reader.execute("table report")
        assert pool.fates() == (1, 0, 0)
    assert "lines was in use" in pool.message
    pool.run()
    assert "Added the column" in pool.message


def test_what_reads_all_columns_of_the_table_or_loads_it_too_goes_on_working(pool, dw):
    deck, own = pool.deck, {"connection": "dw"}
    dw.sql(f"{TABLE}; create table audit (like lines); create table more (like lines)")
    sources = {"Table": own | {"table": "lines"}, "Query": own | {"query": "select * from lines"}}
    for name, source in sources.items():
        deck.define(source, "audit", "append", name=name)
    deck.define(own | {"table": "more"}, {"table": "lines", **KEYED}, "merge", name="Other")
    columns = [{"name": "entity"}, {"name": "amount", "type": "decimal"}]
    dtps = [{"source": source} for source in sources.values()]
    deck.apply(partitioned_objects=[cube(*dtps, columns=columns, partitions=[])])
    merge_a_file(pool)
    assert "Added the column" in pool.message
    dw.sql("insert into more values ('B', 2)")
    runs = [*(deck.run("integration", name) for name in ("Other", *sources)), deck.run("object", "Costs")]
    assert [run.status for run in runs] == ["succeeded"] * 4
    assert dw.sql("select sum(amount) from audit union all select sum(amount) from costs") == [(6,), (6,)]


@pytest.fixture
def warehouse(servers, deck):
    """The embedded one, as the connection dw."""
    url = servers.postgres_url("warehouse", "warehouse")
    deck.apply(connections=[{"name": "dw", "url": url}])
    yield url
    query(url, "drop table if exists lines; drop schema if exists splitdeck_warehouse cascade")


@pytest.mark.parametrize("rows_worth_a_table", [0, 100])
def test_loads_from_before_and_after_the_id_are_undone_in_a_restored_warehouse(
    pool, define, warehouse, servers, monkeypatch, tmp_path, rows_worth_a_table
):
    monkeypatch.setattr("engine.kept.images.ROWS_WORTH_A_TABLE", rows_worth_a_table)
    query(warehouse, f"{TABLE}; alter table lines drop note; insert into lines values ('A', 100, 'Jan')")
    pool.write(a=["A,1"], b=["B,2"])
    runs = []
    for files in "in/a.csv", "in/b*.csv":
        define("accumulate", {"files": files})
        runs.append(pool.deck.run(**JAN))
    assert query(warehouse, "select sum(amount), count(source_file_id) from lines") == [(103, 1)]
    facts, as_owner = facts_of(servers), servers.postgres_url("postgres", "warehouse")
    run_tool("pg_dump", as_owner, "--format=custom", f"--file={tmp_path / 'dump'}")
    run_tool("pg_restore", as_owner, "--clean", tmp_path / "dump")
    sign_again(servers, facts)
    assert [pool.deck.finish(undo_run(run, "a test")).status for run in reversed(runs)] == ["succeeded"] * 2
    assert query(warehouse, "table lines") == [("A", 100, "Jan", None)]
