import pytest

KEYED = {"table": "t", "key": ["id"], "amounts": ["amount"]}
WHOLE = {"table": "t", "clear_region": "all"}
SKIP = "create function skip() returns trigger language plpgsql as 'begin return null; end'"


@pytest.fixture(autouse=True)
def source(erp):
    erp.sql("create table t(id int, amount numeric); insert into t values (1, 10), (2, 20)")


@pytest.mark.parametrize(
    "event, target, mode",
    [("insert", KEYED, "merge"), ("update", KEYED, "accumulate"), ("delete", WHOLE, "replace")],
)
def test_a_trigger_that_ignores_a_write_fails_the_load(deck, dw, event, target, mode):
    dw.sql(
        f"""create table t(id int, amount numeric); insert into t values (1, 5); {SKIP};
            create trigger skip before {event} on t for each row execute function skip()"""
    )
    deck.define("t", target, mode)
    run = deck.run()
    assert (run.status, dw.sql("table t")) == ("failed", [(1, 5)])
    assert "A trigger" in deck.log(run)


def test_a_trigger_on_a_partition_cannot_drop_rows_unseen(deck, dw):
    dw.sql(
        f"""create table t(id int, amount numeric) partition by list (id); create table rest partition of t default;
            {SKIP}; create trigger skip before insert on rest for each row execute function skip()"""
    )
    deck.define("t", KEYED, "merge")
    assert "took 0 of 2 rows" in deck.log(deck.run())


@pytest.mark.parametrize("action", ["cascade", "set null"])
def test_replace_does_not_take_the_rows_of_another_table_with_it(deck, dw, action):
    dw.sql(
        f"""create table t(id int primary key, amount numeric); insert into t values (1, 5);
            create table notes(id int references t on delete {action}); insert into notes values (1)"""
    )
    deck.define("t", WHOLE, "replace")
    assert "1 of the rows of notes" in deck.log(deck.run())
    assert dw.sql("table notes") == [(1,)]
    dw.sql("delete from notes")
    assert deck.run().status == "succeeded"


def test_rows_that_a_policy_would_hide_from_the_next_replace_are_not_loaded(deck, dw):
    dw.sql(
        """create table t(id int, amount numeric); alter table t enable row level security, force row level security;
           create policy adding on t for insert with check (true)"""
    )
    deck.define("t", WHOLE, "replace")
    assert "hides loaded rows" in deck.log(deck.run())
    dw.sql("create policy everything on t using (true)")
    assert [deck.run().status, deck.run().status] == ["succeeded"] * 2
    assert dw.sql("select sum(amount) from t") == [(30,)]
