import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from console import definitions
from console.history.models import Version
from console.history.recording import seal_open_versions
from console.history.restoring import restore
from console.kinds import KINDS
from dtp.generation.dtp_templates import TEMPLATE
from dtp.models import Dtp
from runs.runnables import ONLY
from tests.support.dtps import BOOKINGS, TABLE, apply, cube, generated, month, object_id, shown, sites
from tests.support.forms import fields_of
from tests.support.requests import KEYED

pytestmark = pytest.mark.usefixtures("weekly")
WEEKLY = {"template": "Weekly", "source": TABLE}


class Screen:
    def __init__(self, client):
        self.client = client

    def url(self, view, *args):
        return reverse(f"dtps:{view}", args=[object_id(), *args])

    def text(self, **query):
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", self.client.get(self.url("screen"), query).text)).split())

    def rows(self, **query):
        return re.findall(
            r'type="checkbox"[^>]* name="rows" value="([^"]*)"', self.client.get(self.url("screen"), query).text
        )

    def do(self, view, rows=(), **data):
        assert self.client.post(self.url(view), {"rows": rows, **data}).status_code == 204
        return self.text()

    def submit(self, url, **changes):
        return self.client.post(url, fields_of(self.client.get(url)) | changes)


@pytest.fixture
def screen(admin_client):
    return Screen(admin_client)


def template_url(view, name="Weekly"):
    return reverse(f"dtp_templates:{view}", args=[definitions.find(TEMPLATE, name).pk])


def statuses():
    return [each["status"] for each in shown()]


def test_a_changed_dtp_runs_as_it_was_generated_until_it_is_generated_again(screen):
    apply(cube({"source": TABLE, "partitions": []}))
    screen.do("assign", screen.rows()[:2], template=definitions.find(TEMPLATE, "Weekly").pk)
    assert statuses() == ["not_generated"] * 2
    screen.do("generate", screen.rows()[:1])
    assert statuses() == ["green", "not_generated"]
    edit = screen.url("edit", Dtp.objects.first().pk)
    screen.submit(edit, package_size=3)
    assert (statuses()[0], generated()[0].settings.package_size) == ("changed", 700)
    screen.submit(edit, package_size=700)
    assert (statuses()[0], shown()[0]["matches_template"]) == ("green", True)
    screen.submit(edit, package_size=3)
    assert "Generated 2 DTPs." in screen.do("generate")
    assert [each.settings.package_size for each in generated()] == [3, 700]
    assert "The DTP was changed by admin" in screen.text(dtp=Dtp.objects.first().pk)


def test_what_does_not_fit_changes_nothing(screen):
    apply(cube(WEEKLY))
    delta = definitions.find(TEMPLATE, "Changes").pk
    assert "A delta needs a partitioned object" in screen.do("assign", screen.rows(), template=delta)
    assert "Tick the partitions" in screen.do("assign", template=0)
    assert "has just been removed" in screen.do("assign", ["gone//Rest"], template=0)
    assert (
        "not a partitioned object"
        in screen.submit(screen.url("edit", Dtp.objects.first().pk), read_from="archive").text
    )
    assert statuses() == ["green"] * 3


def test_a_second_delta_is_generated_only_once_the_filters_exclude_each_other(screen):
    first = {"template": "Changes", "source": {"object": "Feed"}, "partitions": ["North"], "filters": month(1)}
    apply(cube(first), cube(name="Feed"))
    screen.do("assign", screen.rows()[:1], template=definitions.find(TEMPLATE, "Changes").pk)
    assert "overlap" in screen.do("generate")
    second = Dtp.objects.last().pk
    screen.submit(screen.url("edit", second), filter="user_defined")
    condition = {"filter": "f", "f-column": "month", "f": "f-0", "f-0-op": ">", "f-0-value": "1"}
    assert screen.submit(screen.url("filter", second), **condition).status_code == 204
    screen.do("generate")
    assert statuses() == ["green", "green"]


def test_one_administrator_does_not_overwrite_another_unawares(screen):
    apply(cube(WEEKLY))
    edit = screen.url("edit", Dtp.objects.first().pk)
    opened = fields_of(screen.client.get(edit))
    screen.submit(edit, max_errors=1)
    assert "changed after you opened it" in screen.client.post(edit, opened).text
    assert list(shown()[0]["differences"]) == ["max_errors"]


def test_a_push_shows_the_differences_spares_own_changes_and_notices_a_newer_template(screen):
    apply(
        cube(
            WEEKLY | {"partitions": ["North", "South"]},
            WEEKLY | {"partitions": ["Rest"], "settings": {"max_errors": 7}},
        )
    )
    screen.submit(template_url("edit"), package_size=1234)
    assert re.search(r"Drifted DTPs</a></dt><dd>3<", screen.client.get("/").text)
    opened = screen.client.get(template_url("push"))
    assert "1,234" in opened.text
    screen.submit(template_url("edit"), package_size=55)
    assert "has just been changed" in screen.client.post(template_url("push"), fields_of(opened)).text
    screen.submit(template_url("push"))
    assert [each.settings.package_size for each in generated()] == [55, 55, 700]
    assert screen.rows(show="drifted") == screen.rows(partition="Rest")
    screen.do("reset", screen.rows(show="drifted"))
    assert [(each.settings.package_size, each.settings.max_errors) for each in generated()] == [(55, 100)] * 3
    assert re.search(r"Drifted DTPs</a></dt><dd>0<", screen.client.get("/").text)


def test_a_template_lists_its_users_and_is_deleted_once_its_dtps_are_removed(screen):
    apply(cube(WEEKLY))
    delete = template_url("delete")
    assert all("Costs" in screen.client.get(url).text for url in (delete, template_url("detail")))
    screen.client.post(delete)
    assert "Remove 3 DTPs?" in screen.client.post(screen.url("remove"), {"rows": screen.rows()}).text
    assert "Removed 3 DTPs." in screen.do("remove", screen.rows(), confirmed=1)
    screen.client.post(delete)
    assert definitions.names(TEMPLATE) == ["Changes"]


def test_the_standard_template_can_be_seen_but_not_edited_and_a_folder_can_be_renamed(screen):
    assert "It cannot be changed" in screen.client.get(reverse("dtp_templates:detail", args=[0])).text
    assert screen.client.get(reverse("dtp_templates:edit", args=[0])).status_code == 404
    screen.submit(reverse("dtp_templates:add"), name="Monthly", folder="Closing")
    screen.submit(reverse("dtp_templates:rename_folder", query={"folder": "Closing"}), name="Close")
    assert [definitions.get(TEMPLATE, name).folder for name in ("Monthly", "Weekly")] == ["Close", ""]
    assert "Monthly" in screen.client.get(reverse("dtp_templates:list"), {"q": "close"}).text


def test_a_source_is_added_saved_untouched_and_removed(screen, erp):
    erp.sql(BOOKINGS)
    entry = {"source": TABLE | {"filters": month(1)}, "columns": [{"name": "site", "from": "plant"}], "name": "Plants"}
    apply(cube(entry), cube(name="Feed"))
    screen.submit(screen.url("add_source"), source="object Feed")
    assert "has this source already" in screen.submit(screen.url("add_source"), source="object Feed").text
    before = definitions.get(KINDS["object"], "Costs").dtps
    for each in before:
        assert screen.submit(screen.url("edit_source", each.id)).status_code == 302
    assert definitions.get(KINDS["object"], "Costs").dtps == before
    assert len(screen.rows(source=before[1].id)) == 3
    screen.client.post(screen.url("remove_source", before[0].id))
    assert (definitions.get(KINDS["object"], "Costs").dtps, shown()) == (before[1:], [])


def test_the_ticked_dtps_are_run_alone(screen):
    apply(cube(WEEKLY))
    dialog = screen.client.post(screen.url("run"), {"rows": screen.rows()[::2]}, follow=True)
    assert "only the 2 chosen DTPs" in dialog.text
    assert [each.partition for each in generated(**{ONLY: fields_of(dialog)[ONLY][0]})] == ["North", "Rest"]


def test_the_screen_asks_as_much_for_50_partitions_as_for_2(screen):
    def queries(partitions):
        sources = [WEEKLY | {"source": TABLE | {"table": f"t{number}"}} for number in range(5)]
        apply(cube(*sources, partitions=[sites(f"P{number}", f"S{number}") for number in range(partitions)]))
        with CaptureQueriesContext(connection) as asked:
            assert len(screen.rows()) == 5 * (partitions + 1)
        return len(asked)

    queries(1)
    assert queries(2) == queries(50)


def test_a_source_that_is_pointed_at_another_table_is_no_longer_known_to_be_new(screen, erp):
    def is_new():
        return definitions.get(KINDS["object"], "Costs").dtps[0].new_source

    erp.sql(f"{BOOKINGS}; create table renamed as table bookings")
    apply(cube(WEEKLY | {"new_source": True}))
    url = screen.url("edit_source", definitions.get(KINDS["object"], "Costs").dtps[0].id)
    screen.submit(url, name="Bookings")
    assert is_new()
    screen.submit(url, **{"source-table": "renamed"})
    assert not is_new()


def test_saving_a_template_says_that_its_dtps_have_yet_to_take_the_change(screen):
    apply(cube(WEEKLY))
    screen.submit(template_url("edit"), max_errors="7")
    assert "Runs still use other settings for 3 DTPs" in screen.text()


def test_restoring_an_earlier_version_takes_back_a_setting_that_was_changed_on_the_screen(screen):
    apply(cube(WEEKLY))
    seal_open_versions()
    earlier = Version.objects.get(kind="object")
    screen.submit(screen.url("edit", Dtp.objects.first().pk), package_size=3)
    screen.do("generate")
    restore(earlier)
    assert [each.settings.package_size for each in generated()] == [700] * 3


@pytest.mark.parametrize(
    ("source", "answer", "deletes"),
    [
        ("object Store", "", True),
        ("object Store", "false", False),
        ("object Cube", "", False),
        ("object Cube", "true", True),
    ],
)
def test_a_datastore_deletes_what_a_new_source_lacks_if_that_holds_all_rows(screen, source, answer, deletes):
    apply(cube(**KEYED), cube(name="Store", **KEYED), cube(name="Cube"))
    screen.submit(screen.url("add_source"), source=source, delete_missing_rows=answer)
    assert definitions.get(KINDS["object"], "Costs").dtps[0].delete_missing_rows == deletes
    assert f"Full loads {'delete' if deletes else 'keep'} the rows" in screen.text()


def test_a_new_table_deletes_missing_rows_and_a_new_file_keeps_them(screen, erp):
    erp.sql(BOOKINGS)
    apply(cube(**KEYED))
    table = {"source-kind": "table", "source-connection": "erp", "source-table": "bookings"}
    for source in table, {"source-kind": "file", "source-files": "costs.csv"}:
        assert screen.submit(screen.url("new_source"), **source).status_code == 302
    added = definitions.get(KINDS["object"], "Costs").dtps
    assert [each.delete_missing_rows for each in added] == [True, False]
    screen.submit(screen.url("edit_source", added[0].id))
    assert definitions.get(KINDS["object"], "Costs").dtps == added


@pytest.mark.parametrize("editor", ["dtps", "partitioned_objects", "replications"])
def test_a_new_filter_row_lists_members_through_its_own_editor(admin_client, editor):
    for view in "new_filter", "new_condition":
        assert reverse(f"{editor}:members") in admin_client.get(reverse(f"{editor}:{view}"), {"filter": "f-1"}).text
