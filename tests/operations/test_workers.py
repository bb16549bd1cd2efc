from datetime import timedelta

from django.utils import timezone

from runs.models import Process, Task


def test_the_page_shows_each_workers_job_and_who_is_silent(deck, erp, admin_client):
    erp.sql("create table lines (id integer)")
    deck.define("lines", "lines", "append")
    run = deck.start()
    Task.objects.update(rows_done=1200, rows_expected=5000)
    Process.objects.create(role="worker", host="north", pid=1, task=Task.objects.get())
    Process.objects.create(role="coordinator", host="south", pid=2, seen_at=timezone.now() - timedelta(seconds=9))
    page = admin_client.get("/workers/").content.decode()
    for text in (run.get_absolute_url(), "1,200 of 5,000 rows", "Silent", "The coordinator is not running"):
        assert text in page
