import pytest

from console import definitions
from integrations.spec import INTEGRATION
from tests.support.boards import stored
from tests.support.forms import fields_of


@pytest.fixture
def preview(admin_client, pipeline):
    fields = fields_of(admin_client.get(f"/pipelines/{pipeline.pk}/job/?job=a"))
    return lambda **entered: admin_client.post(f"/pipelines/{pipeline.pk}/job/preview/", fields | entered)


def children(response):
    return {child.name: child.tally.read for child in response.context["forecast"].children}


def dimensions(client, integration):
    answer = client.post("/pipelines/choices/dimensions/", {"integration": integration}).json()
    return answer.get("problem") or [choice["value"] for choice in answer["choices"]]


def test_the_children_are_previewed_as_entered_and_nothing_is_saved(preview, pipeline, ledger):
    before = stored(pipeline)
    assert children(preview()) == {"Balances-E1": 1, "Balances-E2": 2, "Balances-E3": 1}
    assert children(preview(method="group", groups=2, sequence="")) == {"Balances-Group1": 2, "Balances-Group2": 2}
    assert children(preview(type="integration")) == {"Balances": 4}
    assert stored(pipeline) == before


def test_the_preview_counts_what_replace_would_clear(preview, ledger, dw):
    dw.sql("create table balances (entity text, period text, amount numeric(18,2))")
    dw.sql("insert into balances values ('E9', 'Jan', 1), ('E8', 'Feb', 1), ('E9', 'Mar', 1)")
    assert preview(export_mode="replace").context["forecast"].verdict.cleared == 2
    assert preview().context["forecast"].verdict.cleared == 0


def test_the_preview_says_what_stands_in_its_way(preview, ledger):
    assert "Choose the column to split on." in preview(dimension="").text
    assert "region" in preview(dimension="region").context["problem"]
    assert "Merge needs a key" in preview(integration="Lines", export_mode="merge").context["problem"]


def test_the_split_dimensions_are_the_columns_of_the_source(admin_client, define, ledger, integrations, home):
    (home.inbox / "plan.csv").write_text("Region,Amount\nNorth,1\n")
    from_file = integrations[0] | {"name": "Plan", "source": {"files": "plan.csv"}, "columns": [{"name": "Amount"}]}
    definitions.save(INTEGRATION, definitions.parse(INTEGRATION, from_file))
    assert dimensions(admin_client, "Lines") == ["entity", "period", "amount"]
    assert dimensions(admin_client, "Plan") == ["Region", "Amount"]


def test_the_list_of_dimensions_says_why_it_is_empty(admin_client, define):
    assert dimensions(admin_client, "") == "Choose the integration first."
    assert "ledger" in dimensions(admin_client, "Lines")


def test_a_load_with_computed_columns_can_be_split(admin_client, define, integrations, home):
    (home.inbox / "tb.csv").write_text("Trial balance\n\nCompany,Debit,Credit\n10,1,\n")
    columns = [
        {"name": "entity", "from": "Company"},
        {"name": "amount", "debit": "Debit", "credit": "Credit"},
        {"name": "period", "value": "$PERIOD"},
    ]
    from_file = integrations[0] | {"name": "TB", "source": {"files": "tb.csv"}, "columns": columns}
    definitions.save(INTEGRATION, definitions.parse(INTEGRATION, from_file))
    assert dimensions(admin_client, "TB") == ["Company", "Debit", "Credit"]
