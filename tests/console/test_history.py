import re

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from console import definitions, definitions_file
from console.errors import RefusedError
from console.history.differences import differences
from console.history.recording import seal_open_versions
from console.history.restoring import restore
from console.kinds import KINDS
from console.models import Definition, Version
from engine.mappings import Rule
from integrations.locations import store
from integrations.locations.checks import Entry
from tests.support.drops import PERIODS
from tests.support.dtps import BOOKINGS, TABLE, cube


def versions(name):
    seal_open_versions()
    return list(Version.objects.filter(name=name).order_by("id"))


def find(name):
    return Definition.objects.get(name=name)


def rename(name, new):
    definitions.change(KINDS[find(name).kind], find(name), lambda spec: structs.replace(spec, name=new))


def seen(response):
    return re.search(r'name="seen" value="(\w+)"', response.text)[1]


def test_each_change_records_who_and_what_and_saving_the_same_records_nothing(deck, admin_client):
    deck.apply(categories=[{"name": "Actual"}])
    deck.apply(categories=[{"name": "Actual"}])
    admin_client.post(reverse("categories:edit", args=[find("Actual").pk]), {"name": "Actual", "description": "<b>"})
    created, changed = versions("Actual")
    assert (created.event, changed.author, changed.summary) == ("created", "admin", "description")
    assert "<ins>&lt;b&gt;</ins>" in admin_client.get(changed.get_absolute_url()).text


def test_a_rule_that_is_edited_alone_is_a_change_of_its_location_and_can_be_taken_back(deck):
    deck.apply(locations=[{"name": "Paris"}])
    for source in "ab":
        store.save_rule(find("Paris").pk, Entry("account", Rule("explicit", source, "Cash")))
    empty, one, two = versions("Paris")
    assert [each.place for each in differences(one.content, two.content)] == ["mappings › account › explicit b"]  # noqa: RUF001
    restore(one)
    assert [rule.source for rule in store.rules_of(find("Paris").pk)] == ["a"]
    restore(empty)
    assert not store.rules_of(find("Paris").pk)


def test_members_that_a_run_loads_are_a_change_by_that_run(deck):
    deck.write("members.csv", "name,parent\nCash,\n")
    loader = {"name": "M", "source": {"files": "members.csv"}, "target": {"dimension": "Acc"}, "export_mode": "merge"}
    deck.apply(dimensions=[{"name": "Acc"}], integrations=[loader])
    first, _ = deck.run("integration", "M"), deck.run("integration", "M")
    empty, loaded = versions("Acc")
    assert (loaded.author, loaded.summary) == (f"run {first.pk}", "members")
    assert restore(empty).exported() == {"name": "Acc"}


def test_a_deleted_definition_comes_back_as_itself_and_follows_renamings(deck):
    deck.define("a", "b", "append")
    definitions.delete(find("P"))
    key = find("Load").key
    definitions.delete(find("Load"))
    rename("erp", "source")
    kept, deleted = versions("Load")
    with pytest.raises(RefusedError, match="version before"):
        restore(deleted)
    restored = restore(kept)
    assert (restored.key, restored.body["source"]["connection"]) == (key, "source")
    assert restore(versions("P")[0]).uses.get() == restored


def test_a_restore_gets_the_checks_of_any_save(deck, admin_client):
    deck.define("a", "b", "append")
    for name in "P", "Load":
        definitions.delete(find(name))
    response = admin_client.post(reverse("history:restore", args=[versions("P")[0].pk]))
    assert "There is no integration named" in response.text
    assert not Definition.objects.filter(name="P")


def test_a_new_password_is_recorded_but_not_kept(deck, admin_client):
    for password in "first-secret", "second-secret":
        deck.apply(connections=[{"name": "far", "url": f"postgresql://me:{password}@127.0.0.1:1/db"}])
    sealed = find("far").body["sealed_password"]
    before, after = versions("far")
    assert after.summary == "its secret"
    assert after.content == {"name": "far", "url": "postgresql://me@127.0.0.1:1/db"}
    assert "was set again" in admin_client.get(after.get_absolute_url()).text
    assert restore(before).body["sealed_password"] == sealed


def test_the_second_of_two_editors_is_told_before_overwriting(deck, admin_client):
    deck.apply(categories=[{"name": "Actual"}])
    url = reverse("categories:edit", args=[find("Actual").pk])
    opened = seen(admin_client.get(url))
    assert admin_client.post(url, {"name": "Actual", "description": "one", "seen": opened}).status_code == 302
    refused = admin_client.post(url, {"name": "Actual", "description": "two", "seen": opened})
    assert "changed after you opened it" in refused.text
    assert find("Actual").body["description"] == "one"
    admin_client.post(url, {"name": "Actual", "description": "two", "seen": seen(refused)})
    assert find("Actual").body["description"] == "two"


def test_editors_of_one_card_clash_and_editors_of_two_cards_do_not(deck, admin_client):
    deck.define("a", "b", "append")
    pipeline = find("P")
    job_url = reverse("pipelines:job", args=[pipeline.pk]) + f"?job={pipeline.body['stages'][0]['jobs'][0]['id']}"
    stage_url = reverse("pipelines:stage", args=[pipeline.pk]) + "?stage=load"
    job = {"type": "integration", "integration": "Load", "stage": "load", "first_stage": "load", "sequence": 1}
    job["seen"] = seen(admin_client.get(job_url))
    stage = {"name": "load", "sequence": 1, "on_success": "continue", "on_failure": "stop"}
    stage["seen"] = seen(admin_client.get(stage_url))
    admin_client.post(job_url, job | {"title": "First"})
    admin_client.post(stage_url, stage | {"title": "Stage"})
    assert "changed after you opened it" in admin_client.post(job_url, job | {"title": "Second"}).text
    [stored] = find("P").body["stages"]
    assert (stored["title"], stored["jobs"][0]["title"]) == ("Stage", "First")


def test_an_export_holds_what_the_chosen_definitions_depend_on(deck, admin_client):
    deck.define("a", "b", "append")
    deck.apply(categories=[{"name": "Unused"}])
    exported = yaml.safe_load(admin_client.get(reverse("promotion:export"), {"chosen": find("P").pk}).text)
    assert {section: len(entries) for section, entries in exported.items()} == {
        "connections": 2,
        "integrations": 1,
        "pipelines": 1,
    }


def test_an_export_holds_the_templates_of_an_object_and_the_periods_of_a_rate_table(deck, erp, admin_client):
    erp.sql(BOOKINGS)
    rates = [{"period": "Jan-27", "from": "SEK", "to": "EUR", "average": "0.1"}]
    deck.apply(
        periods=PERIODS,
        rate_tables=[{"name": "Actual", "rates": rates}],
        dtp_templates=[{"name": "Weekly", "package_size": 700}, {"name": "Unused"}],
        partitioned_objects=[cube({"source": TABLE, "template": "Weekly"})],
    )
    chosen = {"chosen": [find("Actual").pk, find("Costs").pk]}
    exported = yaml.safe_load(admin_client.get(reverse("promotion:export"), chosen).text)
    assert [each["name"] for each in (*exported["dtp_templates"], *exported["periods"])] == ["Weekly", "Jan-27"]


def test_an_import_shows_differences_first_and_leaves_the_connections_alone(deck, admin_client):
    deck.define("a", "b", "append")
    before = definitions_file.export()
    sections = yaml.safe_load(before)
    sections["integrations"][0]["target"]["table"] = "moved"
    sections["connections"][0]["url"] = "postgresql://me:hidden-word@127.0.0.1:1/test"

    def send(**data):
        file = SimpleUploadedFile("d.yaml", yaml.safe_dump(sections).encode())
        return admin_client.post(reverse("promotion:import"), {"file": file, **data})

    looked = send()
    assert "<ins>moved</ins>" in looked.text
    assert "hidden-word" not in looked.text
    assert re.findall(r'value="([^"]+)" checked', looked.text) == ["integration &quot;Load&quot;"]
    assert definitions_file.export() == before
    deck.define("c", "b", "append")
    stale = send(chosen='integration "Load"', confirmed="", seen=seen(looked))
    assert "nothing was imported" in stale.text
    send(chosen='integration "Load"', confirmed="", seen=seen(stale))
    assert definitions_file.export() == before.replace("table: b", "table: moved")


_entries = st.lists(st.dictionaries(st.sampled_from(["name", "type", "x"]), st.integers(0, 2)), max_size=5)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(_entries, _entries)
def test_two_lists_show_a_difference_exactly_if_they_differ(before, after):
    assert bool(list(differences({"jobs": before}, {"jobs": after}))) == (before != after)
