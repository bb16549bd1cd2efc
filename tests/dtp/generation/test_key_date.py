from datetime import date

import pytest
from django.urls import reverse

from console import definitions, definitions_file
from console.errors import RefusedError
from engine.hierarchy import Hierarchy, Member
from integrations.dimensions.spec import DIMENSION
from integrations.dimensions.store import hierarchy
from tests.support.dtps import BOOKINGS, TABLE, apply, cube
from tests.support.forms import fields_of

PERIODS = [
    {"name": "Jun-25", "start": "2025-06-01", "end": "2025-06-30", "year": "FY25"},
    {"name": "Jul-25", "start": "2025-07-01", "end": "2025-07-31", "year": "FY25"},
]
JUNE, JULY = "2025-06-15", "2025-07-15"
MOVED = [
    {"type": "explicit", "source": "LIM", "target": "ROM", "valid_to": "2025-06-30"},
    {"type": "explicit", "source": "LIM", "target": "OSL", "valid_from": "2025-07-01"},
]
SITES = [
    {"name": "Owned"},
    {"name": "Sold"},
    {"name": "OSL", "parent": "Owned"},
    {"name": "ROM", "parent": "Owned", "valid_to": "2025-06-30"},
    {"name": "ROM", "parent": "Sold", "shared": True, "valid_from": "2025-07-01"},
    {"name": "BGO", "parent": "Owned", "valid_from": "2025-07-01"},
    {"name": "LIM", "parent": "Sold", "valid_from": "2025-07-01"},
]
RATES = [{"period": name, "from": "NOK", "to": "EUR", "average": rate} for name, rate in (("Jun-25", 2), ("Jul-25", 3))]


@pytest.fixture
def load(deck, erp, dw):
    """Loads the cube by one entry, and gives its totals by site, or else what went wrong."""
    erp.sql(f"{BOOKINGS}; alter table bookings add currency text default 'NOK', add day date default '{JUNE}'")
    apply(
        periods=PERIODS,
        locations=[{"name": "Moved", "mappings": {"site": MOVED}}],
        dimensions=[{"name": "Sites", "members": SITES}],
        rate_tables=[{"name": "Actual", "rates": RATES}],
    )

    def run(entry, **settings):
        apply(cube({"source": TABLE, "settings": settings} | entry))
        done = deck.run("object", "Costs")
        if done.status != "succeeded":
            return done.message + deck.log(done)
        return dict(dw.sql("select site, sum(amount) from costs group by 1"))

    return run


def test_mapping_rules_go_by_the_key_date_or_else_by_the_rows_period_or_else_by_today(load):
    source = TABLE | {"filters": [{"column": "month", "value": "2"}, {"column": "amount", "value": "8"}]}
    entry, dated = {"source": source, "location": "Moved"}, {"source": source | {"period_column": "day"}}
    assert load(entry, key_date=JUNE) == {"ROM": 8}
    assert load(entry, key_date=JULY) == {"OSL": 8}
    assert load(entry | dated) == {"ROM": 8}
    assert load(entry) == {"OSL": 8}
    assert load(entry | dated, key_date=JUNE) == {"ROM": 8}
    assert load(entry | dated, key_date=JULY) == {"OSL": 8}
    assert f"has no mapping rule on the key date, {JULY}" in load({"location": "Moved"}, key_date=JULY)


@pytest.mark.parametrize(("key_date", "loaded"), [(JUNE, {"OSL": 1, "ROM": 4}), (JULY, {"OSL": 1, "BGO": 2})])
def test_a_member_filter_reads_the_hierarchy_of_the_key_date(load, key_date, loaded):
    owned = {"dimensions": {"site": "Sites"}, "filters": [{"column": "site", "op": "members", "value": "Owned"}]}
    assert load({"source": TABLE | owned}, key_date=key_date) == loaded


def test_a_value_must_be_a_member_on_the_key_date(load):
    assert 'is not a member of the dimension "Sites"' in load({"dimensions": {"site": "Sites"}}, key_date=JUNE)
    assert sum(load({"dimensions": {"site": "Sites"}}, key_date=JULY).values()) == 15


def test_currencies_are_converted_only_if_the_dtp_says_so_at_the_rate_of_the_key_date_or_the_row(load):
    entry = {"currency": {"rates": "Actual", "column": "currency", "to": "EUR"}}
    assert load(entry)["LIM"] == 8
    assert load(entry, currency_conversion=True, key_date=JULY)["LIM"] == 24
    assert load(entry | {"source": TABLE | {"period_column": "day"}}, currency_conversion=True)["LIM"] == 16
    with pytest.raises(RefusedError, match="none holds the key date, 2024-01-01"):
        load(entry, currency_conversion=True, key_date="2024-01-01")


def test_a_parent_whose_children_are_of_other_days_stays_a_parent_and_a_lapsed_one_takes_its_branch():
    last = date(2025, 6, 30)
    members = (Member("A"), Member("a", "A", valid_to=last), Member("B", valid_to=last), Member("b", "B"), Member("c"))
    later = Hierarchy("Sites", members).on(date(2025, 7, 1))
    assert (list(later.originals), later.extracted(), later.select("A")) == (["A", "c"], ["c"], [])
    assert Hierarchy("Sites", members).on(last).extracted() == ["a", "b", "c"]


def test_validity_dates_load_from_a_file_as_people_write_them_and_merge_keeps_them(deck):
    load = {"name": "Sites", "source": {"files": "sites.csv"}, "target": {"dimension": "Sites"}, "export_mode": "merge"}
    deck.apply(dimensions=[{"name": "Sites"}], integrations=[load])
    for text in ("Child;Parent;Valid from;Valid to\nOSL;;15.02.2025;30.06.2025\nROM;;;\n", "Child;Parent\nOSL;\n"):
        deck.write("sites.csv", text)
        run = deck.run("integration", "Sites")
        assert run.status == "succeeded", run.message
        days = [(each.valid_from, each.valid_to) for each in hierarchy("Sites").members]
        assert days == [(date(2025, 2, 15), date(2025, 6, 30)), (None, None)]
    with pytest.raises(RefusedError, match="ends before it starts"):
        deck.apply(dimensions=[{"name": "Sites", "members": [{"name": "A", "valid_from": JULY, "valid_to": JUNE}]}])


def test_validity_dates_are_given_in_the_members_form(db, admin_client):
    apply(dimensions=[{"name": "Sites"}])
    url = reverse("dimensions:add_member", args=[definitions.find(DIMENSION, "Sites").pk])
    admin_client.post(url, fields_of(admin_client.get(url)) | {"name": "OSL", "valid_to": JUNE})
    assert "valid_to: '2025-06-15'" in definitions_file.export()
