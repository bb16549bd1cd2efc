import html
import re

import pytest

from console import definitions
from engine.replication import previews
from replication.spec import REPLICATION
from tests.support.forms import fields_of

FORM = {
    "name": "R",
    "source_connection": "erp",
    "source_table": "headers",
    "target_connection": "dw",
    "target_table": "headers",
    "target_other_rows": "refuse",
    "max_parallel_jobs": "2",
}


def filtered(column, *conditions, row="filter-0", **more):
    names = [f"{row}-{number}" for number in range(len(conditions))]
    fields = {"filter": row, f"{row}-column": column, row: names} | {f"{row}-{key}": it for key, it in more.items()}
    for name, condition in zip(names, conditions, strict=True):
        fields |= dict(zip((f"{name}-op", f"{name}-value", f"{name}-high"), condition, strict=False))
    return fields


@pytest.fixture
def post(deck, headers, admin_client):
    return lambda path, **fields: html.unescape(admin_client.post(f"/replications/{path}/", FORM | fields).text)


def test_conditions_join_by_and_and_keep_their_leading_zeros(post):
    fields = filtered("company", (">", "0010"), ("<>", "2500"), join="all", applies_to="initial_load")

    shown = post("editor/preview", **fields)
    assert """where "company" > '0010' and not ("company" in ('2500'))<""" in shown and "5 rows in all" in shown
    post("add", **fields)

    assert definitions.find(REPLICATION, "R").body["source"]["filters"] == [
        {
            "column": "company",
            "all": [{"op": ">", "value": "0010"}, {"op": "<>", "value": "2500"}],
            "applies_to": "initial_load",
        }
    ]


def test_each_range_shows_its_clause_and_its_rows_whatever_the_order_of_the_bounds(post):
    fields = filtered("year", (">=", "2013")) | {"ranges_column": "company", "ranges_bounds": ["8000", "2000", "5000"]}

    shown = post("editor/preview", **fields)

    assert re.findall(r"<code>where \"year\" >= '2013' and (.*?)</code>", shown) == [
        """("company" is null or "company" <= '2000')""",
        """"company" > '2000' and "company" <= '5000'""",
        """"company" > '5000' and "company" <= '8000'""",
        """"company" > '8000'""",
    ]
    assert re.findall(r'<progress value="(\d+)"', shown) == ["3", "2", "1", "1"]


def test_bounds_are_proposed_from_the_quantiles_of_the_filtered_rows(post, erp):
    erp.sql("insert into headers select n, '1', 2020 from generate_series(101, 199) n union select 1e9, '1', 2020")
    fields = filtered("year", ("=", "2020"))

    assert re.findall(
        r'value="(\d+)" selected', post("editor/bounds", ranges_column="id", range_count=4, **fields)
    ) == [
        "125",
        "150",
        "175",
    ]
    assert "too few different values" in post("editor/bounds", ranges_column="company", range_count=4, **fields)
    assert "Ask for 2 to 64 ranges" in post("editor/bounds", ranges_column="id", range_count=900)


def test_a_large_table_is_counted_from_a_sample(post, erp, monkeypatch):
    monkeypatch.setattr(previews, "SAMPLED_ABOVE", 20_000)
    erp.sql("insert into headers select n from generate_series(9, 60000) n; analyze headers")

    [about] = re.findall(r"About ([\d,]+) rows in all", post("editor/preview"))

    assert 40_000 < int(about.replace(",", "")) < 80_000


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (filtered("year", ("=", "last")), 'The filter on "year" does not suit its type, integer'),
        ({"ranges_column": "year", "ranges_bounds": ["1", "x"]}, 'A bound of "year" does not suit its type'),
        ({"ranges_column": "year", "ranges_bounds": ["1", "01"]}, "do not rise"),
        ({"ranges_column": "year"}, "Enter at least one bound"),
        ({"source_table": "keyless"}, "has no primary key"),
        ({"target_connection": "erp"}, "The target is the source itself"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(post, erp, fields, reason):
    erp.sql("create table keyless (id int)")

    assert reason in post("add", **fields)
    assert definitions.names(REPLICATION) == []


def test_saving_an_untouched_form_changes_nothing(headers, replicate, admin_client):
    filters = [
        {"column": "company", "any": [{"op": "in", "value": ["0010", ""]}, {"op": "is null"}]},
        {
            "column": "year",
            "all": [{"op": ">", "value": "1"}, {"op": "LIKE", "value": "2*"}],
            "applies_to": "replication",
        },
    ]
    definition = replicate(filters=filters, ranges={"column": "company", "bounds": ["", "0100"]}, load=False)
    url = f"/replications/{definition.pk}/edit/"

    assert admin_client.post(url, fields_of(admin_client.get(url))).status_code == 302
    assert definitions.find(REPLICATION, "R").body == definition.body


def test_a_saved_replication_previews_the_triggers_that_saving_would_install(post, replicate):
    shown = post(f"{replicate().pk}/edit/preview", **filtered("year", ("=", "1999")))

    assert re.search("create function.*1999", shown, re.DOTALL)


def test_a_source_that_refuses_the_login_does_not_keep_it_from_being_saved(deck, erp, admin_client):
    deck.apply(connections=[{"name": "erp", "url": erp.url.replace("@", "wrong@")}])

    saved = admin_client.post("/replications/add/", FORM, follow=True)

    assert "could not check the filters" in saved.text
    assert "It cannot start" in admin_client.get(f"{saved.request['PATH_INFO']}start/").text


def test_it_and_its_target_are_named_as_the_source_unless_that_table_exists(post, dw):
    dw.sql("create table headers (id int)")
    assert '"headers" already exists there' in post("add", name="", target_table="")
    dw.sql("drop table headers")
    post("add", name="", target_table="")
    assert definitions.get(REPLICATION, "headers").target.table == "headers"


def test_without_a_source_the_editor_leads_to_a_new_connection_and_back(admin_client):
    url = "/connections/add/?next=/replications/add/"
    assert url in admin_client.get("/replications/add/").text
    entered = fields_of(admin_client.get(url)) | {"name": "shop", "host": "localhost", "dbname": "shop", "user": "me"}
    back = admin_client.post(url, entered, follow=True)
    assert back.request["PATH_INFO"] == "/replications/add/" and url not in back.text
