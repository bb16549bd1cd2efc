"""Any split leaves the target as a plain reference implementation says that one unsplit load would."""

import csv
import io
from collections import defaultdict
from decimal import Decimal

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

amounts = st.integers(-(10**19), 10**19).map(lambda cents: Decimal(cents).scaleb(-2))
entities, accounts = st.sampled_from(["US", "us", "0010", "10", "O'Neil"]), st.sampled_from(["Cash", "NA", "a,b"])
lines = st.lists(st.tuples(st.sampled_from(["A", "B", "é", None]), entities, accounts, amounts), max_size=25)
cells = st.dictionaries(st.tuples(entities, accounts), amounts, max_size=6)
splits = st.none() | st.builds(
    lambda dimension, method, processing: {"dimension": dimension, "processing": processing, **method},
    st.sampled_from(["ledger", "entity", "amount"]),
    st.just({"method": "single"}) | st.integers(1, 5).map(lambda groups: {"method": "group", "groups": groups}),
    st.sampled_from(["parallel", "serial"]),
)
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


@seed(2026)
@settings(max_examples=70, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines, st.none() | cells, splits, modes, st.sampled_from(["table", "governed", "converted", "file"]))
def test_split_equals_unsplit(deck, erp, dw, lines, before, split, mode, route):
    amount_type = "text" if route == "converted" else "numeric(22,2)"
    erp.sql(
        f"drop table if exists lines; create table lines(ledger text, entity text, account text, amount {amount_type})"
    )
    dw.sql("drop table if exists cells")
    if lines:
        erp.sql("insert into lines values " + ", ".join(["(%s, %s, %s, %s)"] * len(lines)), sum(lines, ()))
    if before is not None:
        dw.sql("create table cells(entity text, account text, amount numeric(24,2))")
        for key, amount in before.items():
            dw.sql("insert into cells values (%s, %s, %s)", [*key, amount])
    source = {"table": "lines"}
    if route == "file":
        csv.writer(text := io.StringIO()).writerows([("ledger", "entity", "account", "amount"), *lines])
        deck.write("lines.csv", text.getvalue())
        source = {"files": "lines.csv"}
    elif route != "table" and split and split["method"] == "single":
        [(largest,)] = erp.sql(f"select max(n) from (select count(*) n from lines group by {split['dimension']}) t")
        source["max_rows_per_query"] = largest or 1
    name, keyed, region = mode
    target = {"table": "cells", "amounts": ["amount"], "clear_region": region, "allow_empty": True}
    columns = [{"name": "entity"}, {"name": "account"}, {"name": "amount", "type": "decimal"}]
    deck.define(source, target | {"key": ["entity", "account"] * keyed}, name, split, columns=columns)

    run = deck.run()

    assert (run.status, run.loaded) == ("succeeded", len(lines)), run.message
    assert sorted(dw.sql("select * from cells")) == reference(before or {}, lines, *mode)
