import pytest
from django.test import Client

from api.models import Token
from console.access.rights import set_role
from console.models import Definition, UserGroup


@pytest.fixture
def caller(deck, django_user_model):
    """Makes a client that sends the token of a new user, who is granted the definitions with these names."""

    def make(role="administrator", granted=()):
        user = django_user_model(username=role)
        set_role(user, role)
        user.set_password("a long password")
        user.save()
        group = UserGroup.objects.create(name=role)
        group.members.add(user)
        group.granted.set(Definition.objects.filter(name__in=granted))
        client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {Token.issue(user, 'test')}"})
        client.send = lambda path, body=None, **more: client.post(path, body or {}, "application/json", **more)
        return client

    return make


@pytest.fixture
def ledgers(deck):
    """Paris and Rome each add their own file to one table, for a period."""
    months = {"Jan-26": ("01-01", "01-31"), "Feb-26": ("02-01", "02-28"), "Mar-26": ("03-01", "03-31")}
    deck.apply(
        periods=[{"name": n, "start": f"2026-{a}", "end": f"2026-{b}", "year": "FY26"} for n, (a, b) in months.items()],
        categories=[{"name": "Actual"}],
        locations=[{"name": "France"}, {"name": "Italy"}],
        integrations=[
            {
                "name": name,
                "mode": "standard",
                "location": location,
                "category": "Actual",
                "source": {"files": f"{name.lower()}.csv", "period_code_column": "period"},
                "columns": [{"name": "at", "value": name}, {"name": "period"}, {"name": "amount", "type": "decimal"}],
                "target": {"connection": "dw", "table": "ledger", "key": ["at", "period"], "amounts": ["amount"]},
                "export_mode": "accumulate",
            }
            for name, location in (("Paris", "France"), ("Rome", "Italy"))
        ],
    )
    for name in "paris", "rome":
        deck.write(f"{name}.csv", "period,amount\nJan-26,1\nFeb-26,20\nMar-26,300\n")
