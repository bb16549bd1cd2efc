import pytest

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from integrations.locks import set_locked
from runs import control
from runs.undoing import undo_run
from tests.support.forms import fields_of
from tests.support.jobs import die_before_recording, job

LOAD = {"type": "integration", "integration": "Load"}
MONTHS = [
    {
        "name": f"{month}-{year}",
        "target_period": month,
        "year": f"FY{year}",
        "start": f"20{year}-{n}-01",
        "end": f"20{year}-{n}-28",
    }
    for year in (25, 26)
    for month, n in (("Jan", "01"), ("Feb", "02"))
]


def clear(**members):
    return job("clear", table="cells", region=[{"column": name, "members": it} for name, it in members.items()])


@pytest.fixture
def standard(deck, cells):
    """An integration that merges a file into `cells`, for Lyon."""
    deck.apply(periods=MONTHS[2:], categories=[{"name": "Actual"}], locations=[{"name": "Lyon"}])
    columns = [{"name": "entity"}, {"name": "period", "value": "$PERIOD"}, {"name": "amount", "type": "decimal"}]
    target = {"table": "cells", "key": ["entity", "period"], "amounts": ["amount"], "marks": {"entity": "entity"}}
    deck.define(
        {"files": "a.csv"}, target, "merge", columns=columns, mode="standard", location="Lyon", category="Actual"
    )
    deck.write("a.csv", "entity,amount\nE1,1\nE3,3\n")


def test_it_clears_by_members_functions_variables_and_periods(deck, run, cells):
    members = [{"name": "All"}, {"name": "E2", "parent": "All"}]
    deck.apply(dimensions=[{"name": "Entity", "members": members}], periods=MONTHS[2:])
    region = [{"column": "entity", "function": "Children($TOP)", "dimension": "Entity"}]
    by_period = job("clear", table="cells", region=region, period_column="period")
    assert run(by_period, variables={"TOP": "All"}, STARTPERIOD="Feb-26") == (
        "succeeded",
        "Cleared 1 row of cells where entity is in Children(All) and period is Feb.",
    )
    run(clear(entity=["$X", None]), variables={"X": "E1"})
    assert cells() == [("E2", "Jan")]
    with pytest.raises(RefusedError, match=r"needs a value for \$X"):
        deck.start(X="")


def test_it_never_clears_more_than_was_meant(deck, save, cells):
    with pytest.raises(RefusedError, match="Say what to clear"):
        save(job("clear", table="cells"))
    with pytest.raises(RefusedError, match="needs members"):
        save(job("clear", table="cells", region=[{"column": "entity"}]))
    deck.apply(periods=MONTHS)
    save(job("clear", table="cells", period_column="period", start_period="Jan-26"))
    with pytest.raises(RefusedError, match="also take Jan-25"):
        deck.start()


def test_it_previews_its_count_and_clears_once(deck, save, dw, cells, monkeypatch):
    save(job("clear", table="cells", region="all"))
    *_, step = control.unfold("pipeline", "P", {})[1].walk()
    assert step.action.preview() == "It would clear 4 of the table's 4 rows."
    started = die_before_recording(deck, monkeypatch)
    dw.sql("insert into cells values ('New', 'Jan', 1)")
    assert deck.finish(started).status == "succeeded"
    assert cells() == [("New", "Jan")]


def test_it_leaves_locked_rows_alone(deck, run, standard, cells):
    run(LOAD, STARTPERIOD="Jan-26")
    lyon, actual, january = (
        definitions.find(KINDS[kind], name)
        for kind, name in [("location", "Lyon"), ("category", "Actual"), ("period", "Jan-26")]
    )
    set_locked(actual, [(lyon.pk, january.pk)], True, "a test")
    status, message = run(clear(entity=["E3"]))
    assert (status, "Lyon / Actual / Jan-26 is locked" in message) == ("failed", True)
    *_, step = control.unfold("pipeline", "P", {})[1].walk()
    with pytest.raises(Exception, match="is locked"):
        step.action.preview()
    assert run(clear(period=["Feb"]))[0] == "succeeded"
    assert cells() == [("E1", "Jan"), ("E2", "Jan"), ("E3", "Jan")]


def test_cleared_rows_no_longer_belong_to_their_integration(run, standard, dw):
    run(LOAD, STARTPERIOD="Jan-26")
    run(clear(entity=["E3"]))
    assert dw.sql("select combination ->> 'entity' from splitdeck_dw.holdings") == [("E1",)]


def test_together_with_its_load_it_clears_only_if_that_publishes_and_undo_covers_it(deck, run, save, standard, dw):
    def rows():
        return dw.sql("select entity, period, amount::int from cells order by 1, 2")

    before, jobs = rows(), (clear(period=["Jan"]) | {"with_next_load": True}, LOAD)
    for text in ("entity,amount\nE1,oops\n", "entity,amount\n"):
        deck.write("b.csv", text)
        assert run(jobs[0], LOAD | {"files": "b.csv"}, STARTPERIOD="Jan-26")[0] == "failed"
        assert rows() == before
    save(*jobs)
    loaded = deck.run(STARTPERIOD="Jan-26")
    assert rows() == [("E1", "Jan", 1), ("E2", "Feb", 1200), ("E3", "Jan", 3), (None, "Feb", 7)]
    assert deck.finish(undo_run(loaded, "a test")).status == "succeeded"
    assert rows() == before


def test_it_says_whose_rows_go(run, save, standard):
    run(LOAD, STARTPERIOD="Jan-26")
    for region, ending in [
        (clear(entity=["E2"]), "5 rows."),
        (clear(entity=["E3"]), 'They include rows that "Load" loaded.'),
    ]:
        save(region)
        *_, step = control.unfold("pipeline", "P", {})[1].walk()
        assert step.action.preview().endswith(ending)
    assert run(region)[1].endswith(ending)


def test_the_preview_of_its_load_takes_it_into_account(deck, run, save, erp, cells, admin_client):
    erp.sql("create table ledger as select 'E9' as entity, 'Jan' as period, 1::numeric(18,2) as amount")
    deck.define("ledger", "cells", "append", name="Other")
    deck.run()
    deck.define("ledger", {"table": "cells", "clear_region": "all"}, "replace")
    save(clear(period=["Jan", "Feb"]) | {"with_next_load": True}, LOAD)
    pipeline = definitions.find(KINDS["pipeline"], "P")
    card = definitions.get(KINDS["pipeline"], "P").stages[0].jobs[1].id
    fields = fields_of(admin_client.get(f"/pipelines/{pipeline.pk}/job/?job={card}"))

    def previewed():
        return admin_client.post(f"/pipelines/{pipeline.pk}/job/preview/", fields)

    page = previewed()
    found = page.context["forecast"]
    assert (found.problems, found.verdict.cleared_first.rows, found.verdict.cleared) == ([], 5, 0)
    assert "may include rows that &quot;Other&quot; loaded" in page.text
    erp.sql("truncate ledger")
    assert "empty" in previewed().context["forecast"].problems[0]


def test_a_plain_copy_also_commits_with_the_clear(deck, run, erp, cells):
    erp.sql("create table ledger as select 'E9' as entity, 'Jan' as period, 1::numeric(18,2) as amount")
    deck.define("ledger", "cells", "append")
    assert run(clear(period=["Jan"]) | {"with_next_load": True}, LOAD) == ("succeeded", "Rows: 2 cleared, 1 inserted.")


def test_it_is_refused_where_it_would_not_meet_its_load(save, standard):
    together = clear(period=["Jan"]) | {"with_next_load": True}
    for jobs in ([together], [together | {"table": "other"}, LOAD], [together, LOAD | {"disabled": True}]):
        with pytest.raises(RefusedError, match="followed in its stage by a load into"):
            save(*jobs)
    with pytest.raises(RefusedError, match="has just loaded"):
        save(clear(period=["Jan"]), LOAD, parallel=True)


def test_a_retry_does_not_clear_what_a_newer_run_loaded(deck, save, standard):
    save(clear(amount=["not a number"]), code="CLEAR")
    failed = deck.run(name="CLEAR")
    deck.run(STARTPERIOD="Jan-26")
    with pytest.raises(RefusedError, match="is newer"):
        deck.retry(failed)
