from datetime import timedelta

import psycopg
import pytest
from django.utils import timezone
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from runs.execution import perform
from runs.models import Run, Step
from tests.support.consoles import wait_for


@pytest.fixture
def jobs(deck, erp, dw):
    """The integrations A, B and C, each of which appends its name to one table."""
    dw.sql("create table seen(turn serial, job text)")
    for name in "ABC":
        erp.sql(f"create table {name.lower()} as select '{name}'::text job")
        target = {"connection": "dw", "table": "seen"}
        source = {"connection": "erp", "table": name.lower()}
        deck.apply(integrations=[{"name": name, "source": source, "target": target, "export_mode": "append"}])
    return lambda: "".join(job for (job,) in dw.sql("select job from seen order by turn"))


def data(name, jobs, **more):
    return {"name": name, "type": "data", "jobs": list(jobs), **more}


def parallel(name, jobs, **more):
    return data(name, jobs, execution="parallel", **more)


def of_batches(name, *jobs, **more):
    return {"name": name, "type": "batch", "jobs": list(jobs), **more}


def queued(deck):
    return list(iter(deck.next_task, None))


def let_the_timeout_pass():
    past = timezone.now() - timedelta(seconds=1)
    assert Step.objects.exclude(deadline=None).update(deadline=past)
    Run.objects.exclude(deadline=None).update(deadline=past)


def test_a_serial_batch_keeps_its_sequence_stops_at_a_failure_and_resumes(deck, erp, jobs):
    deck.apply(batches=[data("Night", "CAB")])
    erp.sql("alter table a rename to away")
    run = deck.run("batch", "Night")
    assert (run.status, jobs()) == ("failed", "C")
    erp.sql("alter table away rename to a")
    assert (deck.retry(run).status, jobs()) == ("succeeded", "CAB")


@pytest.mark.parametrize(("limit", "at_once"), [(None, 3), (2, 2), (1, 1)])
def test_a_parallel_batch_queues_as_many_jobs_as_it_may(deck, jobs, limit, at_once):
    deck.apply(batches=[parallel("Night", "ABC", parallel_jobs=limit)])
    run = deck.start("batch", "Night")
    assert len(queued(deck)) == at_once
    assert (deck.finish(run).status, sorted(jobs())) == ("succeeded", [*"ABC"])


def test_nested_batches_finish_with_one_worker_even_if_they_share_a_batch(deck, jobs):
    inner = [parallel("One", "AB", parallel_jobs=1), data("Two", "C"), of_batches("Both", "One", "Two")]
    deck.apply(batches=[*inner, of_batches("All", "Both", "Two", execution="parallel", parallel_jobs=1)])
    assert (deck.run("batch", "All").status, jobs()) == ("succeeded", "ABCC")


@pytest.mark.parametrize("limit", [1, None])
def test_no_job_starts_after_the_timeout_and_a_retry_runs_the_remainder(deck, jobs, limit):
    deck.apply(batches=[parallel("Night", "ABC", parallel_jobs=limit, timeout="10m")])
    run = deck.start("batch", "Night")
    deck.work()
    let_the_timeout_pass()
    assert (deck.finish(run).status, jobs()) == ("failed", "A")
    assert 'the timeout of "Night" (10 min) had passed' in run.message
    assert (deck.retry(run).status, jobs()) == ("succeeded", "ABC")


def test_the_coordinator_ends_a_batch_whose_timeout_passes_with_no_worker_free(deck, jobs):
    deck.apply(batches=[data("Inner", "AB"), of_batches("Outer", "Inner", execution="parallel", timeout="30S")])
    run = deck.start("batch", "Outer")
    [task] = queued(deck)
    let_the_timeout_pass()
    deck.coordinate()
    run.refresh_from_db()
    perform(task)
    assert (run.status, jobs()) == ("failed", "")


def test_the_timeout_counts_from_the_turn_of_its_own_batch(deck, jobs):
    deck.apply(batches=[data("One", "A"), parallel("Two", "B", timeout="5S"), of_batches("Both", "One", "Two")])
    run = deck.start("batch", "Both")
    assert not run.steps.exclude(deadline=None)
    deck.work()
    assert [step.title for step in run.steps.exclude(deadline=None)] == ["Two"]


def test_a_started_job_finishes_after_the_timeout_and_the_run_says_so(deck, erp, jobs):
    erp.sql("drop table a; create view a as select 'A'::text job from pg_sleep(1.1)")
    deck.apply(batches=[parallel("Night", "A", timeout="1S")])
    run = deck.run("batch", "Night")
    assert (run.status, jobs()) == ("warning", "A")
    assert "not within the timeout" in run.message


def test_the_stage_after_a_no_wait_batch_starts_at_once_and_the_run_still_tracks_it(deck, erp, jobs):
    stages = [
        {"name": "one", "jobs": [{"type": "batch", "batch": "Night"}]},
        {"name": "two", "jobs": [{"type": "integration", "integration": "C"}]},
    ]
    deck.apply(batches=[parallel("Night", "AB", wait=False)], pipelines=[{"code": "P", "stages": stages}])
    erp.sql("drop table b")
    run = deck.start()
    first, _, last = queued(deck)
    perform(last)
    perform(first)
    run.refresh_from_db()
    assert (run.status, jobs()) == ("running", "CA")
    assert deck.finish(run).status == "failed"


def test_the_command_returns_at_once_from_a_no_wait_batch(console, erp, dw):
    erp.sql("create table slow as select 1 id")
    job = {"source": {"connection": "erp", "table": "slow"}, "target": {"connection": "dw", "table": "slow"}}
    console.apply(
        {
            "integrations": [{"name": "NoWaitJob", "export_mode": "append", **job}],
            "batches": [parallel("NoWait", ["NoWaitJob"], wait=False)],
        }
    )
    with psycopg.connect(erp.url) as holder:
        holder.execute("lock table slow")
        report = console.report("run", "batch", "NoWait")
        assert report["status"] in ("waiting", "running")
    wait_for(
        lambda: console.report("show", "batch", "NoWait")["last_run"] == {"id": report["id"], "status": "succeeded"}
    )


@pytest.mark.parametrize(
    ("batches", "words"),
    [
        ([data("Month End", "A")], "letters, digits and the underscore"),
        ([data("X", "AA")], '"A" is listed twice'),
        ([data("X", "A"), data("Y", "X")], 'no integration named "X"'),
        ([of_batches("X", "A")], 'no batch named "A"'),
        ([of_batches("X", "Y"), of_batches("Y", "X")], "X → Y → X"),
        ([of_batches(f"X{n}", *([f"X{n + 1}"] if n < 11 else [])) for n in range(12)], "at most 10 deep"),
        ([of_batches("X", export_mode="merge")], "has no parameters"),
        ([data("X", "A", timeout="30S")], "Only a parallel batch"),
        ([parallel("X", "A", timeout="30")], "seconds as 30S"),
        ([parallel("X", "A", timeout="0M")], "at least 1S"),
        ([data("X", "A", directory="paris")], "Only an open batch"),
        ([{"name": "X", "type": "open", "jobs": ["A"]}], "has no jobs"),
        ([{"name": "X", "type": "open", "pov_period": True}], "Only a data batch"),
        ([data("X", "A", pov_period=True, start_period="current")], "not both"),
        ([data("X", "A", start_period="2026-02-01", end_period="2026-01-31")], "before the start"),
        ([data("X", "A", export_to_target=False)], '"A" runs in Quick mode'),
        ([data("X", "A", import_mode="no_import")], '"A" runs in Quick mode'),
        ([data("X", "A", export_mode="accumulate")], 'For the job "A"'),
        ([data("X", "A", extract_exchange_rate=True)], "no rate to extract"),
        ([data("X", "A", plan_type="Plan1")], "Choose the target application"),
        ([data("X", "A", group="Nobody")], 'no batch group named "Nobody"'),
    ],
)
def test_an_ill_formed_batch_is_refused_with_the_reason(deck, jobs, batches, words):
    with pytest.raises(RefusedError, match=words):
        deck.apply(batches=batches)


def test_a_job_follows_a_renaming_and_cannot_be_deleted(deck, jobs):
    deck.apply(batches=[data("Night", "AB")])
    kind = KINDS["integration"]
    renamed = definitions.change(kind, definitions.find(kind, "A"), lambda it: structs.replace(it, name="Z"))
    assert definitions.get(KINDS["batch"], "Night").jobs == ("Z", "B")
    with pytest.raises(RefusedError, match='used by batch "Night"'):
        definitions.delete(renamed)
