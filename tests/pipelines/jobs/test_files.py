import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import fastexcel
import pyarrow.parquet as pq
import pytest

from console.errors import RefusedError
from tests.support.jobs import die_before_recording, job, sql


def operation(operation, files, to="", **keys):
    return {"type": "file_operation", "operation": operation, "files": files, "to": to, **keys}


def zipped(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in entries.items():
            archive.writestr(name, text)
    return packed.getvalue()


@pytest.fixture
def inbox(deck):
    def listed():
        files = (file for file in deck.inbox.rglob("*") if file.is_file() and ".receipts" not in file.parts)
        return {str(file.relative_to(deck.inbox)): file.read_text() for file in files if file.suffix != ".zip"}

    return listed


def test_files_are_copied_and_moved_but_overwritten_only_if_asked(deck, run, save, inbox):
    for name, text in {"in/a.csv": "a", "in/B.CSV": "b", "old/b.csv": "old"}.items():
        deck.write(name, text)
    before = inbox()
    for refused, words in [
        (operation("move", "in/*.csv", "old"), 'different "old/B.CSV"'),
        (operation("move", "in/*.csv", "IN", overwrite=True), "its own place"),
        (operation("copy", "*/b.csv", "new"), "would both become"),
        (operation("copy", "none*", "new"), "has no file"),
    ]:
        assert words in run(refused)[1]
    assert inbox() == before
    with pytest.raises(RefusedError, match="not a path inside"):
        save(operation("copy", "a", "../out"))
    jobs = operation("copy", "in/a.csv", "$TO", new_name="c.csv"), operation("move", "in/*", "old/", overwrite=True)
    assert run(*jobs, variables={"TO": "new"}) == ("succeeded", "Moved 2 files: old/b.csv, old/a.csv.")
    assert inbox() == {"new/c.csv": "a", "old/a.csv": "a", "old/b.csv": "b"}


def test_a_move_that_is_repeated_after_a_crash_takes_no_other_file(deck, save, inbox, monkeypatch):
    deck.write("a.csv", "a")
    save(operation("move", "*.csv", "done"))
    started = die_before_recording(deck, monkeypatch)
    deck.write("late.csv", "late")
    assert deck.finish(started).status == "succeeded"
    assert inbox() == {"done/a.csv": "a", "late.csv": "late"}


def test_an_archive_is_unzipped_whole_or_not_at_all(deck, run, inbox):
    for entries, words in [
        ({"a.csv": "a", "../b.csv": "b"}, "not a path inside"),
        ({"a.csv": "a", "A.csv": "b"}, "would both become"),
        ({"a": "a", "a/b": "b"}, "both a file and a folder"),
        ({"a.csv": bytes(101 * 2**20)}, "200 times its size"),
    ]:
        deck.write("in.zip", zipped(entries))
        assert words in run(operation("unzip", "in.zip", "out"))[1]
    deck.write("in.zip", "not an archive")
    assert "cannot be unzipped" in run(operation("unzip", "in.zip"))[1]
    assert not inbox()
    deck.write("in.zip", zipped({"a.csv": "a", "sub\\b.csv": "b", "__MACOSX/._a.csv": "", "empty/": ""}))
    assert run(*[operation("unzip", "in.zip", "out")] * 2)[0] == "succeeded"
    assert inbox() == {"out/a.csv": "a", "out/sub/b.csv": "b"}


def test_an_export_keeps_decimals_exact_and_text_as_text(deck, run, dw):
    dw.sql("""
        create view v as select * from (values
            ('0010', 12345678901234567.89::numeric(20,2), 1.005, date '2026-01-31', timestamptz '2026-01-31 08:00Z',
             true),
            ('=1+1', -4.5, 20, null, null, null)) t (code, amount, bare, day, moment, flag)
    """)
    files = [job("export", table="v", file=f"out/v.{ending}") for ending in ("csv", "xlsx", "parquet")]
    plain = job("export", query="select code from v where code = $CODE", file="plain.csv", plain_csv=True)
    assert run(*files, plain, variables={"CODE": "=1+1"}) == ("succeeded", 'Wrote 1 row to "plain.csv".')
    assert (deck.inbox / "plain.csv").read_bytes() == b"code\n=1+1\n"
    assert (deck.inbox / "out/v.csv").read_text("utf-8-sig").splitlines()[1:] == [
        "0010,12345678901234567.89,1.005,2026-01-31,2026-01-31 08:00:00+00,true",
        "'=1+1,-4.5,20,,,",
    ]
    assert [list(row.values()) for row in pq.read_table(deck.inbox / "out/v.parquet").to_pylist()] == [
        [
            "0010",
            Decimal("12345678901234567.89"),
            Decimal("1.005"),
            date(2026, 1, 31),
            datetime(2026, 1, 31, 8, tzinfo=UTC),
            True,
        ],
        ["=1+1", Decimal("-4.5"), 20, None, None, None],
    ]
    sheet = fastexcel.read_excel(deck.inbox / "out/v.xlsx").load_sheet(0).to_polars()
    assert sheet.select("code", "amount", "bare").rows() == [
        ("0010", "12345678901234567.89", 1.005),
        ("=1+1", "-4.5", 20),
    ]


def test_an_export_keeps_every_row_of_one_column_and_takes_variables_as_data(deck, run):
    query = "select unnest(array[null, $TEXT, $NONE, '', '$1 %s', E'a\\r\\nb', null]) as v group by $TEXT, 1 + $N"
    text = "'); -- \\ $2"
    jobs = [job("export", query=query, file=f"v.{ending}") for ending in ("csv", "parquet")]
    assert run(*jobs, variables={"TEXT": text, "NONE": "", "N": "2"}) == ("succeeded", 'Wrote 7 rows to "v.parquet".')
    assert pq.read_table(deck.inbox / "v.parquet")["v"].to_pylist() == [None, text, None, "", "$1 %s", "a\r\nb", None]
    assert (deck.inbox / "v.csv").read_bytes().decode("utf-8-sig") == f'v\n""\n{text}\n""\n""\n$1 %s\n"a\r\nb"\n""\n'


def test_an_export_that_fails_leaves_the_old_file(deck, run, inbox):
    deck.write("a.csv", "old")
    late_fault = "select 1 / (5000 - n) from generate_series(1, 5000) n"
    for keys, words in [
        ({"query": "select 1", "file": "a.csv"}, "may not overwrite"),
        ({"query": late_fault, "file": "a.csv", "overwrite": True}, "division by zero"),
        ({"query": "select pg_sleep(5)", "file": "b.csv", "timeout": 1}, "timeout of 1 s"),
        ({"query": "select generate_series(1, 1000000000)", "file": "a.xlsx"}, "1,048,575 rows"),
    ]:
        assert words in run(job("export", **keys))[1]
    assert inbox() == {"a.csv": "old"}


def test_a_retry_repeats_an_export_that_saw_incomplete_data(deck, save, dw, cells, inbox):
    export = job("export", query="select count(*) from cells", file="a.csv", plain_csv=True)
    save(sql("insert into cells select * from more"), export, parallel=True)
    failed = deck.run()
    dw.sql("create table more as table cells")
    assert inbox() == {"a.csv": "count\n4\n"}
    assert deck.retry(failed).status == "succeeded"
    assert inbox() == {"a.csv": "count\n8\n"}
