"""Standard mode's import modes, No Export and undo, beside the same mapped load in Quick mode."""

from functools import partial
from typing import Any

from benchmarks.bench import COMMAND, Bench, Contender
from benchmarks.goals import Goal
from benchmarks.keyed import BEFORE_THE_CHANGE, KEYED, change_a_hundredth
from benchmarks.ledger import SOURCE, TYPES, define
from benchmarks.modes import FORGET_LOADS
from tests.support.consoles import SPLITDECK

_KEPT = f"(select source[{[*TYPES].index('amount') + 1}]::numeric as amount from splitdeck_postgres.kept_rows) kept"
_ADDED = "select count(*), 2 * sum(amount) - count(*) filter (where id % 100 = 0) from ledger"


def standard(bench: Bench) -> None:
    bench.console.apply(
        {
            "periods": [{"name": "Close", "start": "2031-01-01", "end": "2031-01-31", "year": "FY31"}],
            "categories": [{"name": "Actual"}],
            "locations": [
                {"name": "Books", "mappings": {"account": [{"type": "like", "source": "*", "target": "A*"}]}}
            ],
        }
    )
    mapped = {"target": KEYED, "export_mode": "merge", "location": "Books"}
    define(bench, "Quick", SOURCE, (), **mapped)
    define(bench, "Standard", SOURCE, (), **mapped, category="Actual", mode="standard")

    def load(name: str, imports: str, exports: str = "Merge", **more: Any) -> Contender:
        variables = {"STARTPERIOD": "Close", "IMPORTMODE": imports, "EXPORTMODE": exports}
        return bench.splitdeck(name, "pipeline", "Standard", variables, **more)

    # These go on from the load before them.
    changed: dict[str, Any] = {"empties_target": False, "before": partial(change_a_hundredth, bench)}
    undone: dict[str, Any] = {"empties_target": False, "expected": BEFORE_THE_CHANGE}
    quick = bench.splitdeck("Quick mode, first load", "pipeline", "Quick", before=FORGET_LOADS)
    quick_again = bench.splitdeck("Quick mode, 1% changed", "pipeline", "Quick", **changed)
    firsts = [
        load("Replace, No Export", "Replace", "No Export", before=FORGET_LOADS, table=_KEPT),
        load("Replace, first load", "Replace", before=FORGET_LOADS),
    ]
    later = [
        load("Replace, 1% changed", "Replace", **changed),
        undo(bench, "Undo of that", **undone),
        load("Map and Validate", "Map and Validate", **undone),
        load("No Import", "No Import", **undone),
    ]
    adding = load("Append, with Accumulate", "Append", "Accumulate", empties_target=False, expected=_ADDED)
    adding = adding.by_command_only()
    # Standard mode writes each row three times: as kept, into the target, and for undo.
    goals = [Goal(each.name, quick.name, 3) for each in firsts]
    goals += [Goal(each.name, quick_again.name, 3) for each in later]
    bench.compare(f"Standard mode: {bench.rows:,} rows", [quick, quick_again, *firsts, *later, adding], goals)


def undo(bench: Bench, name: str, runs_back: int = 0, **more: Any) -> Contender:
    """Of the latest run, or of one before it."""

    def act() -> None:
        bench.perform([SPLITDECK, "undo", str(bench.visitor.latest_run() - runs_back)])

    return Contender(name, {COMMAND: act}, **more)
