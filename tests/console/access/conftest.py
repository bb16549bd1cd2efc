"""Two of everything: Oslo's, which the operator and the viewer are granted, and a Secret one, which they are not."""

from dataclasses import dataclass

import pytest
from django.contrib.auth.models import User
from django.test import Client

from api.models import Token
from console.access.rights import set_role
from console.models import Definition, UserGroup
from runs.models import Run
from tests.support.drops import PERIODS, Drop, ledger_integration
from tests.support.dtps import BOOKINGS, TABLE, cube

SIDES = {"Oslo": 12, "Secret": 777777}  # each with the amount of its rows


@dataclass
class Person:
    user: User
    browser: Client
    script: Client


@pytest.fixture
def person(transactional_db):
    def make(role, granted=(), name=None):
        user = User(username=name or role)
        set_role(user, role)
        user.save()
        group = UserGroup.objects.create(name=user.username)
        group.members.add(user)
        group.granted.set(Definition.objects.filter(name__in=granted))
        browser = Client()
        browser.force_login(user)
        return Person(user, browser, Client(headers={"Authorization": f"Bearer {Token.issue(user, 'test')}"}))

    return make


class World:
    GRANTED = ("Oslo", "OsloGroup", "OSLO", "OsloCube", "OsloCopy")

    def __init__(self, deck):
        self.deck = deck
        deck.apply(periods=PERIODS, categories=[{"name": "Actual"}])

    @staticmethod
    def pk(name):
        return Definition.objects.get(name=name).pk

    @staticmethod
    def run_of(name):
        return Run.objects.filter(definition__name=name).first()

    def add_ledger(self, side):
        """Both sides load one table. An account without a rule is rejected."""
        self.deck.write(f"{side}.csv", f"account,amount\nCash,{SIDES[side]}\n{side}Fund,1\n")
        rules = {"account": [{"type": "explicit", "source": "Cash", "target": "Bank"}]}
        ledger = ledger_integration(f"{side}Ledger", side, source={"files": f"{side}.csv"}, on_error="reject_rows")
        self.deck.apply(locations=[{"name": side, "mappings": rules}], integrations=[ledger])
        self.deck.run("integration", f"{side}Ledger", STARTPERIOD="Jan-27")

    def add_everything(self, side):
        self.add_ledger(side)
        deck, pool, split = self.deck, f"{side}Pool", f"{side}Split"
        plain = {"location": side, "export_mode": "append"}
        jobs = [
            {"type": "smart_split", "integration": split, "dimension": "site", "method": "single"},
            {"type": "integration", "integration": pool},
        ]
        deck.apply(
            integrations=[
                {"name": pool, "source": {"files": f"{side}/*.csv"}, "target": _table(pool), **plain},
                {"name": split, "source": TABLE, "target": _table(split), **plain},
                {"name": f"{side}Broken", "source": {"files": f"{side}.txt"}, "target": _table(side), **plain},
            ],
            pipelines=[{"code": side.upper(), "stages": [{"name": "load", "jobs": jobs}]}],
            batch_groups=[{"name": f"{side}Group"}],
            batches=[
                {"name": f"{side}Batch", "group": f"{side}Group", "type": "data", "jobs": [f"{side}Ledger"]},
                {"name": f"{side}Drop", "group": f"{side}Group", "type": "open", "directory": side},
            ],
            partitioned_objects=[cube({"source": TABLE}, name=f"{side}Cube")],
            replications=[
                {"name": f"{side}Copy", "source": {"connection": "erp", "table": "t"}, "target": _table(f"{side}t")}
            ],
            schedules=[
                {
                    "name": f"{side}Nightly",
                    "run": {"kind": "pipeline", "name": side.upper()},
                    "when": {"repeat": "daily", "at": "03:00"},
                }
            ],
        )
        for folder, name in (side, "a.csv"), (f"batches/openbatch/{side}", "unreadable.csv"):
            Drop.put(self, name, SIDES[side], folder)
        for kind, name in ("pipeline", side.upper()), ("batch", f"{side}Drop"), ("integration", f"{side}Broken"):
            deck.run(kind, name, STARTPERIOD="Jan-27" * (kind == "pipeline"))
        deck.run("object", f"{side}Cube")
        deck.run("replication", f"{side}Copy")

    @property
    def inbox(self):
        return self.deck.inbox


def _table(name):
    return {"connection": "dw", "table": name.lower()}


@pytest.fixture
def ledgers(deck):
    world = World(deck)
    for side in SIDES:
        world.add_ledger(side)
    return world


@pytest.fixture
def world(deck, erp):
    erp.sql(f"{BOOKINGS}; create table t (id int primary key); insert into t values (1)")
    world = World(deck)
    for side in SIDES:
        world.add_everything(side)
    return world
