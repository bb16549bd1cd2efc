import sqlite3
from contextlib import closing

import pytest
import yaml
from django.conf import settings

from console import definitions_file
from console.errors import RefusedError
from engine.forecast import forecast
from integrations.dimensions.store import hierarchy, members_of
from integrations.plans import load_plan
from runs.report import report
from runs.runnables import AT_TURN, completed

UNITS = [
    {"name": "Group", "calculated": True},
    {"name": "North", "parent": "Group"},
    {"name": "10", "parent": "North"},
    {"name": "20", "parent": "North"},
    {"name": "30", "parent": "Group"},
    {"name": "Plants"},
    {"name": "20", "parent": "Plants", "shared": True},
]
BOOKED = [("Group", 7), ("North", 3), ("10", 1), ("20", 2), ("30", 4)]


@pytest.fixture(params=["table", "file"])
def booked(request, deck, erp):
    """Defines a load of these rows from a table or a file, with `unit` bound to the dimension."""
    deck.apply(dimensions=[{"name": "Units", "members": UNITS}])

    def define(rows, source=None, split=None, **more):
        if request.param == "table":
            erp.sql("create table booked (unit text, book text, amount numeric)")
            for unit, amount, *book in rows:
                erp.sql("insert into booked values (%s, %s, %s)", [unit, "".join(book) or "A", amount])
        lines = [f"{unit or ''},{''.join(book) or 'A'},{amount}\n" for unit, amount, *book in rows]
        deck.write("booked.csv", "unit,book,amount\n" + "".join(lines))
        place = {"table": "booked"} if request.param == "table" else {"files": "booked.csv"}
        target = {"table": "facts", "amounts": ["amount"]}
        deck.define(place | {"dimensions": {"unit": "Units"}} | (source or {}), target, "append", split, **more)

    return define


def among(*expressions):
    return {"filters": [{"column": "unit", "op": "members", "value": list(expressions)}]}


def loaded(dw):
    return [unit for (unit,) in dw.sql('select unit from facts order by unit collate "C"')]


@pytest.mark.parametrize(
    ("source", "units"),
    [
        ({}, ["10", "20", "30"]),
        ({"extract": "stored"}, ["10", "20", "30", "North"]),
        ({"extract": "all"}, ["10", "20", "30", "Group", "North"]),
        (among("North", "Plants"), ["10", "20"]),
        (among("@Children(Group)"), ["30", "North"]),
        ({"filters": among("North")["filters"] + among("Plants")["filters"]}, ["20"]),
        ({"filters": [{"column": "unit", "op": "<>", "value": "10"}]}, ["20", "30"]),
        ({"filters": [{"column": "unit", "op": "=", "value": "North"}]}, ["North"]),
    ],
)
def test_a_bound_column_loads_the_members_that_are_asked_for(deck, dw, booked, source, units):
    booked(BOOKED, source)
    assert deck.run().status == "succeeded"
    assert loaded(dw) == units


@pytest.mark.parametrize("value", ["99", None])
def test_a_value_that_the_dimension_lacks_fails_the_load(deck, dw, booked, value):
    booked([*BOOKED, (value, 5)], columns=[{"name": "amount"}])
    run = deck.run()
    assert run.status == "failed"
    assert '"unit"' in run.message and '"Units"' in run.message and (value or "") in run.message
    assert dw.sql("select to_regclass('facts')") == [(None,)]


def test_such_a_value_can_be_a_rejected_row(deck, dw, booked):
    booked([*BOOKED, ("99", 5), (None, 6)], on_error="reject_rows")
    assert report(deck.run())["rows"] == {"read": 5, "loaded": 3, "rejected": 2, "ignored": 0}
    assert loaded(dw) == ["10", "20", "30"]


def test_a_member_filter_tells_how_many_rows_hold_no_member(deck, dw, booked):
    filters = [*among("North")["filters"], {"column": "book", "value": "A"}]
    booked([*BOOKED, ("99", 5), ("99", 6), (None, 8), ("98", 9, "B")], {"filters": filters}, {"dimension": "unit"})
    notice = '3 rows hold values in "unit" that the dimension "Units" lacks: "99", null.'
    assert notice in forecast(completed(load_plan("Load", {}), AT_TURN), settings.INBOX).notices[0]
    run = deck.run()
    assert deck.children(run) == {"Load-10": "succeeded", "Load-20": "succeeded"}
    assert notice in run.steps.get(load__isnull=False).message and notice in report(run)["message"]


@pytest.mark.parametrize("column", ["integer", "character(4)"])
def test_a_table_keeps_its_binary_copy_whatever_the_columns_type(deck, erp, dw, monkeypatch, column):
    monkeypatch.setattr("engine.rows.copy_text.CopyTextReader.packages", None)
    erp.sql(f"create table booked (unit {column}); insert into booked values ('10'), ('30')")
    deck.apply(dimensions=[{"name": "Units", "members": UNITS}])
    deck.define({"table": "booked", "dimensions": {"unit": "Units"}}, "facts", "append")
    assert report(deck.run())["rows"]["loaded"] == 2


@pytest.mark.parametrize(
    ("unit", "allow_parents", "reason"),
    [
        ("North", True, None),
        ("North", False, "only level 0 members take data"),
        ("Group", True, "is a calculated member"),
        ("99", True, '"99" is not a member of the dimension "Units"'),
    ],
)
def test_a_target_column_is_validated(deck, erp, unit, allow_parents, reason):
    erp.sql(f"create table booked as select unit::character(6) from unnest(array['10', '{unit}']) unit")
    deck.apply(dimensions=[{"name": "Units", "members": UNITS}])
    target = {"table": "facts", "dimensions": {"unit": "Units"}, "allow_parents": allow_parents}
    deck.define("booked", target, "append")
    run = deck.run()
    assert run.status == ("failed" if reason else "succeeded")
    assert (reason or "") in run.message.replace("99    ", "99")


def test_a_member_filter_needs_a_bound_dimension(deck):
    with pytest.raises(RefusedError, match="needs a dimension bound"):
        deck.define({"table": "booked"} | among("North"), "facts", "append")


def test_members_round_trip_and_stay_when_a_file_gives_none(deck):
    deck.apply(dimensions=[{"name": "Units", "members": UNITS}])
    deck.apply(dimensions=[{"name": "Units", "description": "Legal"}])
    assert yaml.safe_load(definitions_file.export())["dimensions"] == [
        {"name": "Units", "description": "Legal", "members": UNITS}
    ]
    with pytest.raises(RefusedError, match=r'members\[1\].*unknown parent "Nowhere"'):
        deck.apply(dimensions=[{"name": "Units", "members": [UNITS[0], {"name": "X", "parent": "Nowhere"}]}])
    assert members_of("Units", "North") == ["10", "20"]


def outline(deck, text, mode="replace", members=None):
    deck.write("units.csv", text)
    deck.apply(
        dimensions=[{"name": "Units", "members": members}],
        integrations=[
            {"name": "Outline", "source": {"files": "units.csv"}, "target": {"dimension": "Units"}, "export_mode": mode}
        ],
    )


def test_one_pipeline_loads_the_members_and_then_the_data(deck, erp, dw):
    outline(deck, "Child,Parent,Data Storage\n10,Total,\nTotal,Units,Dynamic Calc\n10,Top,Shared\nTop,,\n")
    erp.sql("create table booked as select unnest(array['Total', '10']) unit")
    deck.define({"table": "booked", "dimensions": {"unit": "Units"}}, {"table": "facts", "key": ["unit"]}, "merge")
    jobs = [{"type": "integration", "integration": name} for name in ("Outline", "Load")]
    deck.apply(pipelines=[{"code": "P", "stages": [{"name": "all", "jobs": jobs}]}])
    assert deck.children(deck.run()) == {"Outline": "succeeded", "Load": "succeeded"}
    assert loaded(dw) == ["10"]
    assert hierarchy("Units").originals["Total"].calculated


def test_merge_moves_and_adds_and_keeps_the_rest(deck, erp):
    erp.sql("create table units as select * from (values (10, 'Group'), (40, 'North'), (5, 'x')) t(code, above)")
    deck.apply(
        dimensions=[{"name": "Units", "members": [*UNITS[:2], UNITS[2] | {"alias": "Mill"}, *UNITS[3:]]}],
        integrations=[
            {
                "name": "Outline",
                "source": {
                    "connection": "erp",
                    "table": "units",
                    "filters": [{"column": "code", "op": ">", "value": 9}],
                },
                "columns": [{"name": "name", "from": "code"}, {"name": "parent", "from": "above"}],
                "target": {"dimension": "Units"},
                "export_mode": "merge",
            }
        ],
    )
    run = deck.run("integration", "Outline")
    assert 'Members of "Units": 1 added, 1 updated, 6 unchanged.' in deck.log(run)
    assert members_of("Units", "North") == ["20", "40"]
    assert hierarchy("Units").originals["10"].alias == "Mill"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name,parent\nA,\n\nB,Z\n", 'units.csv, line 4: The member "B" has the unknown parent "Z"'),
        ("name,parent\nA,B\nR,\nB,A\n", "lines 2 and 4: The members form a cycle"),
        ("name,parent\nA,\nB,A\nB,\n", 'lines 3 and 4: The member "B" is a duplicate'),
        ("name,parent,shared\nA,,no\nB,A,yes\n", "line 3: The shared member"),
        ("name,parent,shared\nA,,maybe\n", "neither true nor false"),
        ("name,father\nA,B\n", 'needs the column "parent"'),
        ("name,parent\n", "never empties"),
    ],
)
def test_a_faulty_outline_changes_nothing(deck, text, reason):
    outline(deck, text, members=UNITS)
    before = hierarchy("Units")
    run = deck.run("integration", "Outline")
    assert run.status == "failed" and reason in run.message
    assert hierarchy("Units") == before


def test_a_pipelines_export_mode_does_not_replace_a_dimension(deck):
    outline(deck, "name,parent\n40,North\n", "merge", UNITS)
    jobs = [{"type": "integration", "integration": "Outline"}]
    deck.apply(pipelines=[{"code": "P", "stages": [{"name": "all", "jobs": jobs}]}])
    assert deck.run(EXPORTMODE="replace").status == "succeeded"
    assert members_of("Units", "North") == ["10", "20", "40"]


def test_a_load_of_members_cannot_be_split_or_appended(deck):
    outline(deck, "name,parent\n")
    jobs = [{"type": "smart_split", "integration": "Outline", "dimension": "parent", "method": "single"}]
    with pytest.raises(RefusedError, match="cannot be split"):
        deck.apply(pipelines=[{"code": "P", "stages": [{"name": "all", "jobs": jobs}]}])
    with pytest.raises(RefusedError, match="Merge or Replace"):
        outline(deck, "name,parent\n", "append")


def test_members_and_filtered_rows_come_from_another_kind_of_database(deck, dw):
    with closing(sqlite3.connect(deck.inbox / "old.db")) as old:
        old.executescript("""
            create table units (name text, parent text); insert into units values ('T', null), ('1', 'T'), ('2', null);
            create table booked (unit integer); insert into booked values (1), (2), (3)
        """)
    deck.apply(connections=[{"name": "old", "url": "sqlite:///old.db"}], dimensions=[{"name": "Units"}])
    units = {"name": "Outline", "source": {"connection": "old", "table": "units"}, "target": {"dimension": "Units"}}
    deck.apply(integrations=[units | {"export_mode": "replace"}])
    assert deck.run("integration", "Outline").status == "succeeded"
    deck.define(
        {"connection": "old", "table": "booked", "dimensions": {"unit": "Units"}} | among("T"), "facts", "append"
    )
    assert 'lacks: "3"' in deck.log(deck.run())
    assert dw.sql("select unit from facts") == [(1,)]


def test_a_parent_named_total_is_a_member_and_no_subtotal(deck, dw, booked):
    booked([("10", 1, "B"), ("10", 4), ("Total", 1, "B"), ("20", 2), ("Total", 6), ("Total", 0)])
    members = [{"name": "Total"}, {"name": "10", "parent": "Total"}, {"name": "20", "parent": "Total"}]
    deck.apply(dimensions=[{"name": "Units", "members": members}])
    assert deck.run().status == "succeeded"
    assert loaded(dw) == ["10", "10", "20"]
