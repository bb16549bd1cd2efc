import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from django.db import connection
from django.test import Client

from console.models import Definition
from runs.models import Run
from tests.support.forms import fields_of


def dialog_url(query=""):
    return f"/runs/start/{Definition.objects.get(kind='pipeline').pk}/{query}"


@pytest.fixture
def preview(admin_client, read):
    def words(query=""):
        [url] = re.findall(r'data-preview="([^"]*)"', admin_client.get(dialog_url(query)).text)
        return read(unescape(url))

    return words


def test_the_preview_counts_children_and_sums_exactly_and_changes_nothing(split, preview, dw):
    split()
    words = preview()
    assert "Rows 4 Child loads 3 Total of amount 12,345,678,901,234,567,893.11" in words
    assert "Load-E1 1 Load-E2 2 Load-(null) 1" in words
    assert "The largest is Load-E2, with 50% of the rows" in words
    assert "Will be created" in words
    assert dw.sql("select to_regclass('facts')") == [(None,)]


def test_the_preview_says_what_replace_would_clear_under_the_chosen_mode(split, preview, dw):
    dw.sql("create table facts (entity text, period text, amount numeric)")
    dw.sql("insert into facts values ('E9', 'Jan', 1), ('E9', 'Jan', 1), ('E9', 'Feb', 1), ('E9', 'Mar', 1)")
    split(clear_region=["period"])
    assert "Will clear" not in preview()
    assert "Will clear 3 rows where period is Feb Jan" in preview("?EXPORTMODE=replace")


def test_the_preview_names_what_would_fail_the_load(split, preview):
    split(source={"table": "ledger", "max_rows_per_query": 1})
    assert "would fail. Load-E2 would read 2 rows in one query" in preview()


def test_the_dialog_opens_without_its_source_and_the_preview_says_what_is_missing(split, preview):
    split(source="absent")
    assert re.search(r"would fail\..*absent", preview())


def test_the_preview_of_thousands_of_children_draws_only_the_largest(split, preview, erp):
    erp.sql("insert into ledger select 'M' || n, 'Jan', 1 from generate_series(1, 2000) n")
    erp.sql("insert into ledger select 'M1999', 'Jan', 1 from generate_series(1, 9)")
    split()
    words = preview()
    assert "Load-M1999 10 Load-E2 2" in words
    assert "The 200 largest children are shown" in words
    assert words.count("Load-") == 201


def test_run_starts_with_the_chosen_variables_and_leads_to_the_run(admin_client, split):
    split(clear_region="all")
    sent = fields_of(admin_client.get(dialog_url())) | {"EXPORTMODE": "replace"}
    response = admin_client.post(dialog_url(), sent)
    run = Run.objects.get()
    assert (response.url, run.variables["EXPORTMODE"], run.started_by) == (f"/runs/{run.pk}/", "replace", "admin")


def test_the_dialog_offers_the_pipelines_default_however_it_is_spelled(admin_client, deck, split):
    split(clear_region="all")
    stages = [{"name": "load", "jobs": [{"type": "integration", "integration": "Load"}]}]
    deck.apply(pipelines=[{"code": "P", "variables": {"EXPORTMODE": "REPLACE_DATA"}, "stages": stages}])
    admin_client.post(dialog_url(), fields_of(admin_client.get(dialog_url())))
    assert Run.objects.get().variables["EXPORTMODE"] == "REPLACE_DATA"


def test_clicks_that_race_start_one_run_and_a_new_dialog_starts_another(admin_client, admin_user, split):
    split()
    url = dialog_url()
    sent = fields_of(admin_client.get(url))

    def click(_):
        client = Client()
        client.force_login(admin_user)
        try:
            return client.post(url, sent).url
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(click, range(4))) == {Run.objects.get().get_absolute_url()}
    again = admin_client.get(url)
    assert "has not ended yet" in again.text
    admin_client.post(url, fields_of(again))
    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    ("after", "is_followed"),
    [("/pipelines/", True), ("//example.invalid/", False), ("https://example.invalid/", False), ("pipelines", False)],
)
def test_next_is_followed_only_within_the_console(admin_client, split, after, is_followed):
    split()
    response = admin_client.post(dialog_url(f"?next={after}"), {"latest_run": 0})
    assert response.url == (after if is_followed else Run.objects.get().get_absolute_url())


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ({"latest_run": 0, "EXPORTMODE": "merge"}, "key"),
        ({"latest_run": 0, "EXPORTMODE": "sideways"}, "is not an export mode"),
        ({"latest_run": 0, "EXPORTMODE": "a\0b"}, "Null characters"),
        ({}, "out of date"),
    ],
)
def test_a_refused_run_stays_in_the_dialog_with_its_reason(admin_client, split, sent, reason):
    split()
    response = admin_client.post(dialog_url(), sent)
    assert re.search(f'class="alert-text">[^<]*{reason}', response.text)
    assert not Run.objects.exists()


def test_a_connection_cannot_be_run(admin_client, deck):
    assert admin_client.get(f"/runs/start/{Definition.objects.first().pk}/").status_code == 404
