import threading
import time
from decimal import Decimal

import psycopg
import pytest

from engine import preview, table_load
from engine.errors import LoadError
from engine.postgres.source import snapshot
from engine.slices import EVERYTHING
from engine.sources import TableSource

BOOKS = """
    create table lines (id int, entity_id int, amount numeric(18,2));
    insert into lines select n, n % 4, n * 1.25 from generate_series(1, 40) n;
    create table entities as select n as id, 'E' || n as name from generate_series(0, 3) n;
    create sequence numbers;
    create function sneaky() returns int language sql as 'delete from lines returning 1';
"""
QUERY = (
    "select l.id, name as entity, amount from lines l join entities e on e.id = entity_id\nwhere name like 'E%' -- all"
)


def sample(erp, query):
    return preview.source_sample(TableSource(erp.database, "query", query=query), None)


def test_a_query_is_filtered_and_split_under_one_snapshot_without_converting_its_rows(deck, erp, dw, monkeypatch):
    erp.sql(BOOKS)
    monkeypatch.setattr(table_load.TableLoad, "_convert", None)
    source = {"query": QUERY, "max_rows_per_query": 10, "filters": [{"column": "entity", "op": "<>", "value": "E0"}]}
    deck.define(
        source, {"table": "facts", "key": ["id"], "amounts": ["amount"]}, "merge", split={"dimension": "entity"}
    )
    run = deck.start()
    deck.work()
    erp.sql("update lines set amount = 0")
    assert deck.finish(run).status == "succeeded", run.message
    assert list(deck.children(run)) == ["Load-E1", "Load-E2", "Load-E3"]
    assert "share one snapshot" in deck.log(run)
    assert dw.sql("select count(*), sum(amount) from facts") == [(30, Decimal("750.00"))]
    assert dw.sql(
        "select format_type(atttypid, atttypmod) from pg_attribute "
        "where attrelid = 'facts'::regclass and attname = 'amount'"
    ) == [("numeric(18,2)",)]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("select 1; delete from lines", "more than one statement"),
        ("select 1) q; commit; delete from lines; select * from (select 1", "syntax error"),
        ("delete from lines returning id", "must be a SELECT"),
        ("with gone as (delete from lines returning id) select * from gone", "must be a SELECT"),
        ("select 1 into made", "must be a SELECT"),
        ("commit", "must be a SELECT"),
        ("select sneaky()", "read-only transaction"),
        ("select nextval('numbers')", "read-only transaction"),
        ("select * from lines for update", "read-only transaction"),
        ("select set_config('transaction_read_only', 'off', true), sneaky()", "read-write mode"),
        ("select 1 as id,\n  nope from lines", 'on line 2 of the query: column "nope" does not exist'),
        ("select * from lines, entities", 'two columns named "id"'),
        ("select from lines", "no columns"),
    ],
)
def test_a_query_that_writes_or_is_wrong_is_refused_with_its_cause(erp, query, reason):
    erp.sql(BOOKS)
    with pytest.raises(LoadError, match=reason):
        sample(erp, query)
    assert erp.sql("select count(*), to_regclass('made'), (select is_called from numbers) from lines") == [
        (40, None, False)
    ]


def test_a_query_cannot_change_where_its_own_quotes_end(erp):
    query = "select set_config('standard_conforming_strings', 'off', false) as setting"
    with snapshot(TableSource(erp.database, "query", query=query)) as source:
        source.census(EVERYTHING, None, {}, None)
        source.session.execute(f"select * from ({query}) q")
        with pytest.raises(LoadError, match="changes how its session reads SQL"):
            source.census(EVERYTHING, None, {}, None)


def test_a_last_semicolon_braces_and_percent_signs_are_fine(erp):
    assert sample(erp, "select '{a};%s' as \"x{0}\" ;\n").rows == [("{a};%s",)]


def test_a_query_that_waits_for_a_reload_of_its_table_sees_the_new_rows(erp):
    erp.sql(BOOKS)
    with psycopg.connect(erp.url) as reloading:
        reloading.execute("truncate lines; insert into lines values (1, 1, 5)")

        def commit_once_it_waits():
            while not erp.sql("select 1 from pg_locks where not granted"):
                time.sleep(0.01)
            reloading.commit()

        (committing := threading.Thread(target=commit_once_it_waits, daemon=True)).start()
        assert sample(erp, QUERY).rows == [("1", "E1", "5.00")]
        committing.join()
