import re

import pytest
from django.urls import reverse

from console import definitions
from integrations.spec import INTEGRATION

COLUMNS = [
    {"name": "period", "value": "$PERIOD"},
    {"name": "entity"},
    {"name": "account"},
    {"name": "amount", "type": "decimal"},
]
TARGET = {"table": "cells", "key": ["period", "entity", "account"], "amounts": ["amount"], "clear_region": ["period"]}
RULES = {
    "entity": [{"type": "explicit", "source": "fr", "target": "France"}],
    "account": [
        {"type": "like", "source": "1*", "target": "Bank"},
        {"type": "explicit", "source": "999", "target": "IGNORE"},
    ],
}


class Books:
    """A Standard integration that loads lines such as "fr 100 2.5", and its workbench."""

    def __init__(self, deck, erp, dw, client):
        self.deck, self.erp, self.dw, self.client = deck, erp, dw, client
        erp.sql("create table lines(entity text, account text, amount numeric)")
        months = [("Apr", "2026-04-01", "2026-04-30"), ("May", "2026-05-01", "2026-05-31")]
        deck.apply(
            periods=[{"name": name, "start": start, "end": end, "year": "FY26"} for name, start, end in months],
            categories=[{"name": "Actual"}, {"name": "Budget"}],
            locations=[{"name": "Lyon", "mappings": RULES}],
        )
        self.define()

    def define(self, source=None, target=TARGET, export_mode="merge", **more):
        keys = {"mode": "standard", "location": "Lyon", "category": "Actual", "columns": COLUMNS} | more
        self.deck.define(source or {"files": "lines.csv"}, target, export_mode, **keys)
        self.pk = definitions.find(INTEGRATION, "Load").pk
        self.url = reverse("integrations:workbench", args=[self.pk])

    def load(self, lines, period="Apr", **variables):
        rows = [line.split(" ") for line in lines.split(", ")]
        self.deck.write("lines.csv", "entity;account;amount\n" + "".join(";".join(row) + "\n" for row in rows))
        self.erp.sql("truncate lines")
        for row in rows:
            if re.fullmatch(r"[-\d.]+", row[2]):
                self.erp.sql("insert into lines values (%s, %s, %s)", row)
        return self.deck.run(STARTPERIOD=period, **variables)

    def get(self, **query):
        response = self.client.get(self.url, query)
        assert response.status_code == 200
        return response

    def unmapped(self, **query):
        return [(*each.member[:3], *each.member.amounts) for each in self.get(**query).context["unmapped"].members]

    def lines(self, **query):
        return [each.row.line for each in self.get(tab="rows", **query).context["table"].lines]

    def map(self, targets, *, go_on=False, **more):
        page = self.get().context
        posted = {"go_on": ""} if go_on else {}
        for at, each in enumerate(page["unmapped"].members):
            posted |= {f"member-{at}": each.identity, f"target-{at}": targets.get(each.member.value, "")}
        return self.client.post(f"{self.url}?{page['address']}", posted | more, follow=True)

    def cells(self):
        return dict(self.dw.sql("select concat_ws(' ', period, entity, account), sum(amount) from cells group by 1"))


@pytest.fixture
def books(deck, erp, dw, admin_client):
    return Books(deck, erp, dw, admin_client)
