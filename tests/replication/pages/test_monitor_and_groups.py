import html
import re
from datetime import UTC, datetime

from django.db import connection
from django.test.utils import CaptureQueriesContext

from console import definitions
from replication import removal
from replication.models import Follower, Installation
from replication.pages.chart import charts
from replication.running import take_turn
from replication.spec import GROUP, REPLICATION
from replication.state import Point
from tests.support.forms import fields_of

TRIGGERS = "select count(*) from pg_trigger where not tgisinternal"
GROUP_FORM = {"name": "Finance", "max_parallel_jobs": 3, "source_connection": "erp", "target_connection": "dw"}


def text(response):
    return re.sub(r"\s+", " ", html.unescape(response.text))


def test_the_sql_is_shown_before_anything_is_installed(headers, replicate, erp, admin_client):
    definition = replicate(filters=[{"column": "company", "value": "<b>"}], load=False)
    url = f"/replications/{definition.pk}/start/"

    asked = admin_client.get(url)
    words, folded = asked.text.split("<details>")
    assert "gets two triggers" in words and "create trigger" in folded and "&lt;b&gt;" in folded
    dialog = text(admin_client.get(f"/runs/start/{definition.pk}/loads/"))
    [forecast] = re.findall('data-preview="(.*?)"', dialog)
    assert "create trigger" in admin_client.get(forecast).text
    assert (erp.sql(TRIGGERS), Follower.objects.filter(is_started=True).count()) == ([(0,)], 0)

    admin_client.post(url)
    take_turn(definition.pk)
    assert erp.sql(TRIGGERS) == [(2,)]
    assert "create trigger" not in admin_client.get(forecast).text


def test_a_disabled_trigger_is_red_on_the_dashboard_until_its_remedy(headers, replicate, deck, erp, dw, admin_client):
    definition = replicate()
    erp.sql("alter table headers disable trigger user; delete from headers where id > 1")
    deck.run("replication", "R")

    assert re.search("Failed replications.*is disabled", text(admin_client.get("/")))
    assert "<dt>Failed</dt><dd>1</dd>" in admin_client.get("/").text
    assert 'id="replication-' in admin_client.get("/replications/?state=failed").text
    assert "Reinstall triggers" in admin_client.get(definition.get_absolute_url()).text
    assert "create trigger" in admin_client.get(f"/replications/{definition.pk}/remedy/reinstall/").text

    admin_client.post(f"/replications/{definition.pk}/remedy/reinstall/")
    take_turn(definition.pk)
    assert dw.sql("select id from headers") == [(1,)]
    assert "Failed replications" not in admin_client.get("/").text


def test_an_added_column_is_offered_for_adoption(headers, replicate, deck, erp, dw, admin_client):
    definition = replicate()
    erp.sql("alter table headers add region text default 'north'")
    deck.run("replication", "R")
    assert re.search("has gained.*region.*Adopt columns", text(admin_client.get(definition.get_absolute_url())))

    admin_client.post(f"/replications/{definition.pk}/remedy/adopt/")
    take_turn(definition.pk)

    assert dw.sql("select distinct region from headers") == [("north",)]


def test_deleting_says_what_it_removes_and_what_is_left_over(headers, replicate, erp, dw, admin_client):
    url = f"/replications/{replicate().pk}/delete/"
    assert re.search("stays with its rows.*drop function.*drop table", text(admin_client.get(url)))

    admin_client.post(url)
    assert "are being removed" in admin_client.get("/replications/").text
    leftover = Installation.objects.get()
    assert "drop function" in admin_client.get(f"/replications/leftovers/{leftover.pk}/").text

    removal.remove(leftover.pk)
    assert (erp.sql(TRIGGERS), dw.sql("select count(*) from headers")) == ([(0,)], [(8,)])


def test_a_group_is_made_of_ticked_tables_and_is_started_paused_and_deleted_together(deck, headers, erp, admin_client):
    erp.sql("create table items (id int primary key); create table keyless (id int)")
    listed = text(admin_client.post("/replications/groups/tables/", GROUP_FORM | {"tick": "all"}))
    assert re.findall(r'value="(\w+)" checked', listed) == ["headers", "items"]
    assert re.search(r'value="keyless" disabled.*has no primary key', listed)

    refused = admin_client.post("/replications/groups/add/", GROUP_FORM | {"tables": ["headers", "keyless"]})
    assert "has no primary key" in refused.text and not definitions.names(GROUP)

    chosen = {"tables": ["headers", "items"], "target_schema": "copies"}
    url = admin_client.post("/replications/groups/add/", GROUP_FORM | chosen).url
    assert definitions.get(REPLICATION, "Finance items").target.table == "copies.items"
    assert "already" in admin_client.post("/replications/groups/tables/", GROUP_FORM | {"group": "Finance"}).text
    assert 'value="copies"' in admin_client.get(f"{url}add/").text

    for action, started in ("start", 2), ("pause", 0):
        admin_client.post(f"{url}{action}/")
        assert Follower.objects.filter(is_started=True).count() == started
        assert re.search(
            rf'"number">2</td> <td class="number">{started}<', text(admin_client.get("/replications/groups/"))
        )

    admin_client.post(f"{url}edit/", fields_of(admin_client.get(f"{url}edit/")) | {"name": "Books"})
    assert (definitions.get(GROUP, "Books").max_parallel_jobs, definitions.get(REPLICATION, "Finance items").group) == (
        3,
        "Books",
    )

    assert re.search("headers.*items.*triggers", text(admin_client.get(f"{url}delete/")))
    admin_client.post(f"{url}delete/")
    assert definitions.names(REPLICATION) == definitions.names(GROUP) == []


def test_the_list_takes_as_many_queries_for_many_as_for_one(deck, admin_client):
    def queries(count):
        places = [
            {"source": {"connection": "erp", "table": f"t{n}"}, "target": {"connection": "dw", "table": f"t{n}"}}
            for n in range(count)
        ]
        deck.apply(replications=[{"name": f"R{number}", **each} for number, each in enumerate(places)])
        with CaptureQueriesContext(connection) as captured:
            assert admin_client.get("/replications/").text.count('id="replication-') == count
        return len(captured)

    assert queries(1) == queries(8)


def test_a_chart_has_a_round_scale_that_all_ranges_share():
    now = datetime.now(UTC)
    history = {1: [Point(now, 0, 0, 0), Point(now, 300, 0, 0)], 2: [Point(now, 100, 1, 0), Point(now, 0, 0, 0)]}

    throughput, backlog, lag = charts(history)

    assert (throughput.top, throughput.lines) == (400, {1: "0.0,100.0 100.0,25.0", 2: "0.0,75.0 100.0,100.0"})
    assert (backlog.top, lag.top) == (2, 2)
