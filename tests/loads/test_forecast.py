import pytest

from engine.errors import SlowPreviewError
from engine.forecast import forecast
from runs.control import unfold


@pytest.mark.parametrize("source", [{"table": "t"}, {"files": "t.csv"}])
def test_a_forecast_gives_the_children_and_the_rows_that_a_run_then_clears(deck, erp, dw, source):
    erp.sql("create table t(id int, entity text); insert into t values (1,'US'), (2,'US'), (3,null)")
    deck.write("t.csv", "id,entity\n1,US\n2,US\n3,\n")
    dw.sql("create table t(id int, entity text); insert into t values (7,'US'), (8,null), (8,null), (9,'FR')")
    deck.define(source, {"table": "t", "clear_region": ["entity"]}, "replace", {"dimension": "entity"})
    [plan] = [step.load for step in unfold("pipeline", "P", {})[1].walk() if step.load]

    seen = forecast(plan, deck.inbox)

    assert [(child.name, child.tally.read) for child in seen.children] == [("Load-US", 2), ("Load-(null)", 1)]
    assert (seen.verdict.region.first, seen.verdict.cleared, seen.problems) == ([("US",), (None,)], 3, [])
    assert dw.sql("select count(*) from t") == [(4,)]
    assert "3 cleared" in deck.log(deck.run())


@pytest.mark.parametrize("most_rows", [100, 3])
def test_a_forecast_shows_mapped_and_earlier_combinations_of_a_table(deck, erp, dw, monkeypatch, most_rows):
    monkeypatch.setattr("engine.forecast.MAX_READ", most_rows)
    erp.sql("create table t(id int, entity text); insert into t values (1,'1'), (2,'2')")
    deck.apply(locations=[{"name": "L", "mappings": {"entity": [{"type": "like", "source": "*", "target": "E*"}]}}])
    deck.define("t", {"table": "t", "marks": {"entity": "entity"}}, "replace", location="L")
    deck.run()
    erp.sql("delete from t where id = 2; insert into t select n, '3' from generate_series(3, 9) n")
    [plan] = [step.load for step in unfold("pipeline", "P", {})[1].walk() if step.load]

    seen = forecast(plan, deck.inbox).verdict

    assert (seen.region.first, seen.earlier.first, seen.cleared) == ([("E1",), ("E3",)], [("E2",)], 2)
    assert "2 cleared" in deck.log(deck.run())


@pytest.mark.parametrize(
    "column, cleared", [({"name": "mark", "value": "x"}, 1), ({"name": "mark", "from": "id"}, None)]
)
def test_a_forecast_says_when_a_region_is_too_large_to_work_out(deck, erp, dw, monkeypatch, column, cleared):
    monkeypatch.setattr("engine.forecast.MAX_READ", 3)
    erp.sql("create table t as select generate_series(1, 9) as id")
    dw.sql("create table t as select 0 as id, 'x' as mark")
    deck.define("t", {"table": "t", "clear_region": ["mark"]}, "replace", columns=[{"name": "id"}, column])
    [plan] = [step.load for step in unfold("pipeline", "P", {})[1].walk() if step.load]
    assert forecast(plan, deck.inbox).verdict.cleared == cleared


def test_a_forecast_gives_up_on_a_slow_view(deck, erp, monkeypatch):
    monkeypatch.setattr("engine.forecast.QUERY_SECONDS", 1)
    erp.sql("create view t as select 1 as id from pg_sleep(60)")
    deck.define("t", {"table": "t"}, "append")
    [plan] = [step.load for step in unfold("pipeline", "P", {})[1].walk() if step.load]
    with pytest.raises(SlowPreviewError, match="A run has no such limit"):
        forecast(plan, deck.inbox)
