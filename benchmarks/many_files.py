"""Many small files as one load: beside dlt and one load a file, and at ten times as many."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.bench import Bench, Contender
from benchmarks.goals import Gap, Goal
from engine.pool.arrivals import QUIET_SECONDS

LINES = 15  # of a file
ROWS_PER_FILE = 200  # of --rows, so that the default gives 10,000 files, and has enough rows for 100,000
_TABLE = """create table ledger(
    file text, invoice text, id bigint, account text, currency text, amount numeric(18,2), memo text)"""
_NO_LEDGER = "drop table if exists splitdeck_postgres.files, splitdeck_postgres.sent_files"
_TYPES = {"id": "integer", "amount": "decimal(18,2)"}
_PATHS = {"invoice": "../ID", "id": "ID", "account": "Account", "currency": "Amount/@currency", "amount": "Amount"}

Line = tuple[Any, ...]  # its file's number, id, account, currency, amount and memo


def xml(bench: Bench) -> None:
    files = bench.rows // ROWS_PER_FILE
    few, fewer = max(files // 10, 1), max(files // 50, 1)
    with _folder(bench, files, _invoice) as folder, _folder(bench, few, _invoice) as part:
        jobs = [
            {"type": "integration", "integration": "One", "files": f"{part.name}/{number}.xml"}
            for number in range(fewer)
        ]
        bench.console.apply(
            {
                "integrations": [_integration("One", f"{part.name}/0.xml")],
                "pipelines": [{"code": "Each", "stages": [{"name": "load", "parallel": True, "jobs": jobs}]}],
            }
        )
        contenders = [
            _pooled(bench, folder, files, "xml"),
            _peer(bench, "dlt (lxml, CSV)", "csv", folder, files),
            _peer(bench, "dlt (lxml, Arrow, Parquet)", "parquet", folder, files),
            _peer(bench, f"One connection and COPY a file, {few:,} files", "copy", part, few),
            bench.splitdeck(f"Splitdeck, one load a file, {fewer:,} files", "pipeline", "Each", expected=_sum(fewer)),
        ]
        names = [each.name for each in contenders]
        allowed = 1 / 4, 1 / 4, files / few / 20, files / fewer / 20
        goals = [Goal(names[0], name, times) for name, times in zip(names[1:], allowed, strict=True)]
        bench.compare(f"XML: {files:,} files of {LINES} lines", contenders, goals)


def many_files(bench: Bench) -> None:
    """Whether time is linear, and memory flat."""
    files = bench.rows // ROWS_PER_FILE
    counts = files, 3 * files, 10 * files
    for ending, text in {"xml": _invoice, "csv": _delimited}.items():
        with (
            _folder(bench, counts[0], text) as small,
            _folder(bench, counts[1], text) as middle,
            _folder(bench, counts[2], text) as large,
        ):
            folders = zip((small, middle, large), counts, strict=True)
            contenders = [_pooled(bench, folder, count, ending) for folder, count in folders]
            medians = bench.compare(f"{ending.upper()} files of {LINES} lines", contenders)
        least, _, most = medians.values()
        bench.gaps.append(Gap(f"{ending.upper()} files, ten times as many", most, 12 * least))


def _pooled(bench: Bench, folder: Path, files: int, ending: str) -> Contender:
    bench.console.apply({"integrations": [_integration(folder.name, f"{folder.name}/*.{ending}")]})
    name = f"Splitdeck, {files:,} files pooled"
    return bench.splitdeck(name, "integration", folder.name, before=_NO_LEDGER, expected=_sum(files))


def _peer(bench: Bench, name: str, way: str, folder: Path, files: int) -> Contender:
    before = _TABLE if way == "copy" else ""
    return bench.peer(name, "xml_files.py", way, folder, bench.target, before=before, expected=_sum(files))


def _sum(files: int) -> str:
    return f"select count(*), sum(amount) from ledger where id <= {files * LINES}"


def _integration(name: str, files: str) -> dict[str, object]:
    is_xml = files.endswith(".xml")
    columns = [
        {"name": column, "from": path if is_xml else column, "type": _TYPES.get(column, "text")}
        for column, path in (_PATHS | {"memo": "Note"}).items()
    ]
    return {
        "name": name,
        "source": {"files": files, **({"record": "Line"} if is_xml else {})},
        "columns": [{"name": "file", "value": "$FILE"}, *columns],
        "target": {"connection": "target", "table": "ledger", "amounts": ["amount"]},
        "export_mode": "append",
    }


@contextmanager
def _folder(bench: Bench, files: int, text: Callable[[int, Sequence[Line]], str]) -> Iterator[Path]:
    ending = "xml" if text is _invoice else "csv"
    (folder := bench.console.inbox / f"{ending}{files}").mkdir()
    rows = f"""select (id - 1) / {LINES}, id, account, currency, amount, memo from ledger
               where id <= {files * LINES} order by id"""
    with psycopg.connect(bench.source) as source, source.cursor("lines") as lines:
        lines.itersize = 50_000
        for number, own in groupby(lines.execute(rows), lambda line: line[0]):
            (folder / f"{number}.{ending}").write_text(text(number, list(own)))
    time.sleep(QUIET_SECONDS)
    yield folder
    shutil.rmtree(folder)


def _invoice(number: int, lines: Sequence[Line]) -> str:
    elements = "".join(
        f'  <Line><ID>{id_}</ID><Account>{account}</Account><Amount currency="{currency}">{amount}</Amount>'
        f"<Note>{memo}</Note></Line>\n"
        for _, id_, account, currency, amount, memo in lines
    )
    declaration = '<?xml version="1.0" encoding="UTF-8"?>'
    return f'{declaration}\n<Invoice xmlns="urn:example:invoice:2">\n  <ID>INV-{number}</ID>\n{elements}</Invoice>\n'


def _delimited(number: int, lines: Sequence[Line]) -> str:
    """Files differ in their separator, decimal mark, title and order of columns."""
    header = ["invoice", "ID", "Account", "currency", "Amount", "memo"]
    separator, mark, turn = *[(",", "."), (";", ","), ("\t", ".")][number % 3], number % 5
    rows = [header, *([f"INV-{number}", *(str(cell).replace(".", mark) for cell in line[1:])] for line in lines)]
    title = f"Invoice {number}\n\n" * (number % 2)
    return title + "".join(separator.join(row[turn:] + row[:turn]) + "\n" for row in rows)
