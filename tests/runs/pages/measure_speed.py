"""Prints how long each page takes on the server. Not part of the suite: give this file to `pytest -s`."""

import statistics
import time

from django.db import connection

from tests.runs.pages.generated import add_children, add_past_runs, pages_of

REPEATS = 20


def test_measure_the_pages(admin_client, deck, erp):
    erp.sql("create table ledger as select 'E' as entity, 1.5 as amount where false")
    deck.define("ledger", {"table": "facts", "amounts": ["amount"]}, "append", {"dimension": "entity"})
    definitions = add_past_runs(100_000, definitions=200)
    ended, active = deck.run(), deck.start()
    add_children(ended, 5000, "succeeded")
    add_children(active, 5000, failing=range(0, 5000, 100))
    with connection.cursor() as cursor:
        cursor.execute("vacuum analyze")
    print("\nmedian    95%  page")
    for url in dict.fromkeys(pages_of(active, definitions[1]) + pages_of(ended, definitions[1])):
        times = []
        for _ in range(REPEATS + 1):
            began = time.perf_counter()
            response = admin_client.get(url, headers={"HX-Request": "true"})
            times.append((time.perf_counter() - began) * 1000)
            assert response.status_code == 200
        times = sorted(times[1:])  # the first compiles the templates
        print(f"{statistics.median(times):6.0f} {times[REPEATS * 95 // 100 - 1]:6.0f}  {url}")
