import pytest
from django.urls import reverse

from console import definitions_file
from console.models import Definition
from integrations.children.alone import find_child, start_alone
from runs.child_listings import child_integrations
from runs.models import ChildLoad, Run

MARKED = {"table": "t", "amounts": ["amount"], "marks": {"entity": "entity"}}


@pytest.fixture(autouse=True)
def entities(erp):
    erp.sql(
        """create table t as select n id, chr(65 + n % 4) entity, chr(88 + n % 3) ledger, 1 amount
           from generate_series(1, 40) n"""
    )


def names():
    return [child.name for child in child_integrations(None)]


def totals(database):
    return dict(database.sql("select entity, sum(amount) from t group by 1"))


def alone(deck, name):
    return deck.finish(start_alone(find_child(name), {}, "a test"))


def test_each_run_makes_the_children_anew_and_removing_them_keeps_the_history(deck, admin_client):
    deck.define("t", MARKED, "replace", {"dimension": "entity"})
    deck.run()
    deck.define("t", MARKED, "replace", {"dimension": "entity", "method": "group", "groups": 2})
    deck.run()
    assert names() == ["Load-Group1", "Load-Group2"]
    assert "Group1" not in definitions_file.export() + admin_client.get(reverse("integrations:list")).text
    page = admin_client.post(reverse("integrations:remove_all_children"), follow=True)
    assert "Removed 2 child integrations" in page.text
    assert (names(), Run.objects.count(), ChildLoad.objects.count()) == ([], 2, 6)


def test_the_base_page_lists_children_by_page_and_finds_a_member(deck, admin_client):
    deck.define("t", MARKED, "replace", {"dimension": "id", "method": "group", "groups": 30})
    deck.run()
    url = Definition.objects.get(name="Load").get_absolute_url()
    assert admin_client.get(f"{url}?page=2").text.count("Run alone:") == 10
    found = admin_client.get(f"{url}?q=40").text
    assert (found.count("Run alone:"), "id is one of 10, 40" in found) == (1, True)


def test_a_group_alone_replaces_its_listed_members_and_no_others(deck, erp, dw):
    deck.define("t", MARKED, "replace", {"dimension": "entity", "method": "group", "groups": 2})
    deck.run()
    assert find_child("Load-Group1").members == ["A", "C"]
    erp.sql("update t set amount = 2; update t set entity = 'E' where entity = 'C'")
    run = alone(deck, "Load-Group1")
    assert (run.name, deck.children(run)) == ("Load-Group1", {"Load-Group1": "succeeded"})
    assert totals(dw) == {"A": 20, "B": 10, "D": 10}


@pytest.mark.parametrize(
    "split", [{"dimension": "id", "method": "range", "groups": 4}, {"dimension": "entity", "method": "auto"}]
)
def test_a_range_or_a_cut_member_keeps_its_bounds_when_the_data_has_changed(deck, erp, dw, split):
    erp.sql("alter table t add primary key (id)")
    deck.define("t", {"table": "t", "key": ["entity", "id"]}, "merge", split)
    deck.run()
    child = child_integrations(None).first()
    erp.sql("update t set amount = 2; insert into t select id + 100, entity, ledger, 2 from t")
    assert alone(deck, child.name).loaded == child.planned
    assert dw.sql("select count(*) from t where amount = 2") == [(child.planned,)]


def test_a_child_runs_under_its_runs_variables_and_the_present_base(deck, erp, dw):
    target = MARKED | {"key": ["entity", "id"]}
    deck.define("t", target, "accumulate", {"dimension": "entity"})
    deck.run(EXPORTMODE="replace")
    narrower = {"table": "t", "filters": [{"column": "id", "op": "<=", "value": "8"}]}
    deck.define(narrower, target, "accumulate", {"dimension": "entity"})
    alone(deck, "Load-A")
    assert totals(dw) == {"A": 2, "B": 10, "C": 10, "D": 10}


def test_replace_is_right_when_split_by_a_dimension_that_the_target_lacks(deck, erp, dw):
    columns = [{"name": "entity"}, {"name": "amount"}]
    source, target = {"table": "t", "max_rows_per_query": 14}, MARKED | {"key": ["entity"]}
    deck.define(source, target, "replace", {"dimension": "ledger"}, columns=columns)
    deck.run()
    erp.sql("delete from t where entity = 'D' or id = 1")
    assert (deck.run().status, totals(dw)) == ("succeeded", {"A": 10, "B": 9, "C": 10})


def test_several_smart_splits_share_a_parallel_stage(deck, erp, dw):
    for name, members in {"East": ["A", "B"], "West": ["C", "D"]}.items():
        filters = [{"column": "entity", "op": "in", "value": members}]
        deck.define({"table": "t", "max_rows_per_query": 10, "filters": filters}, MARKED, "replace", name=name)
    jobs = [
        {"type": "smart_split", "integration": "East", "dimension": "entity", "method": "single", "publish_each": True},
        {"type": "smart_split", "integration": "West", "dimension": "ledger", "method": "single"},
    ]
    deck.apply(pipelines=[{"code": "P", "stages": [{"name": "load", "parallel": True, "jobs": jobs}]}])
    for _ in range(2):
        assert (deck.run().status, totals(dw)) == ("succeeded", dict.fromkeys("ABCD", 10))
    assert names() == ["East-A", "East-B", "West-X", "West-Y", "West-Z"]
