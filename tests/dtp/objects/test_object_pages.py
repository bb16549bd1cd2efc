import html
import re

import pytest
from django.urls import resolve

from console import definitions
from console.models import Definition
from dtp.objects import storing
from dtp.objects.spec import OBJECT
from engine.partitioned.storage import lock
from engine.postgres.session import connect
from runs.models import Run
from runs.releasing import release_run
from tests.support.dtps import shown
from tests.support.forms import fields_of
from tests.support.partitions import EU, ROWS, US, part
from tests.support.requests import counts

HTMX = {"HX-Request": "true"}


def conditions(*rows):
    """What the filter editor posts for one condition on each column."""
    data = {"filter": [f"filter-n{at}" for at in range(len(rows))]}
    for prefix, (column, op, value) in zip(data["filter"], rows, strict=True):
        data |= {f"{prefix}-column": column, prefix: "c" + prefix, f"c{prefix}-op": op, f"c{prefix}-value": value}
    return data


def words(response):
    return html.unescape(re.sub(r"\s+", " ", re.sub(r"<[^>]+>", " ", response.text)))


def started(response):
    return Run.objects.get(pk=resolve(response["Location"]).kwargs["pk"])


@pytest.fixture
def loaded(sales):
    sales.build(partitions=[EU, US])
    sales.insert(ROWS)
    return sales


def dialog(sales, name, action):
    return sales.url(f"partitions/{next(each.id for each in sales.spec.partitions if each.name == name)}/{action}/")


def test_partitions_with_rows_are_split_merged_added_and_removed_in_dialogs(loaded, admin_client, dw):
    def post(url, **data):
        response = admin_client.post(url, data, headers=HTMX)
        assert "HX-Redirect" in response, words(response)
        assert "storage has not" not in admin_client.get(response["HX-Redirect"]).text
        return loaded.placed()

    placed = post(dialog(loaded, "EU", "split"), name="Old EU", **conditions(("year", "<", "2025")))
    assert placed == {"EU": [2], "Old EU": [1], "US": [4], "Rest": [8, 16]}
    ticked = "&".join(f"partition={each.id}" for each in loaded.spec.partitions[:2])
    assert post(loaded.url(f"partitions/merge/?{ticked}"), name="Europe")["Europe"] == [1, 2]
    ticked = "&".join(f"partition={each.id}" for each in loaded.spec.partitions)
    assert post(loaded.url(f"partitions/merge/?{ticked}"), name="West") == {"West": [1, 2, 4], "Rest": [8, 16]}
    assert post(loaded.url("partitions/add/"), name="JP", **conditions(("region", "=", "JP")))["JP"] == [8]
    assert post(dialog(loaded, "West", "remove")) == {"JP": [8], "Rest": [1, 2, 4, 16]}


def test_a_dialog_says_why_it_refuses(loaded, admin_client):
    for url, rows, reason in [
        (loaded.url("partitions/add/"), [("region", ">", "F")], '"EU" and "New" overlap'),
        (dialog(loaded, "EU", "split"), [("region", "=", "JP")], 'No row of "EU"'),
        (dialog(loaded, "US", "split"), [("region", "=", "US")], "nothing would be left"),
        (dialog(loaded, "EU", "split"), [("region", "=", "DE"), ("year", "=", "1")], "one column at a time"),
    ]:
        assert reason in words(admin_client.post(url, {"name": "New", **conditions(*rows)}, headers=HTMX))
    assert [each.name for each in loaded.spec.partitions] == ["EU", "US"]


@pytest.mark.parametrize(
    ("source", "column", "method", "sizes"),
    [
        ({"source-file": "days.csv"}, "day", "year", {"2024": 366, "2025": 234}),
        ({}, "day", "year", {"2024": 366, "2025": 234}),
        ({}, "n", "balanced", {"Range 1": 200, "Range 2": 200, "Range 3": 200}),
        ({}, "region", "balanced", {"Group 1": 200, "Group 2": 200, "Group 3": 200}),
        ({}, "region", "value", {f"R{n}": 100 for n in range(6)}),
    ],
)
def test_proposed_partitions_take_the_rows_that_were_shown(
    sales, admin_client, deck, dw, source, column, method, sizes
):
    rows = (
        "select date '2024-01-01' + n as day, n * n as n, 'R' || mod(n, 6) as region, 1 from generate_series(0, 599) n"
    )
    dw.sql(f"create table days as {rows}")
    deck.write("days.csv", "day\n" + "".join(f"{day:%d.%m.%Y}\n" for (day,) in dw.sql("select day from days")))
    columns = [
        {"name": "day", "type": "date"},
        {"name": "n", "type": "integer"},
        {"name": "region"},
        {"name": "amount"},
    ]
    sales.build(columns=columns)
    sales.insert(rows)
    source = source or {"source-connection": "dw", "source-table": "days"}
    asked, url = source | {"column": column, "method": method, "groups": 3}, sales.url("partitions/propose/")
    proposal = admin_client.post(url, asked).context
    assert {each.name: rows for each, rows in proposal["proposed"].partitions} == sizes
    admin_client.post(url, asked | {"shown": proposal["shown"]})
    assert {name: len(rows) for name, rows in sales.placed().items()} == sizes | {"Rest": 0}


def test_a_column_with_very_many_values_is_balanced_by_the_database(sales, admin_client, erp, monkeypatch):
    monkeypatch.setattr("engine.partitioned.census.MOST_VALUES", 10)
    erp.sql("create table many as select nullif(n, 0) as year from generate_series(0, 1000) n")
    sales.apply()
    asked = {"source-connection": "erp", "source-table": "many", "column": "year", "method": "balanced", "groups": 2}
    proposed = admin_client.post(sales.url("partitions/propose/"), asked).context["proposed"]
    [first, second] = [rows for _, rows in proposed.partitions]
    assert (first + second, proposed.rest) == (1000, 1)
    assert abs(first - second) <= 100


def test_a_slice_is_counted_before_it_is_archived_and_can_be_restored(loaded, admin_client, deck, dw):
    url, slice_ = loaded.url("archive/add/"), conditions(("year", "<=", "2025"))
    assert "3 rows where year is at most 2025" in words(admin_client.post(url, slice_))
    admin_client.post(url, slice_ | {"confirmed": "year is at most 2024"})
    assert dw.sql("select sum(amount) from sales") == [(31,)]
    run = started(admin_client.post(url, slice_ | {"confirmed": "year is at most 2025"}))
    assert dw.sql("select sum(amount) from sales") == [(31,)]
    page = admin_client.get(deck.finish(run).get_absolute_url()).text
    assert "Moved 3 rows to the archive" in page and loaded.url("archive/") in page
    assert dw.sql("select sum(amount) from sales") == [(24,)]
    assert "Rows 2 Total of amount 3 " in words(admin_client.get(loaded.url("data/?table=archive&partition=EU")))
    [(archived, rows)] = admin_client.get(loaded.url("archive/")).context["slices"]
    deck.finish(started(admin_client.post(loaded.url(f"archive/{archived.id}/restore/"))))
    assert (rows, dw.sql("select sum(amount) from sales")) == (3, [(31,)])


def test_a_page_does_not_wait_for_a_load_to_end(loaded, admin_client, deck, dw, monkeypatch):
    monkeypatch.setattr(storing, "WAIT_FOR_LOADS", "20ms")
    slice_ = conditions(("year", "<=", "2025")) | {"confirmed": "year is at most 2025"}
    with connect(dw.database) as load, load.transaction():
        lock(load, loaded.plan.id)
        archiving = started(admin_client.post(loaded.url("archive/add/"), slice_))
        assert "Nothing was deleted" in words(admin_client.post(loaded.url("delete/"), {"drop": "on"}, follow=True))
        loaded.apply(partitions=[EU])
        changing = started(admin_client.post(loaded.url("build/")))
    assert [deck.finish(run).status for run in (archiving, changing)] == ["succeeded"] * 2
    assert dw.sql("select sum(amount) from sales") == [(24,)]


def test_many_rows_move_to_their_new_partitions_in_a_run(loaded, admin_client, deck, monkeypatch):
    def figures():
        return admin_client.get(loaded.url("partitions/")).context["rest_figures"]

    monkeypatch.setattr(storing, "MOST_ROWS_FOR_A_PAGE", 4)
    assert figures() == [2, 24]
    run = started(admin_client.post(dialog(loaded, "US", "remove")))
    assert figures() is None
    assert (deck.finish(run).status, figures()) == ("succeeded", [3, 28])


def test_a_partition_is_not_saved_over_someone_elses_change_unawares(loaded, admin_client):
    url = dialog(loaded, "US", "edit")
    mine, theirs = (fields_of(admin_client.get(url)) | {"name": name} for name in ("Mine", "Theirs"))
    admin_client.post(url, theirs)
    refused = admin_client.post(url, mine)
    assert "changed after you opened it" in words(refused) and loaded.spec.partitions[1].name == "Theirs"
    admin_client.post(url, fields_of(refused))
    assert loaded.spec.partitions[1].name == "Mine"


def test_the_wizard_leads_from_a_table_to_an_object_that_is_ready_to_follow_it(admin_client, deck, dw):
    def following(page, **changes):
        return admin_client.post(page.request["PATH_INFO"], fields_of(page) | changes, follow=True)

    dw.sql("""create table orders (id int primary key, day date, amount numeric(9,2));
              insert into orders values (1, '2025-05-01', 1), (2, '2026-05-01', 2), (3, '2026-06-01', 4)""")
    page = admin_client.get("/objects/add/", {"source-connection": "dw", "source-table": "orders"}, follow=True)
    assert "already exists" in following(page, name="Orders", connection="dw", table="orders").text
    partitions = following(following(page, name="Orders", connection="dw"))
    url = f"/objects/{partitions.context['subject'].token}/partitions/propose/"
    proposal = following(admin_client.get(url))
    assert "day joins the key" in words(proposal)
    following(proposal, shown=proposal.context["shown"])
    following(admin_client.get(partitions.context["subject"].url_of("review")))
    assert [(each["partition"], each["template"]) for each in shown("Orders")] == [
        (name, "Orders DTPs") for name in ("2025", "2026", "Rest")
    ]
    deck.run("object", "Orders")
    dw.sql("update orders set day = '2026-01-01' where id = 1; delete from orders where id = 2")
    deck.run("object", "Orders")
    assert dw.sql("select count(*), sum(amount) from orders_report") == [(2, 5)]


def test_another_source_takes_back_only_the_columns_that_the_first_one_gave(admin_client, deck, dw):
    dw.sql("create table one (id int, old text); create table two (id int, new text)")
    page = admin_client.get("/objects/add/", {"source-connection": "dw", "source-table": "one"}, follow=True)
    fields = fields_of(page) | {"column_name": ["id", "old", "own"], "column_type": ["text"] * 3}
    taken = admin_client.post(page.request["PATH_INFO"], fields | {"source-table": "two", "take": "chosen"})
    assert [(it.name, it.type) for it in taken.context["columns"]] == [(n, "text") for n in ("id", "own", "new")]


def test_storage_that_a_file_left_behind_follows_at_the_press_of_a_button(sales, admin_client, dw):
    sales.apply(partitions=[part("A", ("year", "=", "1"))])
    assert "has not been created" in admin_client.get(sales.url("partitions/")).text
    assert "in line with" in admin_client.post(sales.url("build/"), follow=True).text
    assert dw.sql("select * from sales") == []


def test_the_wizard_adds_a_column_to_a_loaded_object_but_not_over_someone_elses_change(loaded, admin_client, dw):
    def through_the_wizard():
        page = admin_client.get(loaded.url("edit/"), follow=True)
        fields = fields_of(page)
        fields["column_name"][-1] = f"note{len(fields['column_name'])}"  # the blank row
        page = admin_client.post(page.request["PATH_INFO"], fields, follow=True)
        return page.request["PATH_INFO"].replace("kind", "review")

    first, second = through_the_wizard(), through_the_wizard()
    admin_client.post(first)
    assert dw.sql("select sum(amount), count(note4) from sales") == [(31, 0)]
    assert "Someone has changed the object" in admin_client.post(second).text


def test_deleting_keeps_the_rows_unless_asked_and_never_breaks_a_users_view(loaded, admin_client, dw):
    dw.sql("create view report as select sum(amount) from sales")
    assert "stay in dw" in words(admin_client.get(loaded.url("delete/")))
    assert "Nothing was deleted" in admin_client.post(loaded.url("delete/"), {"drop": "on"}, follow=True).text
    admin_client.post(loaded.url("delete/"))
    assert (definitions.names(OBJECT), dw.sql("select * from report")) == ([], [(31,)])
    loaded.build(table="again")
    admin_client.post(loaded.url("delete/"), {"drop": "on"})
    assert dw.sql("select to_regclass('again')") == [(None,)]


@pytest.fixture
def requested(sales, deck, erp):
    erp.sql(
        "create table dirty as select * from (values (2025, 'DE', '1'), (2025, 'FR', 'x')) t (year, region, amount)"
    )
    deck.apply(dtp_templates=[{"name": "Checked", "error_handling": "valid_no_reporting"}])
    sales.apply(partitions=[EU], dtps=[{"template": "Checked", "source": {"connection": "erp", "table": "dirty"}}])
    assert deck.run("object", "Sales").status == "held"
    return sales


def test_a_request_is_released_and_undone_only_with_what_was_shown(requested, admin_client, deck, dw):
    def act(url, **data):
        response = admin_client.post(requested.url(url), data, headers=HTMX)
        while deck.work():
            pass
        return response

    [held] = admin_client.get(requested.url("requests/?status=held")).context["page"]
    page = words(admin_client.get(requested.url(f"requests/{held.id}/")))
    assert "Read 2 Loaded 1 Rejected 1" in page
    act(f"requests/release/?request={held.id}")
    assert dw.sql("select sum(amount) from sales") == [(1,)]
    undo = f"requests/undo/?request={held.id}"
    shown = admin_client.get(requested.url(undo)).context["shown"]
    deck.run("object", "Sales")
    [later] = admin_client.get(requested.url("requests/?status=held")).context["page"]
    act(f"requests/release/?request={later.id}")
    again = act(undo, shown=shown)
    assert "has changed since you looked" in again.text
    assert "Later" in again.text
    act(undo, shown=again.context["shown"])
    assert dw.sql("select sum(amount) from sales") == [(None,)]


def test_a_stacked_row_can_be_given_up(requested, admin_client):
    [row] = admin_client.get(requested.url("errors/")).context["page"]
    page = admin_client.post(requested.url(f"errors/remove/?row={row.id}"), follow=True)
    assert "No rows are waiting" in page.text
    assert "no longer on the error stack" in admin_client.get(requested.url(f"errors/{row.id}/")).text


def test_a_correction_starts_at_the_bad_value_and_can_be_loaded_at_once(requested, admin_client, deck, dw):
    deck.finish(release_run(Run.objects.get(), "a test"))
    [row] = admin_client.get(requested.url("errors/")).context["page"]
    url = requested.url(f"errors/{row.id}/")
    at_fault = admin_client.get(url).context["at_fault"]
    run = deck.finish(started(admin_client.post(url, {f"value-{at_fault}": "2", "run": "1"})))
    assert counts(run) == [(1, 1, 0, 0)]
    assert dw.sql("select sum(amount) from sales") == [(3,)]


def test_a_runs_totals_and_plan_show_its_dtps_and_it_links_to_the_error_stack(requested, admin_client):
    totals, plan = (admin_client.get(Run.objects.get().get_absolute_url(), {"tab": tab}) for tab in ("totals", "plan"))
    assert "Read 2 Loaded = 0 Rejected + 1 Ignored + 0 Held + 1" in words(totals) and "amount 0 1 0" in words(totals)
    assert "DTPs EU, Rest Extraction mode Full" in words(plan) and "no reporting until released" in words(plan)
    assert (stack := requested.url("errors/")) in totals.text
    Definition.objects.filter(kind=OBJECT.name).update(name="Renamed")
    assert stack not in admin_client.get(Run.objects.get().get_absolute_url()).text
