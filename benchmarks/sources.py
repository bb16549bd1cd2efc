"""The same ledger from each kind of source, beside dlt where dlt reads that kind quickly."""

import gzip
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from decimal import Decimal
from itertools import accumulate
from pathlib import Path

import polars as pl
import xlsxwriter

from benchmarks.bench import Bench, Contender
from benchmarks.goals import Goal
from benchmarks.ledger import COLUMNS, LEDGER, TYPES, define, save_as_csv, totals
from tests.support.mariadb import running_mariadb

_WIDTHS = dict(zip(TYPES, (10, 6, 7, 7, 6, 4, 12, 5, 12, 24), strict=True))


def databases(bench: Bench) -> None:
    """A quarter of the rows, since filling the other databases is slow."""
    rows = bench.rows // 4
    text, expected = _as_text(bench, rows), totals(f"ledger where id <= {rows}")
    query = {"connection": "source", "query": f"select * from ledger where id <= {rows}"}
    _compare(bench, f"A query of {rows:,} rows", _ours(bench, "Query", query, expected))
    with closing(sqlite3.connect(path := bench.console.inbox / "ledger.db")) as sqlite, sqlite:
        sqlite.execute(LEDGER)
        sqlite.executemany(f"insert into ledger values ({', '.join('?' * text.width)})", text.iter_rows())
    with running_mariadb() as mariadb:
        mariadb.empty()
        text.write_csv(plain := Path(mariadb.socket_path).with_name("ledger.csv"))
        mariadb.sql(f"{LEDGER}; load data infile '{plain}' into table ledger fields terminated by ',' ignore 1 lines")
        ways = {
            "SQLite": ("sqlite:///ledger.db", f"sqlite:///{path}"),
            "MariaDB": (mariadb.url, mariadb.url.replace("mariadb:", "mysql+pymysql:")),
        }
        for name, (url, peers_url) in ways.items():
            bench.console.apply({"connections": [{"name": name, "url": url}]})
            ours = _ours(bench, name, {"connection": name, "table": "ledger"}, expected)
            _compare(bench, f"{name}: {rows:,} rows", ours, bench.dlt(peers_url, expected=expected))


def files(bench: Bench) -> None:
    inbox, rows, text = bench.console.inbox, bench.rows, _as_text(bench, bench.rows)
    typed = text.cast({"id": pl.Int64, "year": pl.Int32, "period": pl.Int32, "amount": pl.Decimal(18, 2)})
    typed = typed.with_columns(pl.col("posted").str.to_date())
    typed.write_parquet(inbox / "ledger.parquet")
    with (inbox / "text.csv").open("rb") as plain, gzip.open(inbox / "ledger.csv.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    for name, path in {"Parquet": inbox / "ledger.parquet", "Gzipped CSV": inbox / "ledger.csv.gz"}.items():
        _compare(bench, f"{name}: {rows:,} rows", _ours(bench, name, {"files": path.name}), bench.dlt(path))

    padded = pl.concat_str(pl.col(name).str.pad_end(width) for name, width in _WIDTHS.items())
    text.select(padded).write_csv(inbox / "ledger.txt", include_header=False)
    starts = accumulate(_WIDTHS.values(), initial=1)
    fields = [{"name": name, "start": next(starts), "width": width} for name, width in _WIDTHS.items()]
    fixed = _ours(bench, "Fixed", {"files": "ledger.txt", "fixed_width": fields})
    _compare(bench, f"Fixed widths: {rows:,} rows", fixed)

    with (inbox / "ledger.xml").open("w") as document:
        document.writelines(_document(text.filter(typed["id"] <= (few := rows // 4))))
    xml = _ours(bench, "Document", {"files": "ledger.xml", "record": "line"}, totals(f"ledger where id <= {few}"))
    _compare(bench, f"One XML document: {few:,} rows", xml)

    _write_workbook(typed.filter(typed["id"] <= (few := rows // 40)), inbox / "ledger.xlsx")
    excel = _ours(bench, "Workbook", {"files": "ledger.xlsx"}, totals(f"ledger where id <= {few}"))
    _compare(bench, f"Excel: {few:,} rows", excel)


def _as_text(bench: Bench, rows: int) -> pl.DataFrame:
    path = save_as_csv(bench, f"(select * from ledger where id <= {rows})", "text.csv")
    return pl.read_csv(path, infer_schema=False)


def _ours(bench: Bench, name: str, source: Mapping[str, object], expected: str = "") -> Contender:
    code = name.replace(" ", "_")
    define(bench, code, source, columns=COLUMNS)
    return bench.splitdeck("Splitdeck", "integration", code, expected=expected)


def _compare(bench: Bench, title: str, ours: Contender, peer: Contender | None = None) -> None:
    bench.compare(title, [ours, peer] if peer else [ours], [Goal(ours.name, peer.name, 1 / 2)] if peer else [])


def _document(text: pl.DataFrame) -> Iterator[str]:
    yield "<ledger>\n"
    cells = (pl.format(f"<{name}>{{}}</{name}>", name) for name in text.columns)
    yield from text.select(pl.format("<line>{}</line>\n", pl.concat_str(cells))).to_series()
    yield "</ledger>\n"


def _write_workbook(rows: pl.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([rows.columns, *rows.iter_rows()]):
            sheet.write_row(number, 0, [float(cell) if isinstance(cell, Decimal) else cell for cell in row])
