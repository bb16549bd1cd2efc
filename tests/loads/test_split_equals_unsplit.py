"""Any split leaves the target as a plain reference implementation says that one unsplit load would."""

import csv
import io
from collections import defaultdict
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from engine.forecast import forecast
from runs.control import unfold
from runs.runnables import AT_TURN, completed

amounts = st.integers(-(10**19), 10**19).map(lambda cents: Decimal(cents).scaleb(-2))
entities, accounts = st.sampled_from(["US", "us", "0010", "10", "O'Neil"]), st.sampled_from(["Cash", "NA", "a,b"])
lines = st.lists(st.tuples(st.sampled_from(["A", "B", "é", None]), entities, accounts, amounts), max_size=25)
cells = st.dictionaries(st.tuples(entities, accounts), amounts, max_size=6)
groups = st.integers(1, 5)
patterns = st.sampled_from(["Like U*", "Like ?", "Between 5-10", "List us, B", "Like *", "Between A to P"])
# Together they name every member, and some of them twice.
functions = st.permutations(["ILvl0Descendants(Coded)", "@Children('Named')", "Lvl0Descendants(Both)"])
by_value = st.one_of(
    st.just({"method": "single"}),
    st.just({"method": "auto"}),
    st.builds(lambda count: {"method": "group", "groups": count}, groups),
    st.builds(lambda count: {"method": "range", "groups": count}, groups),
    st.just({"method": "range", "bounds": ["0", "10"]}),
    st.builds(
        lambda values: {"method": "pattern", "values": dict(zip("abc", values, strict=False))},
        st.lists(patterns, min_size=1),
    ),
)
splits = st.none() | st.builds(
    lambda method, processing: method | {"processing": processing},
    st.one_of(
        *[
            st.builds(
                lambda it, column: it | {"dimension": column}, by_value, st.sampled_from(["ledger", "entity", "amount"])
            )
        ]
        * 2,
        st.builds(
            lambda values: {
                "method": "function",
                "dimension": "entity",
                "values": dict(zip("abc", values, strict=True)),
            },
            functions,
        ),
        st.sampled_from(
            [
                {"dimension": "Period", "method": "single"},
                {"dimension": "Period", "method": "group", "groups": 2},
                {"dimension": "Year", "method": "single"},
            ]
        ),
    ),
    st.sampled_from(["parallel", "serial"]),
)
ENTITIES = {
    "name": "Entities",
    "members": [
        *({"name": name} for name in ("Coded", "Named", "Both")),
        *({"name": name, "parent": "Coded"} for name in ("0010", "10")),
        *({"name": name, "parent": "Named"} for name in ("US", "us", "O'Neil")),
        *({"name": name, "parent": "Both", "shared": True} for name in ("US", "10")),
    ],
}
DAYS = ["2025-12-31", "2026-01-01", "2026-02-28", "2030-01-01"]  # the last is in no period
PERIODS = [{"name": day, "start": day, "end": day, "year": day[:4]} for day in DAYS[:3]]
modes = st.sampled_from(
    [
        ("merge", True, []),
        ("accumulate", True, []),
        ("subtract", True, []),
        ("append", False, []),
        *(("replace", keyed, region) for keyed in (True, False) for region in ("all", ["entity"])),
    ]
)


def reference(before, lines, mode, keyed, region):
    rows = [line[1:] for line in lines]
    if keyed:
        sums = defaultdict(Decimal)
        for entity, account, amount in rows:
            sums[entity, account] += -amount if mode == "subtract" else amount
        if mode in ("accumulate", "subtract"):
            sums = {key: amount + before.get(key, 0) for key, amount in sums.items()}
        rows = [(*key, amount) for key, amount in sums.items()]
        before = {key: amount for key, amount in before.items() if key not in sums}
    if mode == "replace":
        cleared = {row[0] for row in rows}
        before = {key: amount for key, amount in before.items() if region != "all" and key[0] not in cleared}
    return sorted(rows + [(*key, amount) for key, amount in before.items()])


@pytest.mark.long
@seed(2026)
@settings(max_examples=100, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines, st.none() | cells, splits, modes, st.sampled_from(["table", "governed", "converted", "file"]))
def test_split_equals_unsplit(deck, erp, dw, lines, before, split, mode, route):
    deck.apply(dimensions=[ENTITIES], periods=PERIODS)
    dated = [(*line, DAYS[at % 4], at) for at, line in enumerate(lines)]
    amount_type = "text" if route == "converted" else "numeric(22,2)"
    shape = f"ledger text, entity text, account text, amount {amount_type}, day date, id int"
    erp.sql(f"drop table if exists lines; create table lines({shape})")
    dw.sql("drop table if exists cells")
    if lines:
        erp.sql("insert into lines values " + ", ".join(["(%s, %s, %s, %s, %s, %s)"] * len(lines)), sum(dated, ()))
    if before is not None:
        dw.sql("create table cells(entity text, account text, amount numeric(24,2))")
        for key, amount in before.items():
            dw.sql("insert into cells values (%s, %s, %s)", [*key, amount])
    source, extras = {"table": "lines"}, {"period_column": "day", "dimensions": {"entity": "Entities"}}
    if route == "file":
        csv.writer(text := io.StringIO()).writerows([("ledger", "entity", "account", "amount", "day", "id"), *dated])
        deck.write("lines.csv", text.getvalue())
        source = {"files": "lines.csv"}
    elif route != "table" and split and split["method"] == "auto":
        source["max_rows_per_query"], split = 3, split | {"cut_by": "id"}
    elif route != "table" and split:  # the tightest limit that its children keep, so that there are several bundles
        deck.define(source | extras, "unused", "append", split)
        [plan] = [completed(it.load, AT_TURN) for it in unfold("pipeline", "P", {})[1].walk() if it.load]
        source["max_rows_per_query"] = max([1, *(child.tally.read for child in forecast(plan, deck.inbox).children)])
    name, keyed, region = mode
    target = {"table": "cells", "amounts": ["amount"], "clear_region": region, "allow_empty": True}
    columns = [{"name": "entity"}, {"name": "account"}, {"name": "amount", "type": "decimal"}]
    deck.define(source | extras, target | {"key": ["entity", "account"] * keyed}, name, split, columns=columns)

    run = deck.run()

    assert (run.status, run.loaded) == ("succeeded", len(lines)), run.message
    assert sorted(dw.sql("select * from cells")) == reference(before or {}, lines, *mode)
