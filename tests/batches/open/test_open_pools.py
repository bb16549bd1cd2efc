from runs import tree
from runs.models import Load

JANUARY = "Rome Actual Jan-27"


def loads(run):
    return list(Load.objects.filter(step__run=run, action="").values_list("step__status", flat=True))


def test_files_that_only_add_are_one_load(drop):
    drop.put("0~Rome~Actual~Jan-27~RR.csv", 1000)
    for number in range(1, 41):
        drop.put(f"{number}~Rome~Actual~Jan-27~{'AA' if number <= 30 else 'AS'}.csv", number + 0.5)
    run = drop.run()
    assert (run.status, drop.counts(run), len(loads(run))) == ("succeeded", (41, 0, 0), 2)
    assert (drop.totals(), len(drop.files("archive"))) == ({JANUARY: 1000 + 480 - 360}, 41)


def test_a_serial_batch_pools_each_point_of_view_if_all_files_only_add(drop):
    for number, period in enumerate(["Jan-27", "Feb-27"] * 3):
        drop.put(f"{number}~Rome~Actual~{period}~AA.csv", number)
    assert (len(loads(drop.run())), drop.totals()) == (2, {JANUARY: 6, "Rome Actual Feb-27": 9})


def test_a_pool_stops_at_a_broken_file_as_single_loads_would(drop):
    for number, amount in enumerate([1, 2, "four", 8]):
        drop.put(f"{number}~Rome~Actual~Jan-27~AA.csv", amount)
    drop.put("4~Rome~Actual~Jan-27~RM.csv", 99)
    run = drop.run()
    assert (run.status, drop.counts(run), drop.totals()) == ("failed", (2, 1, 2), {JANUARY: 3})
    assert (drop.files("rejected"), loads(run)) == (["2~Rome~Actual~Jan-27~AA.csv"], ["warning", "skipped"])
    assert "four" in run.message


def test_a_pool_that_the_target_refuses_is_loaded_file_by_file(drop):
    drop.dw.sql(
        "create table ledger (site text, scenario text, period text, account text, amount numeric check (amount < 5))"
    )
    for number, amount in enumerate([1, 2, 4, 8]):
        drop.put(f"{number}~Rome~Actual~Jan-27~AA.csv", amount)
    run = drop.run()
    assert (drop.counts(run), drop.totals()) == ((2, 1, 1), {JANUARY: 3})
    assert drop.files("rejected") == ["2~Rome~Actual~Jan-27~AA.csv"]


def test_the_runs_tree_is_not_read_again_for_each_file(drop, monkeypatch):
    drop.define(execution="parallel")
    monkeypatch.setattr("batches.open.lanes.MAX_LANES", 1)
    for number, period in enumerate(["Jan-27", "Feb-27", "Mar-27"] * 3):
        drop.put(f"{number}~Rome~Actual~{period}~RR.csv", "bad" if number in (3, 4) else number)
    readings, read = [], tree._Tree.__init__
    monkeypatch.setattr(tree._Tree, "__init__", lambda *args: readings.append(read(*args)))
    assert drop.counts(drop.run()) == (5, 2, 2)
    assert len(readings) <= 5  # at the start, after the intake and the lane, and at the end
