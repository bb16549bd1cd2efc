import pytest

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
    assert (seen.region, seen.cleared, seen.problems) == ([("US",), (None,)], 3, [])
    assert dw.sql("select count(*) from t") == [(4,)]
    assert "3 cleared" in deck.log(deck.run())
