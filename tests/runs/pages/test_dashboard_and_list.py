import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.models import Definition
from runs.models import Process, Run
from runs.pages.dashboard import unresolved_failures
from tests.runs.pages.generated import add_children, add_past_runs, pages_of


def add_run(name, status, kind="pipeline", **more):
    definition, _ = Definition.objects.get_or_create(kind=kind, name=name, defaults={"body": {}})
    return Run.objects.create(definition=definition, kind=kind, name=name, status=status, started_by="admin", **more)


def test_the_empty_dashboard_says_what_to_do(deck, split, read):
    assert re.search("Nothing has run yet.*Bring your data", read("/"))
    split()
    assert "P pipeline Preview and run" in read("/")
    deck.run()
    assert "Nothing has run yet" not in read("/")


def test_a_failure_is_shown_until_the_same_definition_succeeds(db):
    add_run("A", "failed")
    add_run("A", "succeeded")
    add_run("C", "failed")
    add_run("C", "warning")
    unresolved = [add_run("A", "failed"), add_run("B", "failed"), add_run("B", "failed")]
    add_run("B", "cancelled")
    add_run("B", "succeeded", kind="integration")
    add_run("gone", "failed").definition.delete()
    assert list(unresolved_failures(Run.objects.all())) == unresolved[::-1]


def test_the_dashboard_says_what_is_down_and_how_deep_the_queue_is(deck, split, read):
    split()
    deck.start()
    words = read("/")
    assert re.search("No worker is running.*The coordinator is not running.*splitdeck serve", words)
    assert "Running 1 Failed 0 Jobs queued 1 Workers busy 0 of 0" in words
    for role in Process.Role:
        Process.objects.create(role=role, host="here", pid=7)
    words = read("/")
    assert "Worker here:7 Idle Up" in words
    assert "Down" not in words


def test_the_dashboard_opens_while_the_queue_is_down(db, read, settings, tmp_path):
    settings.RQ_QUEUES = {"default": {"URL": f"unix://{tmp_path}/stopped"}}
    assert "The queue does not answer." in read("/")


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("", ["Rates", "Ledger"]),
        ("status=failed", ["Ledger"]),
        ("kind=integration", ["Rates"]),
        ("q=edg", ["Ledger"]),
        ("since=2026-03-02", ["Rates"]),
        ("until=2026-03-01", ["Ledger"]),
        ("since=2026-03-02&until=2026-03-02&zone=Asia/Tokyo", ["Rates", "Ledger"]),
        ("since=0001-01-01&until=9999-12-31&zone=America/Denver", ["Rates", "Ledger"]),
        ("since=2026-03-01&zone=Nowhere/Land", []),
        ("since=soon", []),
        ("q=99999999999999999999999", []),
    ],
)
def test_runs_are_filtered_by_the_url(admin_client, query, shown):
    add_run("Ledger", "failed", started_at=datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    add_run("Rates", "succeeded", "integration", started_at=datetime(2026, 3, 2, tzinfo=UTC))
    assert [run.name for run in admin_client.get(f"/runs/?{query}").context["page"]] == shown


def test_a_run_is_found_by_its_number_or_its_definition(admin_client):
    run, _ = add_run("Ledger", "failed"), add_run("Rates", "failed")
    for query in (f"q={run.pk}", f"definition={run.definition_id}"):
        assert list(admin_client.get(f"/runs/?{query}").context["page"]) == [run]


def test_lists_poll_only_while_one_of_their_runs_is_active(admin_client):
    run = add_run("Ledger", "running")
    urls = ("/runs/", f"/runs/of/{run.definition_id}/")
    assert all("data-poll" in admin_client.get(url).text for url in urls)
    run.move_to("succeeded")
    assert not any("data-poll" in admin_client.get(url).text for url in urls)


def test_no_page_asks_more_queries_for_more_rows(admin_client, deck, split):
    def query_counts():
        counts = []
        for url in pages_of(active, definition) + pages_of(ended, definition):
            with CaptureQueriesContext(connection) as queries:
                assert admin_client.get(url, headers={"HX-Request": "true"}).status_code == 200
            counts.append(len(queries))
        return counts

    split()
    [definition] = add_past_runs(1, definitions=1)
    add_run("nightly_1", "failed", started_at=datetime(2020, 6, 1, tzinfo=UTC))
    ended, active = deck.run(), deck.start()
    for run in (ended, active):
        add_children(run, 5)
    few = query_counts()
    add_past_runs(500)
    for run in (ended, active, deck.start(), deck.start()):
        add_children(run, 400)
    assert query_counts() == few
