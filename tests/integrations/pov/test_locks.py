import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS
from integrations.locks import current_locks, set_locked
from integrations.models import LockChange, PovLock
from runs import control


def find(kind, name):
    return definitions.find(KINDS[kind], name)


def cell(location, period):
    return f"{find('location', location).pk}-{find('period', period).pk}"


def lock(location, period, category="Actual"):
    set_locked(find("category", category), [(find("location", location).pk, find("period", period).pk)], True, "ana")


def edit(kind, old_name, **keys):
    definitions.change(KINDS[kind], find(kind, old_name), lambda spec: structs.replace(spec, **keys))


def locked():
    return sorted((each.location, each.scenario, each.period.target) for each in current_locks())


def test_a_load_of_a_locked_point_of_view_is_refused_before_it_starts(standard):
    standard({"period_column": "booked"})
    lock("Lyon", "Feb-26")
    lock("Oslo", "Jan-26")
    lock("Lyon", "Jan-26", "Budget")
    assert control.unfold("integration", "GL", {"STARTPERIOD": "Jan-26"})
    with pytest.raises(RefusedError, match='"GL" would load Lyon, Actual, Feb-26, which ana locked on'):
        control.unfold("integration", "GL", {"STARTPERIOD": "Jan-26", "ENDPERIOD": "Mar-26", "EXPORTMODE": "NONE"})


def test_a_quick_load_is_refused_early_only_if_its_period_is_known(standard):
    lock("Lyon", "Jan-26")
    standard({"period_column": "booked"}, mode="quick")
    standard(mode="quick", name="Fixed")
    assert control.unfold("integration", "GL", {})
    with pytest.raises(RefusedError, match="would load Lyon, Actual, Jan-26"):
        control.unfold("integration", "Fixed", {"STARTPERIOD": "Jan-26"})


def test_a_retry_is_refused_only_for_a_locked_load_that_it_would_redo(books):
    books.write("a.csv", "id\n1\n")
    jobs = []
    for name, location in ("a", "Lyon"), ("b", "Oslo"):
        books.define({"files": f"{name}.csv"}, name, "append", name=name, location=location, category="Actual")
        jobs.append({"type": "integration", "integration": name})
    books.apply(pipelines=[{"code": "P", "stages": [{"name": "load", "jobs": jobs}]}])
    run = books.run(STARTPERIOD="Jan-26")
    assert run.status == "failed"
    lock("Lyon", "Jan-26")
    lock("Oslo", "Jan-26")
    books.write("b.csv", "id\n1\n")
    with pytest.raises(RefusedError, match='"b" would load Oslo'):
        books.retry(run)
    PovLock.objects.filter(location__name="Oslo").delete()
    assert books.retry(run).status == "succeeded"


def test_a_lock_covers_the_same_rows_after_renames(quarter):
    lock("Lyon", "Jan-26", "Budget")
    edit("location", "Lyon", name="Lyons")
    edit("period", "Jan-26", name="January")
    edit("category", "Budget", name="Plan")
    assert locked() == [("Lyons", "Budget", "Jan-26")]


@pytest.mark.parametrize(
    ("kind", "name", "keys"),
    [
        ("period", "Jan-26", {"target_period": "Jan"}),
        ("period", "Jan-26", {"year": "2026"}),
        ("category", "Actual", {"target_scenario": None}),
    ],
)
def test_what_tells_locked_rows_apart_cannot_change(quarter, kind, name, keys):
    lock("Lyon", "Jan-26")
    with pytest.raises(RefusedError, match="tells which rows are locked"):
        edit(kind, name, **keys)


@pytest.mark.parametrize(("kind", "name"), [("location", "Lyon"), ("category", "Actual"), ("period", "Jan-26")])
def test_deleting_a_definition_cannot_drop_a_lock(admin_client, quarter, kind, name):
    lock("Lyon", "Jan-26")
    url = f"{find(kind, name).get_absolute_url()}delete/"
    assert "1 lock" in admin_client.get(url).text
    assert "is used by 1 lock" in admin_client.post(url, follow=True).text
    assert len(locked()) == 1


def test_the_page_locks_and_unlocks_many_and_records_who_did(admin_client, quarter):
    url = "/locks/?category=Actual&year=FY26"
    cells = [cell("Lyon", "Jan-26"), cell("Lyon", "Adj-26")]
    sent = {"action": "lock", "cell": cells, "period": find("period", "Jan-26").pk}
    page = admin_client.post(url, sent, follow=True).text
    assert "Locked 3 points of view of Actual" in page
    assert "Oslo, Jan-26: locked by admin" in page
    assert "all locked already" in admin_client.post(url, sent, follow=True).text
    admin_client.post(url + "&q=osl", {"action": "unlock", "period": sent["period"]})
    assert locked() == [("Lyon", "ACT", "Adj-26"), ("Lyon", "ACT", "Jan-26")]
    assert [(each.by, each.locked, each.count) for each in LockChange.objects.all()] == [
        ("admin", False, 1),
        ("admin", True, 3),
    ]


def test_a_stale_or_empty_choice_locks_nothing(admin_client, quarter):
    def post(category, *cells):
        return admin_client.post(f"/locks/?category={category}", {"action": "lock", "cell": cells}, follow=True).text

    assert "Tick at least one" in post("Actual", "x")
    assert "has been deleted" in post("Actual", cell("Lyon", "Jan-26"), "999999-1")
    assert "renamed or deleted" in post("Gone", cell("Lyon", "Jan-26"))
    assert not locked()


def test_the_grids_queries_do_not_grow_with_its_cells(admin_client, apply, quarter, django_assert_max_num_queries):
    lock("Lyon", "Feb-26", "Budget")
    with CaptureQueriesContext(connection) as few_cells:
        admin_client.get("/locks/")
    queries = len(few_cells)
    apply(locations=[{"name": f"Shop {number}"} for number in range(60)])
    january = find("period", "Jan-26").pk
    admin_client.post("/locks/?category=Actual", {"action": "lock", "period": january}, follow=True)
    assert len(locked()) == 63
    with django_assert_max_num_queries(queries):
        assert admin_client.get("/locks/").text.count("locked by admin") == 50
