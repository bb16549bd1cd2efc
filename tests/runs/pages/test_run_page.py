import re
from datetime import timedelta

import pytest
from django.utils import timezone

from console import definitions
from console.models import Definition
from runs.models import ChildLoad, Load, Run
from runs.pages.views import TABS
from tests.runs.pages.generated import add_children

TOTAL = "12,345,678,901,234,567,893.11"
HTMX = {"HX-Request": "true"}


@pytest.fixture
def failed(deck, split, erp):
    erp.sql("create table typed as select entity, amount::text from ledger")
    erp.sql("update typed set amount = '<i>lots' where amount = '0.10'")
    split(source="typed")
    return deck.run()


def test_control_totals_set_the_exact_sums_side_by_side(deck, split, read):
    split()
    words = read(f"/runs/{deck.run().pk}/?tab=totals")
    assert "Read 4 Loaded = 4 Rejected + 0 Ignored + 0 Every row is accounted for" in words
    assert f"amount {TOTAL} {TOTAL} Match" in words
    assert "Inserted 4 Updated 0 Unchanged 0 Combined by key 0 Cleared first 0" in words


def test_control_totals_that_differ_say_so(deck, split, read):
    split()
    run = deck.run()
    ChildLoad.objects.filter(name="Load-E2").update(totals={"amount": "-3.89"}, read=3)
    words = read(f"/runs/{run.pk}/?tab=totals")
    assert f"567,893.12 {TOTAL} Differs" in words
    assert "Read 5 Loaded ≠ 4" in words
    assert "accounted for" not in words


def test_rows_that_were_copied_without_staging_show_no_match(deck, split, read, dw):
    dw.sql("create table facts (entity text, period text, amount numeric(24,2))")
    split()
    words = read(f"/runs/{deck.run().pk}/?tab=totals")
    assert f"amount {TOTAL} Not summed Not compared" in words
    assert "copied byte for byte" in words
    assert "Match" not in words


def test_a_load_that_has_not_published_claims_no_loaded_rows(failed, read):
    words = read(f"/runs/{failed.pk}/?tab=totals")
    assert "Read 2 Loaded = 0 Rejected + 0 Ignored + 0 Not published + 2" in words
    assert "accounted for" not in words


def test_a_failure_stays_text_and_links_to_the_editor_and_the_target(admin_client, failed):
    page = admin_client.get(failed.get_absolute_url()).text
    integration = Definition.objects.get(kind="integration").pk
    assert "&lt;i&gt;lots" in page
    assert "<i>" not in page
    assert f'href="/integrations/{integration}/edit/"' in page
    assert f'href="/integrations/{integration}/rows/"' in page


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("", ["E1", "E2", "(null)"]),
        ("status=failed", ["E2"]),
        ("q=null", ["(null)"]),
        ("q=lots", ["E2"]),
        ("first=2&last=3", ["E2", "(null)"]),
        ("order=largest", ["E2", "E1", "(null)"]),
        ("status=odd", []),
        ("first=-1e999999999&last=1", []),
        ("q=%00", []),
    ],
)
def test_children_are_filtered_by_the_url(admin_client, failed, query, shown):
    page = admin_client.get(f"/runs/{failed.pk}/?{query}").text
    assert re.findall(r'id="open-child-[^>]*>Load-([^<]*)', page) == shown


def test_a_member_finds_the_group_that_holds_it(deck, ledger, read):
    deck.define("ledger", "facts", "append", {"dimension": "entity", "method": "group", "groups": 2})
    words = read(f"/runs/{deck.run().pk}/?q=E2")
    assert "Load-Group2 Succeeded 2 2 2" in words
    assert "1\N{EN DASH}1 of 1" in words


def test_the_bar_of_ten_thousand_children_is_bounded_and_hides_no_failure(admin_client, deck, split, read):
    split()
    run = deck.start()
    add_children(run, 10_000, failing=[7777], bundle_size=5000)
    page = admin_client.get(run.get_absolute_url()).text
    assert page.count("data-segment=") == 200
    [link] = re.findall(r'data-segment="failed"[^>]*href="([^"]*)"', page)
    words = read(run.get_absolute_url() + link.replace("&amp;", "&"))
    assert "Load-E7777 A value is not a number. Failed" in words
    assert "1\N{EN DASH}50 of 50" in words


def test_a_childs_panel_shows_its_slice_and_only_its_own_attempts(admin_client, deck, split, read):
    split()
    run = deck.start()
    add_children(run, 12, bundle_size=10)
    url = f"/runs/{run.pk}/children/{ChildLoad.objects.get(name='Load-E11').pk}/"
    words = read(url, **HTMX)
    assert "entity is E11" in words
    assert re.findall(r"Stage \d+ children", words) == ["Stage 2 children"]
    assert words.count("Staged a bundle.") == 1
    assert "1\N{EN DASH}1 of 1" in read(admin_client.get(url).url)


def test_the_plan_stays_as_it_was_frozen_and_no_tab_holds_a_password(admin_client, deck, split, read, erp, dw):
    split(source={"table": "ledger", "filters": [{"column": "period", "op": "=", "value": "Jan"}]})
    run = deck.run()
    split(table="other")
    words = read(f"/runs/{run.pk}/?tab=plan")
    assert "Filter period is Jan" in words
    assert "Target facts in dw" in words
    sealed = Load.objects.get().sealed_plan["target"]["database"]["password"]
    for tab in TABS:
        page = admin_client.get(f"/runs/{run.pk}/?tab={tab.name}").text
        assert not [each for each in (erp.database.password.text, dw.database.password.text, sealed) if each in page]


def test_a_run_of_a_file_outlives_its_deleted_integration(deck, read):
    deck.write("gl.csv", "entity;amount\nE1;5\n")
    deck.define({"files": "gl.csv", "separator": ";"}, "facts", "append")
    run = deck.run("integration", "Load")
    for kind in ("pipeline", "integration"):
        definitions.delete(Definition.objects.get(kind=kind))
    pages = {tab.name: read(f"/runs/{run.pk}/?tab={tab.name}") for tab in TABS}
    assert "Source gl.csv in the inbox Separator ;" in pages["plan"]
    assert "The integration has been deleted" in pages["children"]
    assert "Run again" not in pages["children"]


def test_the_page_polls_and_says_why_it_waits_until_the_run_ends(admin_client, deck, split):
    split()
    run = deck.start()
    waiting = admin_client.get(run.get_absolute_url()).text
    assert "data-poll" in waiting
    assert "Waiting for a free worker." in waiting
    assert "No worker is running." in waiting
    assert "data-poll" not in admin_client.get(deck.finish(run).get_absolute_url()).text


@pytest.mark.parametrize(("age", "interval"), [(None, 1000), (0, 100), (2, 400), (60, 1000)])
def test_the_page_polls_less_often_as_the_run_gets_older(admin_client, deck, split, monkeypatch, age, interval):
    split()
    run, now = deck.start(), timezone.now()
    Run.objects.update(started_at=None if age is None else now - timedelta(seconds=age))
    monkeypatch.setattr(timezone, "now", lambda: now)
    assert f'"every {interval}ms"' in admin_client.get(run.get_absolute_url(), headers=HTMX).text


@pytest.mark.parametrize(("action", "reason"), [("cancel", "has already ended"), ("retry", "Only a failed or")])
def test_a_refusal_is_a_message_that_no_poll_uses_up(admin_client, deck, split, read, action, reason):
    split()
    url = admin_client.post(f"/runs/{deck.run().pk}/{action}/").url
    assert reason not in read(url, **HTMX, **{"HX-Target": "live"})
    assert reason in read(url)


def test_only_a_post_cancels_or_retries(admin_client, deck, split):
    split()
    run = deck.start()
    admin_client.get(f"/runs/{run.pk}/cancel/")
    run.refresh_from_db()
    assert run.is_active
    assert admin_client.get(f"/runs/{run.pk}/retry/").status_code == 405


def test_a_child_is_not_retried_through_another_run(admin_client, deck, failed):
    child = ChildLoad.objects.get(status="failed")
    assert admin_client.post(f"/runs/{deck.run().pk}/children/{child.pk}/retry/").status_code == 404


def test_run_again_offers_the_runs_own_variables(admin_client, deck, split):
    split(clear_region="all")
    run = deck.run(EXPORTMODE="replace")
    assert f"/runs/start/{run.definition_id}/?EXPORTMODE=replace" in admin_client.get(run.get_absolute_url()).text


def test_the_log_is_paged_and_filtered_and_downloads_whole(admin_client, deck, split, read):
    split()
    run = deck.start()
    add_children(run, 60, bundle_size=1)
    run.log("A value\n2030-01-01 INFO with a line break.", is_error=True)
    assert "51\N{EN DASH}62 of 62" in read(f"/runs/{run.pk}/?tab=log&page=2")
    assert "line break. 1\N{EN DASH}1 of 1" in read(f"/runs/{run.pk}/?tab=log&level=1")
    assert "line break" in read(f"/runs/{run.pk}/?tab=log&order=-time")
    lines = admin_client.get(f"/runs/{run.pk}/log/").getvalue().decode().splitlines()
    assert len(lines) == 63
    assert lines[-2].endswith("ERROR A value")
    assert lines[-1].startswith("    2030")
