from django.db import OperationalError

from runs import disks
from runs.pages import dashboard

FULL = "The disk that holds the inbox is full."


def test_the_dashboard_names_a_full_disk(deck, admin_client, monkeypatch):
    assert FULL not in admin_client.get("/").text
    monkeypatch.setattr(disks, "LEAST_FREE", 2**70)
    assert FULL in admin_client.get("/").text


def test_a_page_says_that_the_database_is_away_and_why(deck, admin_client, monkeypatch):
    def stop():
        raise OperationalError("the database system is in recovery mode")

    monkeypatch.setattr(disks, "LEAST_FREE", 2**70)
    monkeypatch.setattr(dashboard, "health", stop)
    admin_client.raise_request_exception = False
    page = admin_client.get("/", headers={"Accept": "text/html"})
    assert (page.status_code, FULL in page.text, "recovery mode" in page.text) == (503, True, False)
    assert FULL in admin_client.get("/").json()["problem"]
