import pytest

from connections.spec import CONNECTION, Connection
from console import definitions
from console.models import Definition
from integrations.spec import INTEGRATION
from tests.support.forms import fields_of

BILLS = """<Bills><Bill id="7"><Date>2026-03-31Z</Date><Note>a</Note><Note>b</Note>
<Line><Qty>2</Qty><NetAmount cur="EUR">5</NetAmount><Part><Line>&lt;b&gt;</Line><ID>12</ID></Part></Line>
<Line><Qty>1</Qty></Line></Bill></Bills>"""
RELATED = {
    "record": "Bill/Line",
    "columns": [
        {"name": "bill", "from": "../@id", "expressions": [{"op": "pad", "length": 3}]},
        {"name": "net", "debit": "NetAmount", "credit": "Qty"},
        {"name": "file", "value": "$FILE"},
    ],
    "target": {"table": "lines", "key": ["bill"], "amounts": ["net"], "clear_region": ["file"]},
}


@pytest.fixture
def editor(admin_client, home, dw):
    """The address and the fields of an integration with a related table."""
    (home.inbox / "bills.xml").write_text(BILLS)
    definitions.save(CONNECTION, Connection(name="dw", url=dw.url))
    data = {
        "name": "Bills",
        "source": {"files": "bills.xml", "record": "/Bills/Bill"},
        "columns": [{"name": "bill", "from": "@id"}],
        "target": {"connection": "dw", "table": "bills"},
        "related": [RELATED],
        "export_mode": "append",
    }
    url = f"/integrations/{definitions.save(INTEGRATION, definitions.parse(INTEGRATION, data)).pk}/edit/"
    return url, fields_of(admin_client.get(url))


def test_opening_and_saving_changes_nothing(admin_client, editor):
    url, fields = editor
    before = Definition.objects.get(name="Bills").body
    for fragment in ("file-layout", "columns"):
        fields |= fields_of(admin_client.post(f"/integrations/editor/{fragment}/", fields))
    assert admin_client.post(url, fields).status_code == 302
    assert Definition.objects.get(name="Bills").body == before


def test_the_repeating_element_stays_when_the_sample_is_gone_and_is_proposed_for_another_file(
    admin_client, editor, home
):
    def chosen(**more):
        return fields_of(admin_client.post("/integrations/editor/file-layout/", editor[1] | more)).get("source-record")

    (home.inbox / "bills.xml").unlink()
    assert chosen() == ["/Bills/Bill"]
    (home.inbox / "bills.xml").write_text("<Rates><Rate a='1' b='2'/><Rate a='1' b='2'/></Rates>")
    assert chosen() == ["/Bills/Bill"]
    assert chosen(file_changed="1") == ["Rate"]
    (home.inbox / "bills.xml").write_text("a,b\n1,2\n")
    assert chosen(file_changed="1") is None


def test_a_related_table_lists_its_own_paths_and_previews_its_own_rows(admin_client, editor):
    choices = admin_client.post("/integrations/choices/paths/?related=related-0", editor[1]).json()["choices"]
    assert [each["value"] for each in choices] == [
        *("Qty", "NetAmount", "NetAmount/@cur", "Part/Line", "Part/ID"),
        *("../@id", "../Date", "../Note[1]"),
    ]
    sample = admin_client.post("/integrations/editor/sample/?related=related-0", editor[1]).context["sample"]
    assert sample.rows == [("007", "3", "bills.xml"), ("007", "-1", "bills.xml")]


def test_columns_are_proposed_with_names_and_types_that_suit_other_files_too(admin_client, editor):
    def proposed(query="", **more):
        url = f"/integrations/editor/path-columns/?related=related-0{query}"
        rows = admin_client.post(url, editor[1] | more).context["rows"]
        return [(row.target_name, row.entered("type")) for row in rows]

    assert proposed() == [
        *(("bill_id", "text"), ("qty", "decimal"), ("net_amount", "decimal")),
        *(("net_amount_cur", "text"), ("part_line", "text"), ("part_id", "text")),
    ]
    assert proposed("&picked", **{"related-0-path": "../Date"}) == [("bill_date", "date")]
    assert proposed("&picked", **{"related-0-path": "Net"}) == [("net_2", "text")]


def test_a_refusal_shows_on_its_related_table(admin_client, editor):
    url, fields = editor
    form = admin_client.post(url, fields | {"related-0-table": "public.bills"}).context["form"]
    assert "already loads public.bills" in form.related[0].errors["table"][0]
    form = admin_client.post(url, fields | {"related-0-column-0-source": "a b"}).context["form"]
    assert "is not a path" in form.related[0].columns[0].non_field_errors()[0]
