import gzip

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.pool.listing import list_files
from engine.pool.plans import in_place_of_single_loads
from engine.pool.transforming import Transformer
from integrations.plans import load_plan
from runs import control
from runs.models import Run
from runs.runnables import StepPlan

DATED = [{"name": "entity"}, {"name": "day", "type": "date"}, {"name": "amount", "type": "decimal"}]
INVOICE = "<Invoice><ID>{0}</ID>\n<Line><Amount>{1}</Amount></Line>\n<Line><Amount>{2}</Amount></Line></Invoice>"
XML = {
    "source": {"files": "in/*.xml", "record": "Line"},
    "columns": [{"name": "entity", "from": "../ID"}, {"name": "amount", "from": "Amount", "type": "decimal"}],
}


@pytest.fixture
def read_alone(monkeypatch):
    paths, alone = [], Transformer.alone

    def noted(self, file, *more):
        paths.append(file.path)
        alone(self, file, *more)

    monkeypatch.setattr(Transformer, "alone", noted)
    return paths


def test_files_that_are_each_saved_in_their_own_way_are_gathered(pool, read_alone):
    pool.define(columns=[*DATED, {"name": "file", "value": "from $FILE"}])
    pool.write(
        a="entity,day,amount\nA,2026-01-02,1.500\n",
        b="Report of Monday\n\nAMOUNT;Entity;Day\r\n1.500,25; Bé ;13/01/2026\r\n2;Bé;02/01/2026\r\n;;\r\n".encode(
            "cp1252"
        ),
        c='Day\tentity\tamount\tmemo\n01/13/2026\tC\t3.25\t"two\nlines"\n02/01/2026\tC\t1,000\t\n'.encode("utf-16"),
        d="\ufeffsep=;\nentity;day;amount;\nD;2026-01-02;4;",
    )
    assert pool.fates() == (4, 0, 0)
    assert pool.dw.sql("select file, entity, day::text, amount::text from lines order by 1, 3") == [
        ("from in/a.csv", "A", "2026-01-02", "1.500"),
        ("from in/b.csv", "Bé", "2026-01-02", "2"),
        ("from in/b.csv", "Bé", "2026-01-13", "1500.25"),
        ("from in/c.csv", "C", "2026-01-13", "3.25"),
        ("from in/c.csv", "C", "2026-02-01", "1000"),
        ("from in/d.csv", "D", "2026-01-02", "4"),
    ]
    assert read_alone == []


def test_one_file_settles_nothing_for_another(pool):
    pool.define(columns=DATED, on_error="reject_files")
    header = "entity;day;amount\n"
    pool.write(a=f"{header}A;13/01/2026;1,5\n", b=f"{header}B;02/01/2026;1\n", c=f"{header}C;2026-01-02;1.500\n")
    assert pool.fates() == (1, 2, 0)
    assert 'in/b.csv, line 2, column "day": "02/01/2026" can be read as more than one date' in pool.message
    assert 'in/c.csv, line 2, column "amount": "1.500" can be read as' in pool.message


def test_each_files_total_rows_are_checked_and_packed_files_are_read(pool, read_alone):
    pool.define(on_error="reject_files")
    packed = gzip.compress(b"entity,amount\nD,4\n")
    pool.write(a=["A,1", "A,2", "Total,3"], b=["B,1", "B,2", "Total,6"], c=["C,3"], d=packed)
    pool.write(e="entity;amount\nE;1,500\nE;1,500\nTotal;3,0\n", f="entity;amount\nF;1,500\nTotal;1500.0\n")
    assert pool.fates() == (5, 1, 0)
    assert sorted(read_alone) == ["in/b.csv", "in/d.csv"]
    assert "in/b.csv, line 4" in pool.message
    assert pool.rows() == ["A,1", "A,2", "C,3", "D,4", "E,1.500", "E,1.500", "F,1500"]


def test_units_fences_and_totals_beside_remarks_are_no_rows_of_a_pooled_file(pool):
    pool.define(columns=[{"name": "entity"}, {"name": "amount", "type": "decimal"}])
    pool.write(a=["A,1"], b=[",", ",-", "B,2"], c="```csv,\nentity,amount\nC,3\n```,\n")
    pool.write(d="entity,amount,remarks\nD,4,ok\nD,5,late\n,9,agreed\n")
    assert pool.fates() == (4, 0, 0)
    assert pool.rows() == ["A,1", "B,2", "C,3", "D,4", "D,5"]


CELLS = st.sampled_from(
    ["A", " B ", "", '"C,;"', '"D\r\nE"', 'F"', "Total", "entity", "é", "1", "2", "3", "1.5", '"2,5"', "1.500", "x"]
)


@st.composite
def delimited(draw):
    separator, names = draw(st.sampled_from(",;\t")), draw(st.permutations(["entity", "AMOUNT", "memo"]))
    amounts = st.sampled_from(["1", "2", "3", "1.5", '"2,5"', "1.500"])
    row = st.tuples(*(amounts if name == "AMOUNT" else CELLS for name in names)).map(list)
    total = ["Total" if name == "entity" else draw(amounts) if name == "AMOUNT" else "" for name in names]
    rows = draw(
        st.lists(st.one_of(row, row, row, st.lists(CELLS, max_size=4), st.sampled_from([names, total])), max_size=4)
    )
    rows += [total] * draw(st.booleans())
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return draw(st.sampled_from(["", f"Title{ending}{ending}"])) + ending.join(map(separator.join, [names, *rows]))


@settings(max_examples=2, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(delimited(), min_size=25, max_size=25, unique=True))
def test_gathered_files_give_what_each_gives_by_itself(pool, texts):
    def loaded():
        pool.dw.sql("drop table if exists lines")
        done = pool.run()
        rows = pool.dw.sql("select file, entity, amount from lines order by 1, 2, 3")
        return done["rows"], rows, pool.dw.sql("select path, state, rows from splitdeck_dw.files order by 1")

    columns = [{"name": "entity"}, {"name": "amount", "type": "decimal"}, {"name": "file", "value": "$FILE"}]
    pool.define(columns=columns, on_error="reject_files")
    pool.write(**{f"f{number}": text for number, text in enumerate(texts)})
    gathered = loaded()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.pool.arrivals.SMALL_BYTES", -1)
        assert gathered == loaded()


def test_a_broken_file_or_one_with_a_bad_row_adds_no_rows_and_is_listed_with_its_reason(pool, bundled):
    pool.define(on_error="reject_files", **XML)
    files = {"good": INVOICE.format("A", 1, 2), "bad": INVOICE.format("B", 1, "x"), "other": "<Note/>", "empty": ""}
    pool.write(**{f"{name}.XML": text for name, text in (files | {"cut": INVOICE.format("C", 1, 2)[:-5]}).items()})
    done = pool.run()
    assert (done["status"], done["rows"]) == ("warning", {"read": 4, "loaded": 2, "rejected": 2, "ignored": 0})
    reasons = dict(pool.dw.sql("select path, reason from splitdeck_dw.files where state = 'rejected'"))
    assert reasons["in/bad.XML"].startswith('in/bad.XML, line 3, column "Amount": "x"')
    assert 'has no element "Line"' in reasons["in/other.XML"]
    assert reasons.keys() == {"in/bad.XML", "in/other.XML", "in/empty.XML", "in/cut.XML"}
    assert pool.rows() == ["A,1", "A,2"]


def test_rejecting_rows_loads_the_rest_of_their_file(pool):
    pool.define(on_error="reject_rows")
    pool.write(a=["A,1"], b=["B,2", "B,x"])
    assert pool.run()["rows"] == {"read": 3, "loaded": 2, "rejected": 1, "ignored": 0}
    assert 'Rejected in/b.csv, line 3, column "amount"' in pool.message


@pytest.mark.parametrize(
    ("table", "bad", "reason"),
    [
        ("entity text check (entity <> 'X')", "X", 'in/b.csv, line 3: entity = "X" breaks the rule'),
        ("entity text primary key", "Old", 'in/b.csv, line 3: Append cannot add the key entity = "Old"'),
        ("entity letter", "X", 'in/b.csv, line 3, column "entity": "X" was refused'),
    ],
)
def test_a_file_with_a_row_that_only_the_target_refuses_is_rejected(pool, table, bad, reason):
    pool.dw.sql(f"create type letter as enum ('A', 'B', 'C', 'Old'); create table lines({table}, amount numeric)")
    pool.dw.sql("insert into lines values ('Old', 9)")
    pool.define(target={"key": ["entity"]} if "key" in table else {}, on_error="reject_files")
    pool.write(a=["A,1"], b=["B,2", f"{bad},3"], c=["C,4"])
    assert pool.fates() == (2, 1, 0)
    assert reason in pool.message
    assert pool.rows() == ["A,1", "C,4", "Old,9"]


def test_without_listed_columns_the_usual_header_decides_and_no_column_is_dropped_unsaid(pool):
    pool.define(columns=[], on_error="reject_files")
    pool.write(a="entity,amount,memo\nA,1,m\n", b=["B,2"], c="Amount;ENTITY\n3;C\n")
    assert pool.fates() == (2, 1, 0)
    assert 'in/a.csv has the column "memo", which other files lack' in pool.message
    assert pool.rows() == ["B,2", "C,3"]


def test_skipped_rows_and_unpivoted_columns_work_as_in_one_file(pool, read_alone):
    unpivot = {"columns": ["Jan", "Feb"], "name": "month", "value": "amount"}
    pool.define(source={"unpivot": unpivot, "skip": [{"column": "entity", "value": "Memo"}]})
    pool.write(a="entity,Jan,Feb\nA,1,2\nMemo,x,y\n", b="Feb;Jan;entity\n3;;B\n")
    assert pool.fates() == (2, 0, 0)
    assert (pool.rows(), read_alone) == (["A,1", "A,2", "B,3"], [])


@pytest.mark.parametrize("split", [{"method": "single"}, {"method": "range", "groups": 2}])
def test_a_split_of_pooled_files_has_its_children_and_the_same_ledger(pool, split):
    pool.define(split={"dimension": "entity", **split})
    pool.write(a=["A,1", "A,2", "A,3"], b=["B,3"], copy=["B,3"])
    children = [child["rows"] for child in pool.run()["children"]]
    assert sum(rows["loaded"] for rows in children) == 4
    assert [rows["rejected"] for rows in children] == [0, 1]
    pool.define()
    assert pool.fates() == (0, 1, 2)
    assert pool.rows() == ["A,1", "A,2", "A,3", "B,3"]


def test_files_are_in_natural_order_so_the_later_one_decides_what_is_not_summed(pool, bundled):
    pool.define("merge", target={"key": ["entity"]}, columns=[{"name": "entity"}, {"name": "memo"}, {"name": "amount"}])
    pool.write(**{f"day{day}": f"entity,memo,amount\nA,of {day},1\n" for day in (1, 2, 9, 10, 11)})
    assert list_files(pool.deck.inbox, "IN/*")[2:4] == ["in/day9.csv", "in/day10.csv"]
    pool.run()
    assert pool.dw.sql("select memo, amount from lines") == [("of 11", 5)]


def test_listed_files_load_whatever_the_ledger_says_and_each_has_a_fate(pool, bundled):
    pool.define()
    pool.write(a=["A,1"], copy=["A,1"], bad=["B,x"], c=["C,3"])
    plan = in_place_of_single_loads(load_plan("Load", {}), "in/", ["a.csv", "copy.csv", "bad.csv", "c.csv"], "append")
    with transaction.atomic():
        run = control.start_steps(Run(kind="list", name="List"), StepPlan("load", "List", plan), {})
    files = pool.deck.finish(run).steps.get().load.published.files
    assert (files.loaded, files.waiting, list(files.reasons)) == (2, 1, ["in/bad.csv"])
    assert pool.rows() == ["A,1", "A,1"]
