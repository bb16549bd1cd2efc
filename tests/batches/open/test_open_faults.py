from pathlib import Path

import pytest
from django.db.models.functions import Now

from batches.open import intake
from batches.open.fates import tidy, untidy_folders
from runs import control, outcomes
from runs.models import Run, Step, Task
from runs.queue import enqueue_due

JANUARY = "Oslo Actual Jan-27"


class Killed(BaseException):
    """Nothing catches it, so nothing is recorded, as when the process dies."""


def put_three(drop, modes="AA"):
    """One pool, or with RA three loads."""
    for number in (1, 2, 3):
        drop.put(f"{number}~Oslo~Actual~Jan-27~{modes}.csv", 10**number)


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (Path, "rename", 2),  # while the folder is emptied
        (intake, "record", 1),  # while the loads are added
        (intake, "finish_moves", 1),  # once they have been
        (outcomes, "published", 2),  # after the commit of the pool
        (outcomes, "published", 3),  # after that of the second of three loads
        (Path, "rename", 5),  # while the files are archived
    ],
)
def test_a_crash_loses_no_file_and_loads_none_twice(drop, monkeypatch, owner, name, call):
    put_three(drop, "RA" if (name, call) == ("published", 3) else "AA")
    real, calls = getattr(owner, name), []

    def dying(*args):
        calls.append(args)
        if len(calls) == call:
            raise Killed
        return real(*args)

    monkeypatch.setattr(owner, name, dying)
    run = drop.start()
    with pytest.raises(Killed):
        drop.deck.finish(run)
    Task.objects.filter(status="running").update(lease_until=Now())
    assert (drop.deck.finish(run).status, drop.counts(run), drop.totals()) == ("succeeded", (3, 0, 0), {JANUARY: 1110})
    assert len(drop.files("archive")) == len(drop.files("")) == 3


def test_a_second_run_of_the_folder_waits_without_a_worker_and_takes_only_what_is_new(drop):
    put_three(drop, "RA")
    first = drop.start()
    drop.deck.work()
    held = drop.deck.next_task()
    drop.put("0~Oslo~Actual~Jan-27~AA.csv", 1)
    second = drop.start()
    for _ in range(outcomes.MAX_ATTEMPTS + 1):
        drop.deck.work()
        Task.objects.exclude(pk=held).filter(status="waiting").update(due_at=Now(), queued_at=None)
        enqueue_due()
    assert second.steps.get(load__isnull=False).message.startswith(f"Waiting for run {first.pk}")
    drop.deck.finish(second)
    assert (drop.counts(first), drop.counts(second), drop.totals()) == ((3, 0, 0), (1, 0, 0), {JANUARY: 1111})


def test_a_file_that_is_still_being_written_stays_with_the_later_ones_for_its_point_of_view(drop):
    put_three(drop)
    drop.put("4~Oslo~Actual~Feb-27~AA.csv", 4)
    with (drop.inbox / "batches/openbatch/drop/2~Oslo~Actual~Jan-27~AA.csv").open("a") as growing:
        run = drop.run()
        assert (run.status, drop.counts(run)[0], len(drop.files("openbatch"))) == ("warning", 2, 2)
        assert "is still being written" in run.message
        growing.write("Cash,5\n")
    assert (drop.run().status, drop.totals()[JANUARY]) == ("succeeded", 1115)


def test_after_a_cancel_the_unloaded_files_wait_for_the_next_run(drop):
    put_three(drop, "RA")
    run = drop.start()
    drop.deck.work(), drop.deck.work()
    control.cancel(run.pk, "a test")
    assert drop.counts(run) == (1, 0, 2)
    [folder] = untidy_folders()
    tidy(folder)
    assert (len(drop.files("archive")), len(drop.files("waiting")), untidy_folders()) == (1, 2, [])
    drop.put("3~Oslo~Actual~Jan-27~RA.csv", 3)
    run = drop.run()
    assert (run.status, drop.totals()) == ("warning", {JANUARY: 113})
    assert "has taken its place" in run.message and len(drop.files("")) == 4


def test_after_a_timeout_a_retry_loads_the_remainder(drop):
    drop.define(execution="parallel", timeout="10M")
    put_three(drop, "RA")
    run = drop.start()
    drop.deck.work(), drop.deck.work()
    Step.objects.exclude(deadline=None).update(deadline=Now())
    Run.objects.update(deadline=Now())
    assert "timeout" in drop.deck.finish(run).message
    assert drop.counts(run) == (1, 0, 2)
    assert (drop.deck.retry(run).status, drop.counts(run), drop.totals()) == ("succeeded", (3, 0, 0), {JANUARY: 1110})


def test_a_retry_loads_the_files_that_the_target_had_refused(drop):
    drop.dw.sql(
        """create table ledger (site text, scenario text, period text, account text,
                                amount numeric constraint small check (amount < 100))"""
    )
    put_three(drop)
    run = drop.run()
    assert (drop.counts(run), drop.totals()) == ((1, 1, 1), {JANUARY: 10})
    drop.dw.sql("alter table ledger drop constraint small")
    assert (drop.deck.retry(run).status, drop.totals()) == ("succeeded", {JANUARY: 1110})
    assert (len(drop.files("archive")), set(drop.deck.children(run).values())) == (3, {"succeeded"})
