import re

import pytest
import yaml

from console import definitions_file
from console.models import Definition
from integrations.dimensions.store import hierarchy
from integrations.models import DimensionMember
from tests.support.forms import fields_of

MEMBERS = [
    {"name": "Group"},
    {"name": "North", "parent": "Group", "alias": "Cold <b>places"},
    {"name": "Oslo", "parent": "North"},
    {"name": "Ports"},
    {"name": "Oslo", "parent": "Ports", "shared": True},
]


def apply(**sections):
    definitions_file.apply(yaml.safe_dump(sections).encode())


@pytest.fixture
def url(db):
    apply(dimensions=[{"name": "Units", "members": MEMBERS}])
    return Definition.objects.get(kind="dimension").get_absolute_url()


def member_url(url, name):
    return f"{url}members/{DimensionMember.objects.get(name=name, shared=False).pk}/"


def places():
    return [(each.name, each.parent) for each in hierarchy("Units").members]


def listed(response):
    return re.findall(r'data-name="(.*?)"', response.text)


def test_the_tree_gives_one_page_of_children_in_a_fixed_number_of_queries(
    admin_client, url, django_assert_max_num_queries
):
    apply(dimensions=[{"name": "Units", "members": [{"name": "T"}, *({"name": n, "parent": "T"} for n in range(150))]}])
    with django_assert_max_num_queries(6):
        first = admin_client.get(f"{url}nodes/?parent=T")
    after = re.search(r'data-after="(\d+)"', first.text)[1]
    assert listed(first) + listed(admin_client.get(f"{url}nodes/?parent=T&after={after}")) == [*map(str, range(150))]
    assert listed(admin_client.get(f"{url}nodes/?q=14"))[:2] == ["14", "114"]


def test_a_search_finds_aliases_and_shows_them_as_text(admin_client, url):
    found = admin_client.get(f"{url}nodes/?q=cold")
    assert listed(found) == ["North"] and "<b>" not in found.text
    assert admin_client.get(f"{url}nodes/?q=%00").status_code == 400


def test_a_new_name_reaches_children_and_shared_members(admin_client, url):
    admin_client.post(member_url(url, "North") + "edit/", {"name": "Nordics", "parent": "Ports"})
    admin_client.post(member_url(url, "Oslo") + "edit/", {"name": "Bergen", "parent": "Nordics"})
    assert places() == [
        ("Group", None),
        ("Nordics", "Ports"),
        ("Bergen", "Nordics"),
        ("Ports", None),
        ("Bergen", "Ports"),
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"name": "Group", "parent": "Oslo"}, "cycle"),
        ({"name": "Renamed", "parent": "Group"}, "cycle"),
        ({"name": "Ports"}, "duplicate"),
        ({"name": "Group", "parent": "Gone"}, "unknown parent"),
    ],
)
def test_an_edit_that_breaks_the_hierarchy_is_refused(admin_client, url, fields, reason):
    before = places()
    assert reason in admin_client.post(member_url(url, "Group") + "edit/", fields).text
    assert places() == before


def test_deleting_says_what_goes_with_a_member(admin_client, url):
    asked = admin_client.get(member_url(url, "Group") + "delete/").text
    assert "its 2 descendants" in asked and "1 shared member" in asked
    admin_client.post(member_url(url, "Group") + "delete/")
    assert places() == [("Ports", None)]


def test_deleting_a_parent_leaves_the_originals_of_its_shared_members(admin_client, url):
    admin_client.post(member_url(url, "Ports") + "delete/")
    assert places() == [("Group", None), ("North", "Group"), ("Oslo", "North")]


def test_renaming_a_dimension_keeps_its_members_and_users(admin_client, url, define):
    integration = define(source={"connection": "erp", "table": "ledger", "dimensions": {"entity": "Units"}})
    admin_client.post(f"{url}edit/", {"name": "Entities"})
    integration.refresh_from_db()
    assert integration.body["source"]["dimensions"] == {"entity": "Entities"}
    assert len(hierarchy("Entities").members) == len(MEMBERS)


SOURCE = {
    "connection": "erp",
    "table": "ledger",
    "dimensions": {"entity": "Units"},
    "extract": "stored",
    "filters": [{"column": "entity", "op": "members", "value": "Children(Group)"}],
}
CONVERTED = {
    "source": SOURCE,
    "target": {"connection": "dw", "table": "f", "amounts": ["a"], "dimensions": {"e": "Units"}, "allow_parents": True},
    "extract_rates": "Rates",
    "currency": {
        "rates": "Actual",
        "column": "currency",
        "to": "EUR",
        "decimals": 0,
        "account_column": "account",
        "account_dimension": "Units",
        "overrides": [{"rate_type": "ending", "like": "1*"}, {"rate_type": "average", "members": ["North", "Ports"]}],
    },
}


@pytest.mark.parametrize(
    "keys",
    [
        CONVERTED,
        {"source": SOURCE, "target": {"dimension": "Units"}, "export_mode": "replace"},
        {"target": {"rates": "Actual"}, "export_mode": "merge"},
    ],
)
def test_opening_and_saving_an_integration_keeps_its_dimensions_and_currency(admin_client, url, define, keys):
    apply(rate_tables=[{"name": "Actual"}])
    define(name="Rates", target={"rates": "Actual"}, export_mode="merge")
    integration = define(**keys)
    integration.refresh_from_db()
    before, page = integration.body, integration.get_absolute_url()
    assert admin_client.post(f"{page}edit/", fields_of(admin_client.get(f"{page}edit/"))).status_code == 302
    integration.refresh_from_db()
    assert integration.body == before
    for shown in (page, f"{page}delete/", "/integrations/"):
        assert admin_client.get(shown).status_code == 200
