import pytest

from console.errors import RefusedError
from engine.postgres.predicates import where
from engine.slices import EVERYTHING, And
from tests.support.dtps import BOOKINGS, TABLE, apply, cube, generated, month, shown

pytestmark = pytest.mark.usefixtures("weekly")
STORE = cube(name="Store", kind="datastore", key=["site", "month"])
CUBE, FROM_STORE = cube(name="Cube"), {"source": {"object": "Store"}}
DELTA = FROM_STORE | {"template": "Changes"}
QUERY = {"connection": "erp", "query": "select * from bookings"}
MAPPED = {"name": "Oslo", "mappings": {"SITE": [{"type": "like", "source": "*", "target": "OSL"}]}}


def reading(source, **settings):
    return {"source": source, "settings": settings}


@pytest.mark.parametrize(
    ("dtps", "words"),
    [
        ([reading(TABLE, extraction="delta")], "needs a partitioned object or pooled files"),
        ([reading({"files": "one.csv"}, extraction="delta")], "needs a partitioned object or pooled files"),
        ([reading({"object": "Store"}, extraction="delta", read_from="archive")], "Archive only is read by full"),
        ([reading({"object": "Store"}, read_from="cube_tables")], "its source is a DataStore"),
        ([reading({"object": "Cube"}, read_from="change_log")], "its source is a cube"),
        ([reading(TABLE, read_from="archive")], "not a partitioned object"),
        ([reading(TABLE, currency_conversion=True)], "names no rate table"),
        ([reading(TABLE, package_size=0)], r"dtps\[0\].settings.package_size: This must be at least 1"),
        ([reading(TABLE, colour="red")], '"colour" is not a known key'),
        ([DELTA, DELTA | {"partitions": ["South"], "filters": month(1)}], 'delta DTPs from "Store" into South overlap'),
        ([DELTA, DELTA | {"source": {"object": "Store", "filters": month(1)}}], "overlap"),
        ([{"source": TABLE}, {"source": TABLE, "columns": [{"name": "amount", "from": "plan"}]}], "replace the other"),
        ([reading({"object": "Cube"}), reading({"object": "Cube"}, read_from="archive")], "only one reads the archive"),
        ([{"source": QUERY}, {"source": QUERY | {"filters": month(1)}}], "listed as two sources"),
        ([{"source": {"object": "Costs"}}], 'cycle: "Costs" reads "Costs"'),
        ([{"source": {"object": "Nothing"}}], 'no object named "Nothing"'),
        ([{"source": {"object": "Store", "table": "other"}}], "does not apply where the source is an object"),
        ([{"source": {"connection": "erp"}}], "needs either a connection and a table"),
        ([FROM_STORE | {"columns": [{"name": "site", "from": "plant"}]}], '"Store" has no column "plant"'),
        ([FROM_STORE | {"columns": [{"name": "plant"}]}], "not one of the object's columns"),
        ([FROM_STORE | {"columns": [{"name": "month", "type": "date"}]}], "of type integer in the object"),
        ([FROM_STORE | {"partitions": ["East"]}], 'no partition "East"'),
        ([FROM_STORE | {"template": "Daily"}], 'no DTP template named "Daily"'),
        ([FROM_STORE | {"filters": [{"column": "month", "op": "between", "value": "1"}]}], "needs two values"),
    ],
)
def test_what_cannot_work_is_refused_by_its_cause(dtps, words):
    with pytest.raises(RefusedError, match=words):
        apply(cube(*dtps), STORE, CUBE)


@pytest.mark.parametrize(
    ("first", "others", "words"),
    [
        ({"source": TABLE}, [{"source": TABLE, "columns": [{"name": "site", "from": "plant"}]}], "replace the other"),
        (FROM_STORE, [DELTA | {"columns": [{"name": "site", "value": "OSL"}]}], "replace the other"),
        (FROM_STORE, [reading({"object": "Store"}, read_from="archive")], "only one reads the archive"),
        (reading({"object": "Store"}, read_from="archive"), [], "would delete all rows that are not archived"),
    ],
)
def test_a_datastore_refuses_to_delete_rows_that_its_source_still_has(first, others, words):
    keyed = {"kind": "datastore", "key": ["site", "month"]}
    apply(cube(first, *others, **keyed), STORE)
    with pytest.raises(RefusedError, match=words):
        apply(cube(first | {"delete_missing_rows": True}, *others, **keyed))


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ({"name": "Standard"}, "Standard template cannot be changed"),
        ({"name": "standard", "package_size": 2}, "Standard template cannot be changed"),
        ({"name": "Old", "extraction": "delta", "read_from": "archive"}, "Archive only"),
    ],
)
def test_a_template_is_refused(template, words):
    with pytest.raises(RefusedError, match=words):
        apply(dtp_templates=[template])


def test_deltas_that_exclude_each_other_and_one_from_pooled_files_are_taken():
    pooled = {"template": "Changes", "source": {"files": "costs_*.csv"}}
    apply(cube(DELTA | {"filters": month(1)}, DELTA | {"filters": month(2)}, FROM_STORE, pooled), STORE)
    assert [each.settings.read_from for each in generated() if each.partition == "Rest"] == [
        "change_log",
        "change_log",
        "active_with_archive",
        None,
    ]


def test_a_change_to_the_source_object_is_refused_if_it_breaks_a_reader():
    apply(cube(reading({"object": "Store"}, read_from="change_log")), STORE)
    with pytest.raises(RefusedError, match='cycle: "Store" reads "Costs" reads "Store"'):
        apply(STORE | {"dtps": [{"source": {"object": "Costs"}}]})
    with pytest.raises(RefusedError, match=r'In object "Costs".*its source is a cube'):
        apply(cube(name="Store"))


def test_the_generated_filter_selects_the_partitions_rows_under_the_sources_own_column_name(erp):
    erp.sql(f"{BOOKINGS}; alter table bookings rename site to plant")
    apply(cube({"source": TABLE | {"filters": month(2)}, "columns": [{"name": "site", "from": "plant"}]}))
    selections = [And((each.own_filter, each.generated_filter)) for each in generated()]
    queries = [f"select plant from bookings where {where(each).as_string()}" for each in selections]
    assert [erp.sql(query) for query in queries] == [[("BGO",)], [], [("LIM",)]]


@pytest.mark.parametrize(
    "keys",
    [
        {"location": "Oslo"},
        {"columns": [{"name": "site", "value": "OSL"}]},
        {"columns": [{"name": "site", "expressions": [{"op": "trim"}]}]},
        {"settings": {"filter": "user_defined"}},
    ],
)
def test_the_filter_is_user_defined_where_none_can_be_generated(keys):
    apply(cube({"source": TABLE} | keys), locations=[MAPPED])
    assert {(each.settings.filter, each.generated_filter) for each in generated()} == {("user_defined", EVERYTHING)}
    assert {(each["filter"], each["matches_template"]) for each in shown()} == {
        ("user_defined", "settings" not in keys)
    }


def test_an_integration_brings_its_source_columns_and_mappings_and_cannot_then_drop_a_column():
    columns = [{"name": "site", "from": "plant"}, {"name": "month"}, {"name": "amount"}, {"name": "note"}]
    integration = {
        "name": "Plants",
        "location": "Oslo",
        "source": TABLE,
        "columns": columns,
        "target": {"connection": "dw", "table": "plants"},
        "export_mode": "append",
    }
    apply(cube({"source": {"integration": "Plants"}}), integrations=[integration], locations=[MAPPED])
    plan = generated()[0].plan
    assert [(each.name, each.source) for each in plan.columns] == [
        ("site", "plant"),
        *[(it, it) for it in ("month", "amount")],
    ]
    assert (list(plan.mappings), plan.source.table, plan.target.table) == (["SITE"], "bookings", "costs")
    with pytest.raises(RefusedError, match='loads no column "site"'):
        apply(integrations=[integration | {"columns": columns[1:]}])
