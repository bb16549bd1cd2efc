import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from batches.models import OpenFile
from batches.spec import BATCH
from console import definitions
from integrations.locations.spec import LOCATION

JANUARY = "Oslo Actual Jan-27"


@pytest.fixture
def tab(drop):
    return f"{definitions.find(BATCH, 'Drop').get_absolute_url()}files/"


def taken(number):
    return f"?taken={OpenFile.objects.get(name__startswith=f'{number}~').pk}"


def test_the_tab_shows_how_each_name_will_be_read_and_changes_nothing(drop, admin_client, tab):
    drop.define(auto_create=True)
    drop.put("1~Oslo~Budget~Jan-27~AA.csv", 1)
    drop.put("2~Oslo~Budget~Jan-27~AA.csv", 1)
    drop.put("3~<b>Oslo~Actual~Jan-27~RR.csv", 1)
    page = admin_client.get(tab).text
    for said in ("Oslo / Budget / Jan-27", "Oslo_Budget, which will be created", "already added", "&lt;b&gt;Oslo"):
        assert said in page
    assert (len(drop.files("openbatch")), OpenFile.objects.count(), "<b>Oslo" in page) == (3, 0, False)


def test_a_broken_file_is_replaced_and_keeps_its_turn(drop, admin_client, tab):
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", "ten")
    drop.put("2~Oslo~Actual~Jan-27~AR.csv", 5)
    drop.run()
    fixed = {"name": "1~Oslo~Actual~Jan-27~RR.csv", "content": SimpleUploadedFile("x", b"account,amount\nCash,10\n")}
    assert admin_client.post(f"{tab}fix/{taken(1)}", fixed).status_code == 204
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 15})
    assert (len(drop.files("archive")), len(drop.files("rejected"))) == (2, 1)
    assert "taken this file meanwhile" in admin_client.post(f"{tab}discard/{taken(2)}").text


def test_renaming_warns_of_later_files_that_are_loaded_and_stays_in_the_folder(drop, admin_client, tab):
    drop.put("1~Olso~Actual~Jan-27~RR.csv", 10)
    drop.put("2~Oslo~Actual~Jan-27~AR.csv", 5)
    drop.run()
    assert "came later" in admin_client.get(f"{tab}reading/{taken(1)}&name=1~Oslo~Actual~Jan-27~RR.csv").text
    assert "cannot hold a slash" in admin_client.post(f"{tab}fix/{taken(1)}", {"name": "../../x"}).text
    admin_client.post(f"{tab}fix/{taken(1)}", {"name": "1~Oslo~Actual~Jan-27~AR.csv"})
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 15})


def test_repeated_content_loads_only_once_it_is_confirmed(drop, admin_client, tab):
    for number in (1, 2):
        drop.put(f"{number}~Oslo~Actual~Jan-27~AA.csv", 10)
    drop.run()
    again = {"name": "2~Oslo~Actual~Jan-27~AA.csv"}
    admin_client.post(f"{tab}fix/{taken(2)}", again)
    assert (drop.run().status, drop.totals()) == ("failed", {JANUARY: 10})
    admin_client.post(f"{tab}fix/{taken(2)}", again | {"confirmed": "on"})
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 20})
    assert "confirmed by admin" in admin_client.get(tab).text


def test_discarding_lets_the_waiting_files_go_and_requeueing_tries_all_again(drop, admin_client, tab):
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", "ten")
    drop.put("2~Oslo~Actual~Jan-27~AR.csv", 5)
    drop.put("3~Oslo~Budget~Jan-27~RR.csv", 7)
    drop.run()
    drop.define(auto_create=True)
    admin_client.post(f"{tab}discard/{taken(1)}")
    admin_client.post(f"{tab}requeue/")
    assert (drop.run().status, drop.totals()) == ("succeeded", {JANUARY: 5, "Oslo Budget Jan-27": 7})


def test_a_file_in_the_folder_is_renamed_or_deleted_but_never_overwritten(drop, admin_client, tab):
    drop.put("a", 1), drop.put("b", 2)
    assert "already has" in admin_client.post(f"{tab}fix/?dropped=a", {"name": "b"}).text
    admin_client.post(f"{tab}fix/?dropped=a", {"name": "c"})
    admin_client.post(f"{tab}discard/?dropped=b")
    assert "no longer in the folder" in admin_client.post(f"{tab}discard/?dropped=../drop/c").text
    assert drop.files("openbatch") == ["c"]


def test_expected_files_are_added_changed_and_removed(drop, admin_client, tab):
    entered = {"file": "*~Oslo~*", "repeat": "weekly", "at": "07:00", "time_zone": "Europe/Oslo"}
    assert "needs at least one day" in admin_client.post(f"{tab}expected/", entered).text
    admin_client.post(f"{tab}expected/", entered | {"weekdays": "monday"})
    admin_client.post(f"{tab}expected/0/", entered | {"weekdays": "friday"})
    assert "Every Friday at 07:00" in admin_client.get(tab).text
    assert len(definitions.get(BATCH, "Drop").expected) == 1
    admin_client.post(f"{tab}expected/0/", {"remove": "1"})
    assert not definitions.get(BATCH, "Drop").expected


def test_a_failed_run_links_to_the_files(drop, admin_client):
    drop.put("misnamed.csv", 1)
    assert '?tab=files">See the files' in admin_client.get(drop.run().get_absolute_url()).text


def test_a_locations_template_is_chosen_in_its_dialog(drop, admin_client):
    url = definitions.find(LOCATION, "Rome").get_absolute_url()
    admin_client.post(f"{url}edit/", {"name": "Rome", "template": "RomeQuick"})
    assert definitions.get(LOCATION, "Rome").template == "RomeQuick"
    assert "Template integration" in admin_client.get(url).text


def test_the_page_of_a_run_with_very_many_loads_draws_only_some_and_hides_no_failure(drop, admin_client, monkeypatch):
    monkeypatch.setattr("runs.pages.segments.MAX_SEGMENTS", 2)
    monkeypatch.setattr("runs.pages.overview.MAX_FOUND_ROWS", 1)
    for number, amount in enumerate([1, 2, 3, "four"]):
        drop.put(f"{number}~Rome~Actual~Jan-27~RR.csv", amount)
    page = admin_client.get(drop.run().get_absolute_url()).context
    assert [segment.status for segment in page["segments"]] == ["succeeded", "failed"]
    assert "2~Rome~Actual~Jan-27~RR.csv" not in dict(page["filter_form"].fields["job"].choices).values()


def test_an_expected_file_that_another_editor_has_changed_is_not_overwritten_unseen(drop, admin_client, tab):
    entered = {"repeat": "daily", "at": "07:00", "time_zone": "UTC"}
    for name in ("first", "second"):
        admin_client.post(f"{tab}expected/", entered | {"file": name})
    seen = re.search(r'name="seen" value="(\w+)"', admin_client.get(f"{tab}expected/0/").text)[1]
    admin_client.post(f"{tab}expected/0/", {"remove": "1"})  # by another editor, so that "second" moves up
    for mine in ({"file": "mine"}, {"remove": "1"}):
        refused = admin_client.post(f"{tab}expected/0/", entered | mine | {"seen": seen})
        assert "changed after you opened it" in refused.text
    assert [each.file for each in definitions.get(BATCH, "Drop").expected] == ["second"]
