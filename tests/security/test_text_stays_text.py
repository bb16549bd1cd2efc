"""Everything gets a name that would be markup, SQL, a format or a formula, were it ever taken for more than text."""

import csv
import io
import os
import time
from zipfile import ZipFile

import pytest
from django.utils import timezone
from playwright.sync_api import expect
from psycopg import sql

from console import definitions
from console.kinds import KINDS
from console.models import Definition
from integrations.spec import INTEGRATION
from replication.comparisons.running import start_comparing
from runs.notifications.delivery import deliver_to
from tests.support.crawling import Markup, crawl
from tests.support.drops import Drop
from tests.support.pages import pick, picker
from tests.support.receivers import receiving_mail
from tests.support.replicating import Replicating
from tests.support.requests import Warehouse

ODD = """=1" x-bad='' x-bad <x-bad>%s{0}&"""
WORSE = f"{ODD}\\$$:a\n;--"  # for what may hold a line break
TABLE, SITE, MEMO, AMOUNT = (f"{WORSE}{end}" for end in "tsma")
NORTH, SOUTH = f"{WORSE}n", f"{WORSE}s"
ERP, DW = f"{ODD}erp", f"{ODD}dw"
SOURCE = {"connection": ERP, "table": TABLE}


def spelled(template, **names):
    names = {"table": TABLE, "site": SITE, "memo": MEMO, "amount": AMOUNT} | names
    identifiers = {key: sql.Identifier(name) for key, name in names.items()}
    return sql.SQL(template).format(north=NORTH, south=SOUTH, worse=WORSE, **identifiers)


def write(deck, path, *rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    deck.write(path, text.getvalue())
    os.utime(deck.inbox / path, (time.time() - 60,) * 2)


def succeeded(run):
    assert run.status in ("succeeded", "warning"), run.message


@pytest.fixture
def source(deck, erp, dw):
    deck.apply(connections=[{"name": ERP, "url": erp.url, "description": WORSE}, {"name": DW, "url": dw.url}])
    erp.sql(spelled("create table {table} ({site} text primary key, {memo} text, {amount} numeric)"))
    erp.sql(spelled("insert into {table} values ({north}, {worse}, 1), ({south}, {worse}, 2)"))


@pytest.fixture
def look_everywhere(source, admin_client):
    def look(*sections):
        faults, pages = [], crawl(admin_client, "/runs/", *sections)
        for url, response in pages.items():
            kind = response.get("Content-Type", "")
            if response.status_code >= 500 or response.status_code == 404:
                faults.append(f"{url} answers {response.status_code}")
            elif "html" in kind:
                text = response.body.decode()
                if any("x-bad" in name for name in Markup(text).names) or "&amp;lt;x-bad" in text:
                    faults.append(f"{url} does not show a name as it is")
            elif "csv" in kind:
                rows = csv.reader(io.StringIO(response.body.decode("utf-8-sig")))
                faults += [f"{url} holds a formula" for row in rows for cell in row if cell.startswith("=")]
            elif "spreadsheet" in kind and b"<f>" in ZipFile(io.BytesIO(response.body)).read(
                "xl/worksheets/sheet1.xml"
            ):
                faults.append(f"{url} holds a formula")
        assert not faults, "\n".join(faults)
        return "\n".join(url for url, response in pages.items() if b"x-bad" in response.body)

    return look


@pytest.mark.long
def test_in_integrations_pipelines_batches_and_mails(deck, dw, look_everywhere):
    only_north = [{"column": SITE, "op": "<>", "value": WORSE}]
    target = {"connection": DW, "table": TABLE, "key": [SITE], "amounts": [AMOUNT], "dimensions": {SITE: ODD}}
    copy = {"connection": DW, "table": f"{TABLE}c", "amounts": [AMOUNT], "clear_region": [SITE]}
    standard = {"mode": "standard", "location": ODD, "category": ODD, "application": ODD, "description": WORSE}
    place = {"connection": DW, "table": TABLE}
    split = {"type": "smart_split", "integration": ODD, "dimension": SITE, "method": "single"}
    jobs = [
        split | {"title": ODD},
        place | {"type": "clear", "region": [{"column": SITE, "members": [f"{ODD}n"]}]},
        split | {"integration": f"{ODD}quick", "publish_each": True},
        place | {"type": "check", "amount": AMOUNT, "must": "equal", "other_query": "select 2"},
        place | {"type": "export", "file": f"{ODD}.csv"},
    ]
    members = [{"name": ODD, "alias": f"{ODD}alias"}, *({"name": f"{ODD}{it}", "parent": ODD} for it in "ns")]
    rules = [
        {"type": "explicit", "source": f"{WORSE}{it}", "target": f"{ODD}{it}", "description": WORSE} for it in "ns"
    ]
    with receiving_mail() as mailbox:
        deck.apply(
            periods=[{"name": ODD, "start": "2027-01-01", "end": "2027-01-31", "year": ODD}],
            categories=[{"name": ODD, "target_scenario": ODD}],
            defaults=[{"name": "System", "period": ODD}],
            applications=[{"name": ODD, "connection": DW, "plan_types": [{"name": ODD, "table": TABLE}]}],
            locations=[{"name": ODD, "mappings": {SITE: rules}}],
            dimensions=[{"name": ODD, "members": members}],
            rate_tables=[{"name": ODD, "rates": [{"period": ODD, "from": "SEK", "to": "EUR", "average": "0.1"}]}],
            integrations=[
                {"name": ODD, "source": SOURCE | {"filters": only_north}, "target": target, "export_mode": "merge"}
                | standard,
                {"name": f"{ODD}quick", "source": SOURCE, "target": copy, "export_mode": "replace"},
            ],
            pipelines=[{"code": "P", "name": ODD, "stages": [{"name": ODD, "title": ODD, "jobs": jobs}]}],
            batch_groups=[{"name": ODD}],
            batches=[{"name": "B", "type": "data", "group": ODD, "description": WORSE, "jobs": [ODD]}],
            schedules=[
                {"name": ODD, "run": {"kind": "integration", "name": ODD}, "when": {"repeat": "daily", "at": "02:30"}}
            ],
            mail_servers=[mailbox.definition | {"name": ODD}],
            retention=[{"name": ODD}],
            webhooks=[{"name": ODD}],
        )
        succeeded(deck.run())
        succeeded(deck.run("batch", "B"))
        succeeded(run := deck.run("integration", ODD, SEND_MAIL="Always", SEND_TO="ops@example.com"))
        deliver_to(None, timezone.now)
    assert mailbox.mails[0]["Subject"] == f"[Splitdeck] Succeeded: integration {ODD}, run {run.pk}"
    assert dw.sql(spelled("select * from {table} order by 1")) == [(f"{ODD}n", WORSE, 1), (f"{ODD}s", WORSE, 2)]
    with (deck.inbox / f"{ODD}.csv").open(encoding="utf-8-sig") as exported:
        assert list(csv.reader(exported))[:2] == [
            [f"'{SITE}", f"'{MEMO}", f"'{AMOUNT}"],
            [f"'{ODD}s", f"'{WORSE}", "2"],
        ]
    named_elsewhere = {"object", "DTP template", "replication", "replication group"}
    assert KINDS.keys() - set(Definition.objects.values_list("kind", flat=True)) == named_elsewhere
    shown = look_everywhere("/")
    assert all(each in shown for each in ("/workbench/rows.csv", "/rows/download/", "/rules.csv", "/children/"))


def test_in_pooled_files_and_open_batches(deck, dw, look_everywhere):
    for name, amount in ("good", 1), ("bad", WORSE), ("line\nbreak", 2):
        write(deck, f"{ODD}/{ODD}{name}.csv", [ODD, "amount"], [NORTH, amount])
    columns = [{"name": "file", "value": "$FILE"}, {"name": SITE, "from": ODD}]
    columns.append({"name": AMOUNT, "from": "amount", "type": "decimal"})
    target = {"table": TABLE, "amounts": [AMOUNT]}
    deck.define({"files": f"{ODD}/*.csv"}, target, "append", name=ODD, columns=columns, on_error="reject_files")
    succeeded(deck.run())
    write(deck, f"{ODD}/{ODD}good.csv", [ODD, "amount"], [SOUTH, 40])
    deck.define(
        {"files": f"{ODD}/*.csv"},
        target,
        "append",
        name=ODD,
        columns=columns,
        on_error="reject_files",
        on_changed_file="replace",
    )
    succeeded(deck.run())
    assert dw.sql(spelled("select {site}, {amount} from {table} order by 1")) == [(NORTH, 2), (SOUTH, 40)]

    drop = Drop(deck, dw)
    deck.apply(locations=[{"name": ODD, "template": "OsloFormat"}])
    drop.define(
        directory=ODD, auto_create=True, expected=[{"file": f"{ODD}*", "by": {"repeat": "daily", "at": "07:00"}}]
    )
    for name, amount in (
        (f"{ODD}~{ODD}~Actual~Jan-27", 5),
        (f"{WORSE}~{ODD}~{WORSE}~Jan-27", 6),
        (f"{ODD}~Oslo~Actual~Feb-27", "x-bad"),
    ):
        drop.put(f"{name}~AA.csv", amount, f"batches/openbatch/{ODD}")
    assert drop.counts(drop.run()) == (1, 2, 0)
    assert drop.totals() == {f"{ODD} Actual Jan-27": 5}
    shown = look_everywhere("/batches/", "/inbox/", f"/integrations/{definitions.find(INTEGRATION, ODD).pk}/")
    assert all(each in shown for each in ("/files/file/", "/files/fix/", "/inbox/file/"))


def test_in_partitioned_objects_and_their_requests(deck, erp, dw, look_everywhere):
    erp.sql(spelled("alter table {table} alter {amount} type text; insert into {table} values ({worse}, '', {worse})"))
    columns = [{"name": SITE}, {"name": MEMO}, {"name": AMOUNT, "type": "decimal"}]
    partitions = [{"name": ODD, "filters": [{"column": SITE, "op": "in", "value": [NORTH]}]}]
    shared = {"connection": DW, "columns": columns, "amounts": [AMOUNT], "partitions": partitions}
    store = {
        "name": ODD,
        "kind": "datastore",
        "table": TABLE,
        "key": [SITE],
        "dtps": [{"source": SOURCE, "template": ODD}],
    }
    delta = {"source": {"object": ODD}, "settings": {"extraction": "delta"}}
    cube = {"name": f"{ODD}cube", "kind": "cube", "table": f"{TABLE}c", "dtps": [delta]}
    template = {"name": ODD, "folder": ODD, "description": WORSE, "error_handling": "valid_reporting", "max_errors": 5}
    deck.apply(dtp_templates=[template], partitioned_objects=[shared | store, shared | cube])
    house = Warehouse(deck, dw)
    succeeded(house.run(ODD))
    succeeded(loaded := house.run(cube["name"]))
    total = spelled("select {site}, {memo}, {amount} from {table} order by 1", table=cube["table"])
    assert dw.sql(total) == [(NORTH, WORSE, 1), (SOUTH, WORSE, 2)]
    succeeded(house.undo(loaded, cube["name"]))
    assert dw.sql(total) == []
    [stacked] = house.stack(ODD)
    house.correct(stacked, ODD, **{AMOUNT: "4"})
    shown = look_everywhere("/objects/", "/dtp-templates/")
    assert all(each in shown for each in ("/partitions/", "/dtps/", "/data/", "/requests/", "/errors/"))
    succeeded(house.post_errors(ODD))
    south = {"name": f"{ODD}south", "filters": [{"column": SITE, "op": "in", "value": [SOUTH]}]}
    deck.apply(partitioned_objects=[shared | store | {"partitions": [*partitions, south]}])
    succeeded(house.run(ODD))
    assert dw.sql(spelled("select sum({amount}) from {table}")) == [(7,)]


def test_in_replications(deck, erp, dw, look_everywhere):
    replicating = Replicating(deck, erp, dw)
    deck.apply(replication_groups=[{"name": ODD}])
    not_worse = {"column": MEMO, "op": "<>", "value": NORTH}
    definition = replicating.define(not_worse, ranges=(SITE, SOUTH), name=ODD, table=TABLE, group=ODD)
    succeeded(deck.run("replication", ODD))
    erp.sql(spelled("update {table} set {amount} = 5, {site} = {worse} where {site} = {north}"))
    succeeded(deck.run("replication", ODD))
    rows = spelled("select * from {table} order by 1")
    assert dw.sql(rows) == erp.sql(rows)
    dw.sql(spelled("update {table} set {memo} = {south}"))
    succeeded(deck.finish(start_comparing(definition, ODD, False)))
    shown = look_everywhere("/replications/")
    assert all(each in shown for each in ("/compare/", "/edit/"))
    succeeded(deck.finish(start_comparing(definition, ODD, True)))
    assert dw.sql(rows) == erp.sql(rows)


def test_in_the_lists_that_the_browser_draws(console, page):
    console.apply({"dimensions": [{"name": ODD, "members": [{"name": ODD}]}]})
    page.goto("/promotion/")
    pick(picker(page, "Definitions"), f'dimension "{ODD}"', typed="<x-bad>")
    expect(page.locator(".ts-control .item")).to_contain_text(ODD)
    expect(page.locator("x-bad, [x-bad]")).to_have_count(0)
