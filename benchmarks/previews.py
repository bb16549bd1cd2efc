"""What the editor and "Preview and run" show of a table, a CSV file and a workbook, each small and large."""

import html
import re
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.bench import Bench
from benchmarks.ledger import COLUMNS, TARGET, define, save_as_csv
from benchmarks.waits import PAGE_SECONDS, PATIENT_SECONDS, Waits
from engine.spreadsheets import write_xlsx
from tests.support.databases import query
from tests.support.forms import fields_of

SMALL = 1000
WORKBOOK_SHARE = 40  # a large workbook has so much fewer rows than the ledger, since writing it is slow


def previews(bench: Bench) -> None:
    waits = Waits(bench)
    query(bench.source, f"create table few_lines as table ledger limit {SMALL}")
    for table, rows in (("few_lines", SMALL), ("ledger", bench.rows)):
        path = Path(save_as_csv(bench, table, f"preview_{table}.csv"))
        sheet = pl.read_csv(path, n_rows=max(SMALL, rows // WORKBOOK_SHARE))
        write_xlsx(path.with_suffix(".xlsx"), sheet.columns, sheet.iter_rows())
        _time(waits, f"Table of {rows:,} rows", {"connection": "source", "table": table}, rows)
        _time(waits, f"CSV of {rows:,} rows", {"files": path.name}, rows)
        _time(waits, f"Workbook of {sheet.height:,} rows", {"files": path.with_suffix(".xlsx").name}, sheet.height)
    waits.print_slowest("Previews")


def _time(waits: Waits, name: str, source: dict[str, str], rows: int) -> None:
    bench, visitor = waits.bench, waits.bench.visitor
    code = re.sub(r"\W+", "_", name)
    define(bench, code, source, columns=COLUMNS, target=TARGET | {"table": "previewed"})
    pk = bench.definition_id("integration", code)
    filled = fields_of(visitor.get(f"/integrations/{pk}/edit/"))
    cards = {"columns": "cost_centre", "sample": "Posting ", "target": "new table"}
    for card, text in (cards | ({"file-layout": "source-layout"} if "files" in source else {})).items():
        waits.time(
            label := f"{name}: editor, {card}", partial(visitor.post, f"/integrations/editor/{card}/", filled), text
        )
        waits.judge(label, PAGE_SECONDS)
    members = filled | {"column": "entity", "search": "E01"}
    waits.time(
        label := f"{name}: editor, members",
        partial(visitor.post, "/integrations/choices/members/?column=column", members),
        "E01",
    )
    waits.judge(label, PATIENT_SECONDS)
    (address,) = re.findall(r'data-preview="([^"]+)"', visitor.get(f"/runs/start/{pk}/").text)
    waits.time(label := f"{name}: Preview and run", partial(visitor.get, html.unescape(address)), f"<dd>{rows:,}</dd>")
    waits.judge(label, PATIENT_SECONDS)
