"""Which successive files can be one load, as far as their plans tell. `engine.pool.sameness` looks at their rows."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from batches.models import OpenFile
from batches.open.lineup import Entry
from batches.open.planning import FilePlan
from engine.expressions import variables_in
from engine.plan import ExportMode, LoadPlan
from engine.pool.plans import can_pool, source_of, tables_of
from engine.regions import region_columns

_SUMMING = ("accumulate", "subtract")


def pools_of(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """All of them in their order. A file that joins no other is a list of one."""
    known: dict[tuple[int, int], bool] = {}  # thousands of files share a few plans

    def joins(pool: list[Entry], entry: Entry) -> bool:
        first, plan = plan_of(pool[0]), plan_of(entry)
        if (key := (id(first), id(plan))) not in known:
            known[key] = _may_follow(first, plan)
        one, other = pool[0].file, entry.file
        is_beside = one.povs == other.povs and other.path == one.path.removesuffix(one.name) + other.name
        return known[key] and is_beside and (len(pool) == 1 or _mode(plan_of(pool[1])) == _mode(plan))

    pool: list[Entry] = []
    for entry in entries:
        if pool and not joins(pool, entry):
            yield pool
            pool = []
        pool.append(entry)
    if pool:
        yield pool


def plan_of(entry: Entry) -> FilePlan:
    assert entry.plan
    return entry.plan


def is_same_in_any_order(plan: FilePlan) -> bool:
    """Among the files of other points of view. The last file decides a row's columns that are no amounts."""
    load = plan.step.load
    if not (load and load.mode in _SUMMING and _may_follow(plan, plan)):
        return False
    return all(_has_only_sums(table) or _has_own_keys(table) for table in tables_of(load))


def as_later_file(load: LoadPlan, mode: ExportMode | None) -> LoadPlan:
    """The plan of a pool's first file, for one of the others."""
    standard = load.standard and structs.replace(load.standard, import_mode="append")
    related = tuple(as_later_file(each, mode) for each in load.related)
    return structs.replace(load, mode=mode or load.mode, standard=standard, related=related)


def _may_follow(first: FilePlan, plan: FilePlan) -> bool:
    head, load = first.step.load, plan.step.load
    if not (head and load and can_pool(head)) or head.checks:  # a check judges a whole load
        return False
    if (source_of(head).record and not head.columns) or load != as_later_file(head, load.mode):
        return False
    # Standard mode sends again all that the files so far have appended. Quick mode sends each by itself.
    overwriting = ("merge", "replace", "no_export") if load.standard else () if load.related else ("merge",)
    if load.mode == head.mode:
        return load.mode in (*_SUMMING, *overwriting)
    return _leaves_only_its_rows(first, head) and load.mode in ("accumulate", *overwriting)


def _leaves_only_its_rows(plan: FilePlan, load: LoadPlan) -> bool:
    """Then no later file meets a row from before."""
    has_one_period = bool(load.pov and len(load.pov.periods) == 1)
    clears_its_keys = set(region_columns(load.target.region)) <= set(load.target.key)
    return plan.effect == OpenFile.Effect.RESETS and has_one_period and clears_its_keys and not load.related


def _mode(plan: FilePlan) -> ExportMode | None:
    return plan.step.load.mode if plan.step.load else None


def _has_only_sums(load: LoadPlan) -> bool:
    return bool(load.columns) and {it.name for it in load.columns} <= {*load.target.key, *load.target.amounts}


def _has_own_keys(load: LoadPlan) -> bool:
    keyed = [it for it in load.columns if it.name in load.target.key and not it.expressions]
    return {name for it in keyed for name in variables_in(it.value or "")} >= {"LOCATION", "CATEGORY", "PERIOD"}
