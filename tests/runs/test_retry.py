import pytest

from console.errors import RefusedError
from runs import control

ROWS = "select * from t order by id"
BY_ENTITY = {"dimension": "entity"}
COLUMNS = [{"name": "id"}, {"name": "entity"}, {"name": "amount", "type": "integer"}]


@pytest.fixture
def dirty(deck, erp):
    erp.sql(
        """create table t(id int, entity text, amount text);
           insert into t values (1,'A','1'), (2,'B','two'), (3,'C','3'), (4,'D','four')"""
    )
    deck.define("t", {"table": "t", "key": ["id"], "amounts": ["amount"]}, "merge", BY_ENTITY, columns=COLUMNS)


def statuses(deck, run):
    return " ".join(deck.children(run).values())


def test_an_error_in_the_source_is_narrowed_down_to_its_children(deck, erp):
    erp.sql(
        """create table base as select n entity, n % 4 divisor from generate_series(1, 6) n;
           create view t as select entity, 1 / divisor share from base"""
    )
    deck.define("t", "t", "append", BY_ENTITY)
    run = deck.run()
    assert statuses(deck, run) == "staged staged staged failed staged staged"
    assert "division by zero" in run.message


def test_a_direct_write_that_the_target_refuses_changes_nothing(deck, erp, dw):
    erp.sql("create table t as select n id, n entity from generate_series(1, 3) n")
    dw.sql("create table t(id int check (id <> 2), entity int); insert into t values (9, 9)")
    deck.define("t", {"table": "t", "clear_region": "all"}, "replace", BY_ENTITY)
    run = deck.run()
    assert run.status == "failed" and "t_id_check" in run.message and dw.sql(ROWS) == [(9, 9)]


def test_a_serial_split_stops_at_the_first_failure_and_a_retry_offers_all_the_rest(deck, dirty, erp, dw):
    deck.define("t", "t", "append", BY_ENTITY | {"processing": "serial"}, columns=COLUMNS)
    run = deck.run()
    assert statuses(deck, run) == "staged failed cancelled failed"
    erp.sql("update t set amount = id where id in (2, 4)")
    assert deck.retry(run).status == "succeeded" and len(dw.sql(ROWS)) == 4


def test_children_can_be_retried_one_by_one_and_unchanged_ones_are_kept(deck, dirty, erp, dw):
    run = deck.run()
    assert statuses(deck, run) == "staged failed staged failed"
    erp.sql("update t set amount = id where id in (2, 4)")
    assert statuses(deck, deck.retry(run, "Load-B")) == "staged staged staged cancelled"
    assert run.status == "failed" and "Kept 2 of the staged children" in deck.log(run)
    assert deck.retry(run, "Load-D").status == "succeeded"
    assert dw.sql("select sum(amount), count(*) from t") == [(10, 4)]


@pytest.mark.parametrize(
    "change",
    [
        "update t set amount = 100 where id = 1",
        "delete from t where id = 1",
        "insert into t values (5, 'A', '5')",
        "delete from t where id = 1; insert into t values (5, 'A', '5')",
        "update t set entity = case id when 1 then 'C' else 'A' end where id in (1, 3)",
        "alter table t drop amount; alter table t add amount text default '7'",
    ],
)
def test_a_staged_child_whose_rows_have_changed_is_redone(deck, dirty, erp, dw, change):
    run = deck.run()
    erp.sql(f"update t set amount = id where id in (2, 4); {change}")
    assert deck.retry(run).status == "succeeded"
    assert dw.sql(ROWS) == erp.sql("select id, entity, amount::int from t order by id")


def test_a_retry_takes_the_present_definition_and_says_that_it_redoes_everything(deck, dirty, dw):
    run = deck.run()
    source = {"table": "t", "filters": [{"column": "id", "op": "in", "value": [1, 3]}]}
    deck.define(source, {"table": "t", "key": ["id"]}, "merge", BY_ENTITY, columns=COLUMNS)
    assert deck.children(deck.retry(run)) == {"Load-A": "succeeded", "Load-C": "succeeded"}
    assert "all are redone" in deck.log(run)


def test_a_retry_is_refused_once_a_newer_run_has_published(deck, dirty, erp):
    older = deck.run()
    erp.sql("update t set amount = id")
    newer = deck.run()
    with pytest.raises(RefusedError, match=f"Run {newer.pk} is newer"):
        control.retry(older.pk, "a test")
    with pytest.raises(RefusedError, match="Only a failed or cancelled run"):
        control.retry(newer.pk, "a test")


def test_a_retry_resumes_a_pipeline_and_repeats_no_published_load_even_if_cards_moved(deck, dirty, erp, dw):
    def pipeline(*stages):
        listed = [
            {"name": f"stage {at}", "jobs": [{"type": "integration", "integration": name} for name in names]}
            for at, names in enumerate(stages)
        ]
        deck.apply(pipelines=[{"code": "P", "stages": listed}])

    for name in "First", "Last":
        deck.define("t", name, "append", name=name)
    pipeline(["First"], ["Load"], ["Last"])
    run = deck.run()
    assert [step.status for step in run.steps.filter(load__isnull=False)] == ["succeeded", "failed", "skipped"]
    erp.sql("update t set amount = id")
    pipeline(["Load", "Last", "First"])
    assert deck.retry(run).status == "succeeded"
    assert dw.sql('select (select count(*) from "First"), (select count(*) from "Last")') == [(4, 4)]


def test_a_parallel_stage_queues_all_of_its_jobs_and_a_serial_one_only_the_first(deck, dirty):
    jobs = [{"type": "integration", "integration": "Load"}] * 2
    for parallel, queued in (True, 2), (False, 1):
        deck.apply(pipelines=[{"code": "P", "stages": [{"name": "both", "parallel": parallel, "jobs": jobs}]}])
        deck.start()
        assert len(list(iter(deck.next_task, None))) == queued
