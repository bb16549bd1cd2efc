import threading
import time

import pytest
from django.db import connection

from console.errors import RefusedError
from runs import control
from tests.support.jobs import die_before_recording, job, sql


def test_a_variable_is_only_ever_a_bound_value(run, dw, cells):
    script = """
        create function twice(int) returns int language sql as $BODY$ select $1 * 2; $BODY$; -- $NOT_ONE;
        create function thrice(int) returns int language sql begin atomic select case when true then $1 * 3 end; end;
        /* /* nested; */ $NOR_THIS */
        update cells set entity = $NAME || E'\\';%s$NAME', amount = twice(thrice($COUNT)) where period like 'J%';
        do $$ begin perform 1; end $$
    """
    text = "'); drop table cells; --"
    status, message = run(sql(script), variables={"NAME": "", "COUNT": "2"}, NAME=text)
    assert (status, message) == ("succeeded", "Committed. CREATE FUNCTION; CREATE FUNCTION; UPDATE: 2 rows; DO.")
    assert dw.sql("select distinct entity, amount from cells where period = 'Jan'") == [(f"{text}';%s$NAME", 12)]


def test_a_statement_cannot_commit_and_a_failure_leaves_nothing(run, save, cells):
    before = cells()
    for script in ("delete from cells; COMMIT", "delete from cells; /**/ end", "select 'open"):
        with pytest.raises(RefusedError, match=r"Leave out|never closed"):
            save(sql(script))
    for script, words in [
        ("delete from cells; do $$ begin commit; end $$", "invalid transaction termination"),
        ("delete from cells; select 1/0", "division by zero"),
        ("delete from cells; select pg_sleep(30)", "timeout of 1 s"),
        ("delete from cells where $X is null", "$X::text"),
        ("create view v as select $X", "take no variables"),
    ]:
        status, message = run(sql(script, timeout=1), variables={"X": "1"})
        assert status == "failed"
        assert words in message
    assert cells() == before


def test_a_statement_is_applied_once_though_its_worker_dies(deck, save, dw, cells, monkeypatch):
    save(sql("update cells set amount = amount + 1"))
    assert deck.finish(die_before_recording(deck, monkeypatch)).status == "succeeded"
    assert dw.sql("select sum(amount)::text from cells") == [("1217.50",)]


@pytest.mark.parametrize(
    "slow", [sql("delete from cells; select pg_sleep(60)"), job("export", query="select pg_sleep(60)", file="a.csv")]
)
def test_a_cancel_ends_the_statement(deck, save, dw, cells, slow):
    def work():
        deck.work()
        connection.close()

    save(slow)
    started, worker = deck.start(), threading.Thread(target=work)
    worker.start()
    while worker.is_alive() and not dw.sql("select 1 from pg_stat_activity where wait_event = 'PgSleep'"):
        time.sleep(0.02)
    control.cancel(started.pk, "a test")
    assert deck.finish(started).status == "cancelled"
    worker.join(20)
    assert not worker.is_alive()
    assert len(cells()) == 4
    assert not list(deck.inbox.glob("*.csv"))


def test_a_check_says_what_it_found(run, cells, erp):
    erp.sql("create table ledger as select 1213.49 as amount")
    total = {"table": "cells", "amount": "amount", "must": "equal"}
    ledger = {"other_connection": "erp", "other_query": "select amount from ledger"}
    region = [{"column": "entity", "members": ["$X", None]}]
    for keys, expected, words in [
        ({"query": "select * from cells where amount < 0", "must": "return_no_rows"}, "failed", "entity = E2"),
        ({"query": "select from cells where false", "must": "return_no_rows"}, "failed", "no columns"),
        ({"query": "select 1 from cells where entity = $X || '9';", "must": "return_no_rows"}, "succeeded", "no rows"),
        ({"query": "select null::bool", "must": "be_true"}, "failed", "gives NULL"),
        ({"query": "select count(*) = 4 from cells", "must": "be_true"}, "succeeded", "gives true"),
        ({"query": "select '0010'", "must": "equal", "value": "10"}, "failed", '"0010"'),
        (total | ledger, "failed", "1,213.50, and must equal the second query's 1,213.49. The difference is 0.01"),
        (total | ledger | {"tolerance": "0.01"}, "succeeded", "within 0.01"),
        (total | {"region": region, "value": "17.5"}, "succeeded", "entity is E1 or NULL is 17.50"),
        ({"table": "cells", "must": "be_at_least", "value": "5", "on_failure": "warn"}, "warning", "is 4, and must"),
        ({"query": "delete from cells returning true", "must": "be_true"}, "failed", "only reads"),
    ]:
        status, message = run(job("check", **keys), variables={"X": "E1"})
        assert status == expected, message
        assert words in message
    assert len(cells()) == 4


def test_a_retry_runs_a_mended_card_whose_finished_neighbour_has_left_the_file(deck, save, dw):
    save(sql("create table done (id int)"), sql("insert into typo values (1)"))
    failed = deck.run()
    save(sql("insert into done values (1)"))
    assert deck.retry(failed).status == "succeeded"
    assert dw.sql("table done") == [(1,)]
