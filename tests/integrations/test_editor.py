import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from console.models import Definition
from integrations.filters import OPERATORS
from integrations.members import BLANK
from tests.support.forms import fields_of

NEW = {
    "name": "GL",
    "source-connection": "erp",
    "source-table": "ledger",
    "target-connection": "dw",
    "target-table": "facts",
    "export_mode": "append",
}


@pytest.fixture
def draft(admin_client, define):
    return fields_of(admin_client.get("/integrations/add/")) | NEW


def a_filter(column, *conditions):
    fields = {"filter": "filter-a", "filter-a-column": column, "filter-a": []}
    for number, condition in enumerate(conditions):
        fields["filter-a"].append(f"filter-a-{number}")
        fields |= {f"filter-a-{number}-{name}": value for name, value in condition.items()}
    return fields


def with_columns(client, fields):
    """The form once its columns have been read from the source."""
    response = client.post("/integrations/editor/columns/", fields)
    return {name: value for name, value in fields.items() if not name.startswith("column")} | fields_of(response)


def row_of(fields, source):
    return next(prefix for prefix in fields["column"] if fields[f"{prefix}-source"] == [source])


def saved_body():
    return Definition.objects.get(kind="integration").body


def test_saving_builds_what_yaml_would(admin_client, draft, ledger):
    fields = with_columns(admin_client, draft) | {"loads": "chosen", "export_mode": "replace"}
    del fields[f"{row_of(fields, 'period')}-included"]
    fields |= {f"{row_of(fields, 'amount')}-name": "net", f"{row_of(fields, 'amount')}-type": "decimal(20,2)"}
    fields |= a_filter("entity", {"op": "in", "values": ["E2", BLANK]}, {"op": "between", "value": "A", "high": "B"})
    fields |= {"target-amounts": "net", "target-clears": "columns", "target-clear_region": "entity"}
    admin_client.post("/integrations/add/", fields | {"source-max_rows_per_query": "500", "source-separator": ";"})
    conditions = [{"op": "in", "value": ["E2", ""]}, {"op": "between", "value": ["A", "B"]}]
    assert saved_body() == {
        "name": "GL",
        "source": {
            "connection": "erp",
            "table": "ledger",
            "max_rows_per_query": 500,
            "filters": [{"column": "entity", "any": conditions}],
        },
        "columns": [{"name": "entity"}, {"name": "net", "from": "amount", "type": "decimal(20,2)"}],
        "target": {"connection": "dw", "table": "facts", "amounts": ["net"], "clear_region": ["entity"]},
        "export_mode": "replace",
    }


def test_a_tables_columns_pass_through_unless_some_are_chosen(admin_client, draft, ledger):
    admin_client.post("/integrations/add/", with_columns(admin_client, draft))
    assert not saved_body().get("columns")


def test_a_file_starts_with_proposed_columns_and_no_export_mode(admin_client, define, home):
    (home.inbox / "jan.csv").write_text('account,day,amount\n0010,2026-01-31,"-1,234.50"\n')
    fields = with_columns(admin_client, fields_of(admin_client.get("/integrations/add/?file=jan.csv")))
    assert "export_mode" not in fields
    admin_client.post(
        "/integrations/add/", fields | {"target-connection": "dw", "target-table": "t", "export_mode": "append"}
    )
    assert saved_body()["name"] == "jan"
    assert [column["type"] for column in saved_body()["columns"]] == ["text", "date", "decimal"]


@pytest.mark.parametrize(
    ("changes", "field", "cause"),
    [
        ({"export_mode": []}, "export_mode", "Choose how"),
        ({"export_mode": "merge"}, "target-key", "Merge needs a key"),
        ({"export_mode": "replace"}, "target-clears", "Replace needs a clear region"),
        ({"target-table": "t" * 64}, "target-table", "longer than PostgreSQL allows"),
        ({"source-table": ""}, "source-table", "Choose a table"),
        ({"source-max_rows_per_query": "0"}, "source-max_rows_per_query", "at least 1"),
        ({"source-kind": "file", "source-files": "a.csv", "source-encoding": "x"}, "source-encoding", "not a known"),
        ({"loads": "chosen"}, "loads", "Tick at least one"),
        (a_filter("entity", {"op": "between", "value": "A"}), "filter-a-0-high", "Choose a value"),
    ],
)
def test_a_refusal_lands_on_its_field(admin_client, draft, changes, field, cause):
    page = admin_client.post("/integrations/add/", draft | changes).text
    assert cause in page.partition(f'id="id_{field}_error">')[2].partition("</div>")[0]
    assert not Definition.objects.filter(kind="integration")


def test_a_refused_column_is_marked_and_nothing_entered_is_lost(admin_client, draft, ledger):
    fields = with_columns(admin_client, draft) | {"loads": ["chosen"]}
    del fields[f"{row_of(fields, 'entity')}-included"]
    fields[f"{row_of(fields, 'amount')}-type"] = ["money"]
    response = admin_client.post("/integrations/add/", fields)
    assert [row.entered("source") for row in response.context["form"].columns if row.errors] == ["amount"]
    assert fields_of(response)[f"{row_of(fields, 'amount')}-type"] == ["money"]


def test_reading_the_source_again_keeps_edits_and_marks_what_has_gone(admin_client, define, ledger):
    definition = define(columns=[{"name": "net", "from": "amount"}, {"name": "gone"}])
    fields = fields_of(admin_client.get(f"/integrations/{definition.pk}/edit/"))
    rows = admin_client.post("/integrations/editor/columns/", fields).context["rows"]
    assert [(row.target_name, bool(row.entered("included")), row.is_missing) for row in rows] == [
        ("net", True, False),
        ("gone", True, True),
        ("entity", False, False),
        ("period", False, False),
    ]


def test_pickers_list_what_really_exists(admin_client, draft, ledger, erp, dw):
    def listed(what, **changes):
        answer = admin_client.post(f"/integrations/choices/{what}", draft | changes).json()
        return answer.get("problem") or [choice["value"] for choice in answer["choices"]]

    erp.sql("create view recent as select * from ledger")
    dw.sql("create table facts (entity text); create view report as select 1")
    assert listed("source-tables/") == ["ledger", "recent"]
    assert listed("target-tables/") == ["facts"]
    assert listed("source-columns/") == listed("loaded-columns/") == ["entity", "period", "amount"]
    assert listed("target-columns/") == ["entity"]
    assert listed("members/?column=c", c="period", search="fe") == ["Feb"]
    assert listed("source-tables/", **{"source-connection": ""}) == "Choose the connection first."


def test_the_preview_applies_finished_filters_and_says_what_is_wrong(admin_client, draft, ledger):
    def previewed(changes):
        return admin_client.post("/integrations/editor/sample/", draft | changes)

    assert previewed(a_filter("entity", {"op": "=", "value": "E1"})).context["sample"].rows == [("E1", "Jan", "10.50")]
    assert "1 unfinished filter" in previewed(a_filter("entity", {"op": "="})).text
    assert "nowhere" in previewed({"source-table": "nowhere"}).context["problem"]


def test_the_target_says_whether_it_is_new_and_what_it_lacks(admin_client, draft, ledger, dw):
    assert "new table" in admin_client.post("/integrations/editor/target/", draft).text
    dw.sql("create table facts (entity text primary key, amount numeric)")
    assert admin_client.post("/integrations/editor/target/", draft).context["lacking"] == ["period"]


def test_a_copy_is_a_second_integration_with_the_same_settings(admin_client, define):
    original = define(source={"files": "a.csv", "filters": [{"column": "a", "op": "IN", "value": "1"}]})
    url = f"/integrations/{original.pk}/copy/"
    admin_client.post(url, fields_of(admin_client.get(url)))
    original.refresh_from_db()
    assert Definition.objects.get(name="GL copy").body == original.body | {"name": "GL copy"}


def test_the_widest_table_can_be_saved(admin_client, define):
    definition = define(columns=[{"name": f"c{number}"} for number in range(1600)])
    fields = NEW | {"source-kind": "table", "loads": "chosen", "column": [f"column-{n}" for n in range(1600)]}
    for number in range(1600):
        row = {"included": "on", "source": f"c{number}", "source_type": "", "name": f"c{number}", "type": "text"}
        fields |= {f"column-{number}-{name}": value for name, value in row.items()}
    admin_client.post(f"/integrations/{definition.pk}/edit/", fields)
    assert saved_body()["columns"][-1] == {"name": "c1599", "type": "text"}


texts = st.text(" a0,<\"'&\n\r\té", max_size=4)
names = texts.filter(bool)


@st.composite
def conditions(draw):
    op = draw(st.sampled_from(list(OPERATORS)))
    one = texts | st.lists(texts, min_size=1, max_size=1)
    many = texts | st.lists(texts, min_size=1, max_size=3)
    none = st.sampled_from([None, []])
    values = {"between": st.lists(texts, min_size=2, max_size=2), "in": many, "not in": many}
    return {"op": draw(st.sampled_from([op, op.upper()])), "value": draw(none if "null" in op else values.get(op, one))}


@st.composite
def integrations(draw):
    shapes = (
        conditions()
        | st.fixed_dictionaries({"value": texts})
        | st.fixed_dictionaries({"any": st.lists(conditions(), min_size=1, max_size=2)})
    )
    filters = [{"column": draw(names)} | shape for shape in draw(st.lists(shapes, max_size=3))]
    table = st.fixed_dictionaries(
        {"connection": st.just("erp"), "table": names}, optional={"max_rows_per_query": st.integers(1, 9)}
    )
    formats = {
        "separator": st.sampled_from("\t ;~"),
        "encoding": st.sampled_from(["Latin-1", "utf-8", ""]),
        "decimal_mark": st.just("comma"),
        "date_order": st.just("day_first"),
        "total_rows": st.booleans(),
    }
    source = draw(table | st.fixed_dictionaries({"files": st.just(" GL/*.csv")}, optional=formats))
    listed = draw(st.lists(names, min_size=3, max_size=4, unique=True))
    optional = {"from": st.sampled_from(listed), "type": st.sampled_from(["DECIMAL(18, 2)", "integer", ""])}
    columns = [{"name": name} | draw(st.fixed_dictionaries({}, optional=optional)) for name in listed]
    target = {
        "connection": "dw",
        "table": draw(names),
        "key": listed[:0:-1],
        "amounts": listed[:1],
        "clear_region": draw(st.sampled_from([[], "all", listed[1:]])),
        "allow_empty": draw(st.booleans()),
    }
    return {
        "description": draw(texts),
        "source": source | {"filters": filters},
        "columns": draw(st.sampled_from([columns, []])),
        "target": target,
        "export_mode": draw(st.sampled_from(["Store Data", "subtract"])),
    }


@pytest.mark.long
@settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(keys=integrations())
def test_opening_and_saving_changes_nothing_even_without_the_source(admin_client, define, keys):
    Definition.objects.filter(kind="integration").delete()
    url = f"/integrations/{define(**keys).pk}/edit/"
    before = saved_body()
    assert admin_client.post(url, with_columns(admin_client, fields_of(admin_client.get(url)))).status_code == 302
    assert saved_body() == before
