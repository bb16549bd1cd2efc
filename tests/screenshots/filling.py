"""Fills a console with one of everything. Runs in the console's own Django, through `manage.py shell`."""

import json
import os
import time
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client

from api.models import Token
from connections import inbox
from connections.spec import WAREHOUSE, database
from console import definitions_file
from console.access.rights import set_role
from console.models import Definition, UserGroup
from dtp.requests.stores import plan_of
from engine.partitioned.archiving import archive
from engine.partitioned.criteria import Criteria
from engine.postgres.session import connect
from engine.slices import Members
from pipelines.demo.install import install
from runs import control
from runs.models import Load, Run
from tests.support.consoles import wait_for

_SHIPMENTS = """
    create table shipments (id int primary key, site text, year int, weight text);
    insert into shipments select n, ('{OSL,BGO,ROM,LIS}'::text[])[n % 4 + 1], 2022 + n % 3, n * 7 % 900
    from generate_series(1, 400) n;
    update shipments set weight = 'heavy' where id = 8
"""
_DROP = "batches/openbatch/europe"


def fill():
    """Prints the addresses of pages that differ from the first of their route."""
    install()
    _sql(_SHIPMENTS)
    _put("demo/invoice-9.xml", "<Invoice><Line>")
    _put("lyon.csv", "account,amount\n1000,1250.50\n4711,80.00\n")
    _put(f"{_DROP}/1~Lyon~Budget~Nov-05~RR.csv", "account,amount\n1000,12.00\n")
    _put(f"{_DROP}/unnamed.csv", "account,amount\n1000,1\n")
    definitions_file.apply(Path(__file__).with_name("definitions.yaml").read_bytes())
    _apply(connections=[{"name": "erp", "url": settings.WAREHOUSE_URL}])
    _add_people()
    runs = {
        "succeeded": _finished("pipeline", "DEMO"),
        "failed": _finished("integration", "Lyon ledger", STARTPERIOD="Dec-05"),
        "held": _finished("object", "Freight"),
        "open-batch": _finished("batch", "Subsidiaries"),
    }
    _finished("batch", "Reporting")
    _finished("object", "Demo balances")
    _archive("Demo balances", period="2025-01")
    _finished("replication", "Shipments")
    _sql("delete from shipments_copy where id < 3")
    _finished("replication", "Demo documents")
    _sql("alter table demo.documents disable trigger user")
    _finished("replication", "Demo documents")
    _put(f"{_DROP}/2~Lyon~Budget~Oct-05~RR.csv", "account,amount\n1000,15.00\n")
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(is_superuser=True))
    client.post(f"{_page('replication', 'Shipments')}compare/")
    wait_for(lambda: not Run.objects.first().is_active, seconds=300)
    _apply(categories=[{"name": "Budget", "target_scenario": "Plan"}])
    runs["running"] = control.start("pipeline", "NIGHTLY", {}, "admin")
    named = {f"run-{name}": run.get_absolute_url() for name, run in runs.items()}
    for kind, name in (
        ("pipeline", "DEMO"),
        ("pipeline", "NIGHTLY"),
        ("integration", "Lyon ledger"),
        ("integration", "Demo subsidiaries"),
        ("integration", "Demo balances"),
        ("integration", "Demo invoices"),
        ("batch", "Reporting"),
        ("batch", "Subsidiaries"),
        ("object", "Freight"),
        ("replication", "Shipments"),
        ("replication", "Demo documents"),
        ("connection", "erp"),
        ("location", "Demo subsidiaries"),
    ):
        named[f"{kind} {name}".lower().replace(" ", "-")] = _page(kind, name)
    for tab in ("children", "totals", "timeline", "attempts", "log", "plan"):
        named[f"run-{tab}"] = f"{named['run-succeeded']}?tab={tab}"
    unmapped = Load.objects.get(step__run=runs["failed"])
    named |= {
        "integration-of-xml-edit": f"{_page('integration', 'Demo invoices')}edit/",
        "workbench-unmapped": f"{_page('integration', 'Lyon ledger')}workbench/?load={unmapped.pk}",
        "workbench-standard": f"{_page('integration', 'Demo subsidiaries')}workbench/",
        "object-requests": f"{_page('object', 'Freight')}requests/",
        "object-held-request": f"{_page('object', 'Freight')}requests/1/",
        "object-new-source": f"{_page('object', 'Freight')}sources/new/",
        "object-errors": f"{_page('object', 'Freight')}errors/",
        "object-archive": f"{_page('object', 'Demo balances')}archive/",
        "template-of-your-own": Definition.objects.get(name="Demo tolerant").get_absolute_url(),
        "pipeline-that-splits": f"/pipelines/add/splitting/{Definition.objects.get(name='Demo ledger').pk}/",
        "mail-server": Definition.objects.get(name="Mail").get_absolute_url(),
        "periods-of-a-year": "/periods/?year=FY05",
        "search": "/search/?q=ledger",
    }
    print(json.dumps(named))


def _sql(statements):
    with connect(database(WAREHOUSE)) as session:
        session.execute(statements)


def _apply(**sections):
    definitions_file.apply(json.dumps(sections).encode())


def _archive(name, period):
    plan = plan_of(name)
    with connect(plan.database) as session:
        archive(session, plan, Criteria.of(Members("period", (period,)), plan.structure.columns), "admin")


def _put(name, text):
    """A file that was finished a minute ago."""
    path = inbox.destination(name, len(text), replace=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - 60,) * 2)


def _add_people():
    operator = User(username="lyon")
    set_role(operator, "operator")
    operator.save()
    group = UserGroup.objects.create(name="Lyon accounting")
    group.members.add(operator)
    group.granted.set(Definition.objects.filter(name__in=["Lyon", "Finance"]))
    Token.issue(User.objects.get(is_superuser=True), "Nightly script")


def _finished(kind, name, **variables):
    run = control.start(kind, name, variables, "admin")
    wait_for(lambda: time.sleep(0.5) or not Run.objects.get(pk=run.pk).is_active, seconds=300)
    return run


def _page(kind, name):
    return Definition.objects.get(kind=kind, name=name).get_absolute_url()
