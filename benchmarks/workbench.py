"""The workbench on one period that keeps the whole ledger, with a hundredth of its accounts unmapped."""

from functools import partial

from benchmarks.bench import Bench
from benchmarks.ledger import ACCOUNTS, COLUMNS, SOURCE, TARGET, define
from benchmarks.waits import PAGE_SECONDS, PATIENT_SECONDS, Waits
from tests.support.consoles import SPLITDECK
from tests.support.databases import query

_NAME = "Kept"


def workbench(bench: Bench) -> None:
    keep_ledger(bench)
    time_workbench(bench)


def keep_ledger(bench: Bench) -> None:
    mapped = [str(10000 + number) for number in range(ACCOUNTS) if number % 100]
    rules = [{"type": "explicit", "source": code, "target": f"A{code}"} for code in mapped]
    bench.console.apply(
        {
            "periods": [{"name": "Jan-01", "start": "2001-01-01", "end": "2001-01-31", "year": "FY01"}],
            "categories": [{"name": _NAME}],
            "locations": [{"name": _NAME, "mappings": {"account": rules}}],
        }
    )
    standard = {"mode": "standard", "location": _NAME, "category": _NAME, "on_error": "reject_rows"}
    define(bench, _NAME, SOURCE, columns=COLUMNS, target=TARGET | {"table": "kept_ledger"}, **standard)
    bench.perform([SPLITDECK, "run", "integration", _NAME, "--var", "STARTPERIOD=Jan-01"])
    query(bench.target, "vacuum analyze")


def time_workbench(bench: Bench) -> None:
    waits, pages = Waits(bench), f"/integrations/{bench.definition_id('integration', _NAME)}"

    def count(condition: str) -> int:
        return query(bench.source, f"select count(*) from ledger where {condition}")[0][0]

    def get(name: str, path: str, allowed: float, *holds: str) -> None:
        """What reads every row is timed once, since the workbench remembers what it has found."""
        waits.time(name, partial(bench.visitor.get, pages + path), *holds, times=int(allowed == PATIENT_SECONDS))
        waits.judge(name, allowed)

    rows, rejects = "/workbench/?tab=rows", count("account like '%00'")
    ((last,),) = query(bench.target, "select max(id) from kept_ledger")
    of_all, of_valid = f"of {bench.rows:,}", f"of {bench.rows - rejects:,}"
    bench.visitor.get(f"{pages}/rows/")  # the web server's first page of this kind would pay for its imports
    get("Workbench: open for the first time", "/workbench/", PATIENT_SECONDS, f"{rejects:,}")
    get("Workbench: open, on its unmapped members", "/workbench/", PAGE_SECONDS, "10000", f"{rejects:,}")
    get("Workbench: first page", rows, PAGE_SECONDS, of_all)
    get("Workbench: middle page", f"{rows}&page={bench.rows // 100}", PAGE_SECONDS, of_all)
    get("Workbench: invalid rows", f"{rows}&status=invalid", PAGE_SECONDS, f"of {rejects:,}")
    of_entity, of_text = count("entity = 'E007'"), count("memo like 'Posting abc%'")
    get("Workbench: filter", f"{rows}&column=target:entity&value=E007", PATIENT_SECONDS, f"of {of_entity:,}")
    get("Workbench: search", f"{rows}&q=posting+abc", PATIENT_SECONDS, f"of {of_text:,}")
    get("Workbench: drill", f"/workbench/?cell=id&is={last}", PATIENT_SECONDS, "1 of 1")
    get("Workbench: rejects as CSV", "/workbench/rows.csv?status=invalid", PATIENT_SECONDS, "has no mapping rule")
    get("Target rows: open", "/rows/", PATIENT_SECONDS, of_valid)
    get("Target rows: sort", "/rows/?sort=amount&descending", PATIENT_SECONDS, of_valid)
    everything = partial(bench.visitor.get, f"{pages}/workbench/rows.csv")
    if waits.time("Workbench: every row as CSV", everything, times=1).content.count(b"\n") != bench.rows + 1:
        raise SystemExit("The download does not have every row.")
    waits.print_slowest(f"Workbench: {bench.rows:,} kept rows")
