"""Routes, the parallel limit, running alone and resuming. Each job notes in `done` that it ran."""

import pytest

from console import definitions
from console.errors import RefusedError
from pipelines.board import board_of
from pipelines.spec import PIPELINE
from runs import control
from runs.models import Load, Run, Task
from runs.pages.dashboard import unresolved_failures
from runs.runnables import ONLY
from tests.support.jobs import die_before_recording, job, sql


def note(name, **keys):
    return sql(f"insert into done (name) values ('{name}')", title=name, id=name, **keys)


def stage(name, *jobs, **keys):
    return {"name": name, "jobs": list(jobs or [note(name)]), **keys}


@pytest.fixture
def flow(deck, dw):
    """A job named x fails until `mend` is called."""
    dw.sql("create table done (at serial, name text constraint broken check (name <> 'x'))")
    deck.pipeline = lambda *stages, code="P", **keys: deck.apply(pipelines=[{"code": code, "stages": stages, **keys}])
    deck.done = lambda: "".join(name for (name,) in dw.sql("select name from done order by at"))
    deck.mend = lambda: dw.sql("alter table done drop constraint broken")
    return deck


def statuses(run):
    return dict(run.steps.filter(load__isnull=False).values_list("title", "status"))


def test_routes_lead_where_they_say(flow):
    to_c = {"skip_to": "c"}
    for stages, done, status in [
        ([stage("x"), stage("b")], "", "failed"),
        ([stage("x", on_failure="continue"), stage("b")], "b", "failed"),
        ([stage("x", on_failure=to_c), stage("b"), stage("c"), stage("d")], "cd", "failed"),
        ([stage("a", on_success=to_c), stage("b"), stage("c", on_success="stop"), stage("d")], "ac", "succeeded"),
        ([stage("x", on_failure=to_c), stage("b"), stage("c", disabled=True), stage("d")], "d", "failed"),
        ([stage("a"), stage("b", note("b", disabled=True), on_success="stop"), stage("c")], "a", "succeeded"),
        ([stage("a", disabled=True, on_success=to_c), stage("b"), stage("c")], "c", "succeeded"),
    ]:
        before = flow.done()
        flow.pipeline(*stages)
        assert (flow.run().status, flow.done()) == (status, before + done), stages


def test_a_route_must_lead_to_a_later_stage(flow):
    for name in ("a", "b", "nowhere"):
        with pytest.raises(RefusedError, match=f'On Failure, the stage "b" skips to "{name}"'):
            flow.pipeline(stage("a"), stage("b", on_failure={"skip_to": name}))


def test_a_cancel_stops_whatever_the_route(flow):
    flow.pipeline(stage("a", on_failure="continue"), stage("b"))
    run = flow.start()
    control.cancel(run.pk, "admin")
    assert (flow.finish(run).status, flow.done()) == ("cancelled", "")


def test_the_limit_holds_for_nested_jobs_and_after_a_failure(flow):
    flow.pipeline(stage("i", *map(note, "ijk"), parallel=True), stage("l"), code="INNER")
    nested = {"type": "run", "kind": "pipeline", "name": "INNER"}
    flow.pipeline(stage("s", nested, *map(note, "axbc"), nested, parallel=True), max_parallel_jobs=2)
    run, at_once = flow.start(), []
    while count := Task.objects.filter(status="waiting").count():
        at_once.append(count)
        assert flow.work()
    assert (max(at_once), flow.finish(run).status, sorted(flow.done())) == (2, "failed", sorted("abcijklijkl"))


def test_the_limit_bounds_the_bundles_of_a_split(flow, erp):
    erp.sql("create table t as select n id from generate_series(1, 6) n")
    flow.define({"table": "t", "max_rows_per_query": 1}, "t", "append")
    split = {"type": "smart_split", "integration": "Load", "dimension": "id", "method": "single"}
    flow.pipeline(stage("s", split), max_parallel_jobs=2)
    run = flow.start()
    flow.work()
    waiting = Task.objects.filter(status="waiting")
    assert (waiting.count(), waiting.exclude(due_at=None).count()) == (6, 2)
    assert flow.finish(run).loaded == 6


def test_resuming_repeats_what_only_read_and_marks_what_wrote_too_early(flow):
    count = "select count(*) from done"
    flow.pipeline(
        stage("a", note("a"), job("check", title="early", query=count, must="equal", value="1")),
        stage("x", on_failure="continue"),
        stage("b"),
        stage(
            "report",
            job("set_variable", variable="N", query=count),
            job("export", title="export", query="select $N::int as n", file="n.csv"),
        ),
    )
    run = flow.run()
    assert (run.status, (flow.inbox / "n.csv").read_text().split()[1]) == ("failed", "2")
    flow.mend()
    assert (flow.retry(run).status, flow.done()) == ("warning", "abx")
    assert (flow.inbox / "n.csv").read_text().split()[1] == "3"
    assert [title for title, status in statuses(run).items() if status != "succeeded"] == ["b"]
    assert 'ran before "x" had succeeded' in run.message


def test_a_stage_that_only_the_failure_led_to_stays_as_it_is(flow):
    export = job("export", title="export", query="select 1 as n", file="n.csv")
    flow.pipeline(stage("x", on_failure={"skip_to": "h"}), stage("b", on_success="stop"), stage("h", note("h"), export))
    run = flow.run()
    flow.mend()
    assert (flow.retry(run).status, flow.done()) == ("succeeded", "hxb")
    assert set(statuses(run).values()) == {"succeeded"}


def test_resuming_never_clears_what_a_later_job_has_loaded(flow, erp, dw):
    erp.sql("create table t as select 1 id")
    flow.define("t", "t", "append")
    flow.pipeline(
        stage("s", note("x"), job("clear", table="t", region="all"), on_failure="continue"),
        stage("load", {"type": "integration", "integration": "Load"}),
    )
    run = flow.run()
    flow.mend()
    with pytest.raises(RefusedError, match='"Load" has already changed t, and "Clear t" had to come first'):
        flow.retry(run)
    assert dw.sql("select id from t") == [(1,)]


def test_a_success_that_is_learned_late_does_not_turn_a_stopped_run_green(flow, monkeypatch):
    flow.pipeline(stage("a"), stage("b"))
    run = die_before_recording(flow, monkeypatch)
    Task.objects.update(attempt=99)
    for _ in range(2):
        flow.coordinate()
    assert statuses(run) == {"a": "succeeded", "b": "cancelled"}
    assert (flow.retry(run).status, flow.done()) == ("succeeded", "ab")


def test_a_job_runs_alone_with_its_variables_and_its_retry_stays_within_it(flow):
    uses = sql("insert into done (name) values ($V)", title="uses", id="uses", disabled=True)
    flow.pipeline(
        stage("a", note("a"), {"type": "set_variable", "variable": "V", "value": "x"}),
        stage("b", note("b"), uses),
        variables={"V": "default"},
    )
    run = flow.run(**{ONLY: "uses"})
    assert (run.title, statuses(run)) == ("P, only the job uses", {"Set V": "succeeded", "uses": "failed"})
    flow.mend()
    assert (flow.retry(run).status, flow.done()) == ("succeeded", "x")


def test_a_load_runs_alone_with_the_clear_that_it_commits_with(flow, erp):
    erp.sql("create table t as select 1 id")
    flow.define("t", "t", "append")
    clear = job("clear", table="t", region="all", with_next_load=True, id="clear")
    flow.pipeline(stage("s", clear, {"type": "integration", "integration": "Load", "id": "load"}))
    run = flow.start(**{ONLY: "load"})
    assert Load.objects.get(step__run=run, action="").plan.clears_first == "all"
    with pytest.raises(RefusedError, match="Run that load alone"):
        flow.start(**{ONLY: "clear"})


def test_a_card_run_alone_neither_hides_a_failure_nor_is_repeated_by_resuming(flow):
    flow.pipeline(stage("x"), stage("b"))
    failed = flow.run()
    second = definitions.get(PIPELINE, "P").stages[1]
    assert flow.run(**{ONLY: second.id}).status == "succeeded"
    assert [card.status for card in board_of(failed.definition).stages] == ["failed", "succeeded"]
    assert list(unresolved_failures(Run.objects.all())) == [failed]
    flow.mend()
    with pytest.raises(RefusedError, match='has since done "b"'):
        flow.retry(failed)
    flow.pipeline(stage("x"), stage("b", disabled=True))
    assert (flow.retry(failed).status, flow.done()) == ("succeeded", "bx")


def test_a_job_that_failed_alone_is_not_retried_once_the_resumed_run_has_done_it(flow):
    flow.pipeline(stage("x"))
    whole, alone = flow.run(), flow.run(**{ONLY: "x"})
    flow.mend()
    flow.retry(whole)
    with pytest.raises(RefusedError, match=f'Run {whole.pk} has since done "x"'):
        flow.retry(alone)
