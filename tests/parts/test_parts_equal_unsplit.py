"""Wherever the proof holds, a load in parts leaves the target as the unsplit load does."""

import csv
import io

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from integrations.children.alone import start_alone
from runs.child_listings import child_integrations

DAYS = ["2025-12-31", "2026-01-01", "2026-02-01"]
PERIODS = [{"name": day, "start": day, "end": day, "year": day[:4]} for day in DAYS]
entities = st.sampled_from(["US", "us", "010", "10", "9", "O'Neil"])
lines = st.lists(
    st.tuples(entities, st.sampled_from(["Cash", "a,b", "NA"]), st.sampled_from(DAYS), st.integers(-999, 999)),
    min_size=1,
    max_size=14,
)
splits = st.sampled_from(
    [
        {"dimension": "entity", "method": "single"},
        {"dimension": "entity", "method": "group", "groups": 2, "processing": "serial"},
        {"dimension": "entity", "method": "range", "groups": 3},
        {"dimension": "entity", "method": "pattern", "values": {"a": "Like U*", "b": "Between 5-10"}},
        {"dimension": "entity", "method": "auto", "cut_by": "account"},
        {"dimension": "Period", "method": "single"},
        {"dimension": "Year", "method": "single"},
    ]
)
KEY, MARKS = ["entity", "account", "period"], {"entity": "entity", "period": "period"}
modes = st.sampled_from(
    [
        ("merge", {"key": KEY}),
        ("replace", {"clear_region": KEY}),
        ("replace", {"clear_region": KEY, "marks": MARKS}),
        ("replace", {"clear_region": KEY, "marks": {"entity": "entity"}, "key": KEY}),
    ]
)
COLUMNS = [{"name": "entity"}, {"name": "account"}, {"name": "period", "value": "$PERIOD"}]


def fill(deck, erp, rows):
    erp.sql("drop table if exists lines; create table lines(entity text, account text, day date, amount int)")
    erp.sql("insert into lines values " + ", ".join(["(%s, %s, %s, %s)"] * len(rows)), sum(rows, ()))
    csv.writer(text := io.StringIO()).writerows([("entity", "account", "day", "amount"), *rows])
    deck.write("lines.csv", text.getvalue())


@pytest.mark.long
@seed(2027)
@settings(
    max_examples=14, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(lines, lines, splits, modes, st.sampled_from(["table", "governed", "file"]), st.randoms())
def test_publishing_each_and_running_each_alone_equal_the_unsplit_load(
    deck, erp, dw, earlier, present, split, mode, route, random
):
    deck.apply(periods=PERIODS)
    dw.sql("drop table if exists whole, each, alone, unused")
    source = ({"files": "lines.csv"} if route == "file" else {"table": "lines"}) | {"period_column": "day"}
    columns = [*COLUMNS, {"name": "amount", "type": "decimal(9,2)"}]

    def load(table, split=None, **more):
        target = {"table": table, "amounts": ["amount"], **mode[1]}
        deck.define(source | more, target, mode[0], split, columns=columns)
        run = deck.run()
        assert run.status == "succeeded", run.message
        return run

    def rows(table):
        return sorted(dw.sql(f"select * from {table}"))

    fill(deck, erp, earlier)
    for table in ("whole", "each", "alone"):
        load(table)
    before = rows("whole")
    fill(deck, erp, present)
    load("whole")

    limit = {}
    if route == "governed" and split["method"] != "auto":  # the tightest that its children keep
        load("unused", split)
        limit = {"max_rows_per_query": max(child.planned for child in child_integrations(None))}
    assert load("each", split | {"publish_each": True}, **limit).loaded == len(present)
    assert rows("each") == rows("whole")

    children = [child for child in child_integrations(None) if child.planned]
    deck.define(source, {"table": "alone", "amounts": ["amount"], **mode[1]}, mode[0], split, columns=columns)
    for child in random.sample(children, len(children)) + children[:1]:
        run = deck.finish(start_alone(child, {}, "a test"))
        assert (run.status, run.loaded) == ("succeeded", child.planned), run.message
    # A child reloads the periods that it has rows in. Only the whole load knows of the others, or of a lost member.
    owning = 0 if split["dimension"] != "entity" else 2 if split["method"] == "auto" else 1
    reloaded = {(*row[:owning], row[2]) for row in present}
    whole, alone = rows("whole"), rows("alone")
    unreached = [row for row in before if row in alone and row not in whole and (*row[:owning], row[2]) not in reloaded]
    assert alone == sorted(whole + unreached)
