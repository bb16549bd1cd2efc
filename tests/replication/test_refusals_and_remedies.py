import psycopg
import pytest

from console import definitions
from console.errors import RefusedError
from engine.postgres.session import connect
from engine.replication import capture
from engine.replication.shape import refusals
from replication import control, removal
from replication.models import Installation
from replication.plans import stored_plan
from runs.runnables import runnable
from tests.support.databases import query

RECENT = {"column": "year", "op": ">=", "value": 2024}
LEFT = r"""select tgname from pg_trigger where not tgisinternal
           union all select proname from pg_proc where proname like 'capture\_%'
           union all select relname from pg_class where relname like 'log\_%'"""


def test_each_table_that_cannot_be_replicated_says_why(r, erp):
    erp.sql(
        """create table t(id int unique); create view v as table t; create unlogged table u(id int primary key);
           create table parent(id int primary key); create table heir(primary key (id)) inherits (parent)"""
    )
    with connect(erp.database) as session:
        reasons = refusals(session)
    assert reasons.pop("heir") == ""
    for name, words in {"t": "no primary key", "v": "not a table", "u": "unlogged", "parent": "inherit"}.items():
        assert words in reasons[name]
    with pytest.raises(RefusedError, match="no primary key"):
        control.start(r.define())
    assert "no primary key" in r.failure()


def test_values_and_bounds_are_checked_against_the_column(r, erp, documents):
    r.define(RECENT | {"value": "soon"})
    assert 'The filter on "year" does not suit its type, integer' in r.failure()
    r.define(RECENT | {"column": "Year"})
    assert 'has no column "Year"' in r.failure()
    erp.sql("alter table t add posted date")
    r.define({"column": "posted", "op": "<", "value": "Today"})
    assert "Give a fixed date" in r.failure()
    r.define(ranges=("company", "9", "10"))
    assert "do not rise" in r.failure()
    assert erp.sql(LEFT) == []


def test_definitions_that_cannot_work_are_refused_at_once(r):
    for words, filters, more in [
        ("do not rise", [], {"ranges": ("id", "5", "3")}),
        ("picks members", [{"column": "a", "op": "members", "value": "x"}], {}),
        ("allowed values", [RECENT | {"applies_to": "never"}], {}),
        ("the source itself", [], {"target": {"connection": "erp"}}),
        ("no replication group", [], {"group": "Missing"}),
    ]:
        with pytest.raises(RefusedError, match=words):
            r.define(*filters, **more)
    r.define()
    with pytest.raises(RefusedError, match="already writes to"):
        r.define(name="Other", table="u", target={"table": "public.t"})


def test_a_chain_follows_but_may_not_lead_back_to_its_start(r, deck, erp, dw, documents):
    def link(name, source, target):
        ends = [dict(zip(("connection", "table"), each.split(), strict=True)) for each in (source, target)]
        deck.apply(replications=[{"name": name, "source": ends[0], "target": ends[1]}])

    r.define()
    link("Next", "dw t", "dw u")
    with pytest.raises(RefusedError, match='would come back to t, which the replication "R" reads'):
        link("Back", "dw u", "erp t")
    for change in "select", "update t set id = id + 10":
        erp.sql(change)
        r.run()
        deck.run("replication", "Next")
        assert dw.sql("table u order by id") == erp.sql("table t order by id")


@pytest.mark.parametrize("source, target", [("t", "part"), ("part", "t")])
def test_a_target_that_shares_the_sources_rows_is_refused(r, erp, source, target):
    erp.sql(
        """create table t(id int primary key, year int) partition by range (id);
           create table part partition of t default; insert into t values (1, 2020)"""
    )
    r.define(RECENT, table=source, target={"connection": "erp", "table": target, "other_rows": "delete"})
    assert "is the source itself" in r.failure()
    assert (erp.sql("table t"), erp.sql(LEFT)) == ([(1, 2020)], [])


@pytest.mark.parametrize("generated", ["(id + 2000) stored", "identity"])
def test_a_target_that_generates_a_replicated_column_is_refused_with_the_remedy(r, erp, dw, generated):
    erp.sql("create table t(id int primary key, year int); insert into t values (1, 2020)")
    dw.sql(f"create table t(id int generated always as identity, year int generated always as {generated})")
    r.define()
    dw.sql(r.failure().partition("Run: ")[2])
    r.run()
    r.assert_equal()


def test_a_table_that_a_subscription_writes_needs_its_owner(r, erp):
    subscription = "connection 'host=/nonexistent' publication p with (connect = false, slot_name = none)"
    query(
        erp.superuser_url,
        f"""create table t(id int primary key); grant select, trigger on t to erp;
            create subscription fed {subscription};
            insert into pg_subscription_rel
            select oid, 't'::regclass, 'r' from pg_subscription where subname = 'fed'""",
    )
    try:
        r.define()
        assert "is written by a subscription" in r.failure()
        query(erp.superuser_url, "alter table t owner to erp")
        r.run()
    finally:
        query(erp.superuser_url, "drop subscription fed")


@pytest.mark.parametrize(
    "before, after, words",
    [
        ("alter table t disable trigger user", "", "is disabled"),
        ("alter table t disable trigger user", "alter table t enable trigger user", "disabled for a while"),
        ("drop schema splitdeck_erp cascade", "", "has been dropped"),
    ],
)
def test_a_trigger_that_was_off_turns_it_red_until_it_is_reinstalled(r, erp, documents, before, after, words):
    r.define()
    r.run()
    erp.sql(f"{before}; delete from t where id = 1; {after}")
    shown = runnable("replication").state("R")
    assert (shown["status"], shown["remedy"]) == ("failed", "reinstall")
    assert words in r.failure()
    r.run(REMEDY="reinstall")
    r.assert_equal()
    assert r.state.problem == ""


@pytest.mark.parametrize(
    "change, words",
    [
        ("rename id to number", 'renamed to "number"'),
        ("alter id type bigint", "from integer to bigint"),
        ("alter amount type numeric(20,4)", "to numeric(20,4)"),
        ("drop constraint t_pkey, add primary key (id, year)", "another primary key"),
    ],
)
def test_a_changed_column_stops_the_replication_but_no_writer(r, erp, documents, change, words):
    r.define(RECENT)
    r.run()
    with psycopg.connect(erp.url, autocommit=True) as writer:
        writer.execute("update t set amount = 1")
        erp.sql(f"alter table t {change}")
        writer.execute("update t set amount = 1.2345")
    assert words in r.failure()
    assert words in r.failure(REMEDY="reinstall")
    control.request(r.definition, r.state.remedy)
    assert r.tick() == 1
    erp.sql("update t set amount = 2 where company = '0010'")
    r.run()
    r.assert_equal("year >= 2024")


def test_changes_made_while_a_column_had_another_name_are_not_lost(r, erp, documents):
    r.define(RECENT)
    r.run()
    erp.sql("alter table t rename year to y; update t set amount = 0; alter table t rename y to year")
    r.run()
    r.assert_equal("year >= 2024")


def test_an_added_column_waits_to_be_adopted_and_a_dropped_one_stays(r, erp, dw, documents):
    r.define()
    r.run()
    erp.sql("alter table t add memo text default 'm'; update t set amount = 0")
    assert "until adopted: memo" in r.run().message
    r.assert_equal(columns="id, amount")
    assert (r.state.added_columns, r.state.remedy) == (["memo"], "adopt")
    erp.sql("alter table t drop year")
    assert '"year" of the source t was dropped' in r.failure()
    r.run(REMEDY="adopt")
    r.assert_equal(columns="id, amount, memo")
    assert dw.sql("select count(year) from t") == [(7,)]


def test_the_sql_that_is_shown_installs_and_removes_the_capture(r, erp, documents):
    plan = stored_plan(r.define(RECENT, ranges=("company", "2000")))
    erp.sql(capture.installation_sql(plan))
    erp.sql("update t set amount = 0")
    assert r.logged() == 6
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        erp.sql(f"drop table splitdeck_erp.log_{plan.capture.hex}")
    erp.sql(capture.removal_sql(plan))
    assert erp.sql(LEFT) == []


def test_deleting_removes_the_triggers_even_if_the_source_is_away_at_first(r, erp, dw, documents, monkeypatch):
    monkeypatch.setattr(capture, "LOCK_TIMEOUT", "20ms")
    r.define()
    r.run()
    definitions.delete(r.definition)
    left = Installation.objects.get(follower=None)
    with psycopg.connect(erp.url) as holder:
        holder.execute("lock table t")
        removal.remove(left.pk)
    left.refresh_from_db()
    assert "stays open" in left.problem
    assert "drop function" in removal.sql_of(left)
    removal.remove(left.pk)
    assert (erp.sql(LEFT), Installation.objects.count(), len(r.ids())) == ([], 0, 7)
    assert dw.sql("table splitdeck_dw.replications") == []


def test_another_source_table_leaves_no_triggers_on_the_first(r, erp, documents):
    r.define()
    r.run()
    erp.sql("create table u(id int primary key); insert into u values (50)")
    r.define(table="u", target={"table": "t"})
    r.run()
    removal.remove(Installation.objects.get(follower=None).pk)
    assert erp.sql("select distinct tgrelid::regclass::text from pg_trigger where not tgisinternal") == [("u",)]
    erp.sql("insert into u values (51)")
    r.run()
    assert r.ids() == [50, 51]
