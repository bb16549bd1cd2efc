import pytest

from runs.models import Task

BY_ENTITY = {"dimension": "entity"}


@pytest.fixture
def ledger(erp):
    erp.sql("create table ledger as select n id, 'E' || n % 10 entity, 1.25 amount from generate_series(1, 1000) n")


def test_single_names_a_child_for_each_member_in_natural_order(deck, erp):
    erp.sql("create table t as select unnest(array['E10', 'E2', '', null, '(null)']) entity")
    deck.define("t", "t", "append", BY_ENTITY)
    assert list(deck.children(deck.run())) == ["Load-(blank)", "Load-(null)", "Load-E2", "Load-E10", "Load-(null)'"]


def test_group_balances_rows_rather_than_members(deck, erp):
    erp.sql("create table t as select least(n, 51)::text entity from generate_series(1, 100) n")
    deck.define("t", "t", "append", BY_ENTITY | {"method": "group", "groups": 2})
    [load] = [step.load for step in deck.run().steps.filter(load__isnull=False)]
    assert [(child.read, len(child.members)) for child in load.children.all()] == [(50, 50), (50, 1)]


@pytest.mark.parametrize(
    "column, values",
    [
        ("text collate blind", "'aaaa', 'AAAA', 'ZZZZ'"),
        ("numeric", "1.0, 1.00, 2"),
        ("float8", "0.1, 'NaN', '-0'"),
        ("json", "'{}', '{ }', '1'"),
        ("int[]", "'{1}', '{1,2}', '{}'"),
        ("timestamptz", "'2026-03-29 01:30+02', 'infinity', null"),
        ("boolean", "true, false, null"),
        ("text", r"'100%', 'a\b', '{x}''; --'"),
    ],
)
def test_every_row_arrives_once_whatever_the_type_of_the_dimension(deck, erp, dw, column, values):
    erp.sql("create collation blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    erp.sql(f"create table t(entity {column}); insert into t values ({values.replace(', ', '), (')})")
    deck.define({"table": "t", "max_rows_per_query": 1}, "t", "append", BY_ENTITY)
    run = deck.run()
    assert (run.status, len(deck.children(run))) == ("succeeded", 3)
    listing = 'select entity::text collate "C" from t order by 1'
    assert dw.sql(listing) == erp.sql(listing)


def test_a_source_without_members_ends_cleanly_and_says_so(deck, erp, dw):
    erp.sql("create table t(entity text)")
    deck.define("t", "t", "append", BY_ENTITY)
    run = deck.run()
    assert (run.status, deck.children(run), dw.sql("select * from t")) == ("succeeded", {}, [])
    assert "no rows" in deck.log(run)


@pytest.mark.parametrize("processing", ["parallel", "serial"])
def test_no_bundle_exceeds_the_sources_limit(deck, ledger, dw, processing):
    deck.define({"table": "ledger", "max_rows_per_query": 250}, "t", "append", BY_ENTITY | {"processing": processing})
    assert deck.run().status == "succeeded"
    assert list(Task.objects.filter(kind="bundle").values_list("rows_done", flat=True)) == [200] * 5
    assert dw.sql("select count(distinct id), count(*) from t") == [(1000, 1000)]


def test_a_serial_split_queues_one_bundle_at_a_time_in_order(deck, ledger):
    deck.define({"table": "ledger", "max_rows_per_query": 100}, "t", "append", BY_ENTITY | {"processing": "serial"})
    run = deck.start()
    deck.work()
    for done in range(1, 11):
        assert Task.objects.filter(status="waiting", due_at__isnull=False).count() == 1
        deck.work()
        assert list(deck.children(run).values()) == ["staged"] * done + ["waiting"] * (10 - done)


@pytest.mark.parametrize(
    "split, remedy",
    [
        (None, "Smart Split"),
        (BY_ENTITY, "finer dimension"),
        (BY_ENTITY | {"method": "group", "groups": 2}, "more groups"),
    ],
)
def test_a_load_over_the_sources_limit_fails_and_points_to_splitting(deck, ledger, dw, split, remedy):
    deck.define({"table": "ledger", "max_rows_per_query": 99}, "t", "append", split)
    run = deck.run()
    assert run.status == "failed"
    assert "limit is 99" in run.message and remedy in run.message
    assert dw.sql("select to_regclass('t')") == [(None,)]


@pytest.mark.parametrize("source", [{"table": "t"}, {"files": "t.csv"}])
def test_too_many_members_are_refused_with_the_way_out(deck, erp, source):
    deck.write("t.csv", "entity\n" + "\n".join(map(str, range(10001))))
    erp.sql("create table t as select generate_series(1, 10001) entity")
    deck.define(source, "t", "append", BY_ENTITY)
    assert "more than 10,000 members" in (message := deck.run().message) and "Group" in message


def test_bundles_read_the_snapshot_of_the_plan(deck, ledger, erp, dw):
    deck.define({"table": "ledger", "max_rows_per_query": 500}, "t", "append", BY_ENTITY)
    before = erp.sql("select * from ledger order by id")
    run = deck.start()
    deck.work()
    deck.work()
    erp.sql("update ledger set entity = 'E' || (id + 1) % 10, amount = 9; delete from ledger where id > 900")
    assert deck.finish(run).status == "succeeded"
    assert dw.sql("select * from t order by id") == before


@pytest.mark.parametrize(
    "filters, ids",
    [
        ([{"column": "code", "op": "=", "value": "0010"}], [1]),
        ([{"column": "code", "op": "<>", "value": "10"}], [1, 3, 4]),
        ([{"column": "code", "op": "like", "value": "A_*"}], [3]),
        ([{"column": "code", "op": "not like", "value": "A?B"}], [1, 2]),
        ([{"column": "code", "op": "is null"}], [5]),
        ([{"column": "id", "op": "between", "value": [2, 4]}, {"column": "id", "op": "not in", "value": [3]}], [2, 4]),
        ([{"column": "id", "any": [{"op": "<", "value": 2}, {"op": ">=", "value": 5}]}], [1, 5]),
    ],
)
@pytest.mark.parametrize("source", [{"table": "t"}, {"files": "t.csv"}])
def test_filters_mean_the_same_for_tables_and_files(deck, erp, dw, source, filters, ids):
    erp.sql("create table t as select * from unnest(array['0010','10','A_B','AxB',null]) with ordinality t(code, id)")
    deck.write("t.csv", "id,code\n1,0010\n2,10\n3,A_B\n4,AxB\n5,\n")
    deck.define(source | {"filters": filters}, "t", "append", columns=[{"name": "id", "type": "integer"}])
    assert deck.run().loaded == len(ids)
    assert [id_ for (id_,) in dw.sql("select id from t order by id")] == ids
