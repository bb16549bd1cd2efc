"""What names many definitions asks for them together, and a save that changes nothing writes nothing."""

import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console import definitions, definitions_file
from console.history.recording import seal_open_versions
from console.models import Definition, Version
from engine.mappings import Rule
from integrations.locations import store
from integrations.locations.checks import Entry
from integrations.locations.spec import LOCATION, mapping_plans
from pipelines.spec import PIPELINE

RULES = [{"type": "like", "source": "1*", "target": "Bank"}, {"type": "explicit", "source": "2", "target": "Till"}]


def apply(jobs, rules=RULES):
    places = {"source": {"connection": "dw", "table": "lines"}, "target": {"connection": "dw", "table": "facts"}}
    cards = [{"type": "integration", "integration": f"Load {at}"} for at in range(jobs)]
    sections = {
        "connections": [{"name": "dw", "url": "postgresql://loader@127.0.0.1/dw"}],
        "locations": [{"name": "Lyon", "mappings": {"account": rules}}],
        "dimensions": [{"name": "Units", "members": [{"name": "Group"}, {"name": "Oslo", "parent": "Group"}]}],
        "integrations": [{"name": f"Load {at}", "export_mode": "append", **places} for at in range(jobs)],
        "pipelines": [{"code": "CLOSE", "stages": [{"name": "load", "jobs": cards}]}],
    }
    definitions_file.apply(yaml.safe_dump(sections).encode())
    return definitions.find(PIPELINE, "CLOSE")


def queries(act):
    with CaptureQueriesContext(connection) as asked:
        act()
    return [each["sql"] for each in asked]


@pytest.mark.parametrize("path", ["/runs/start/{}/", "/schedules/add/?run={}", "/pipelines/{}/", "/integrations/"])
def test_a_page_asks_no_more_for_many_jobs_than_for_few(admin_client, path):
    def count(jobs):
        url = path.format(apply(jobs).pk)
        assert admin_client.get(url).status_code == 200
        return len(queries(lambda: admin_client.get(url)))

    assert count(3) == count(20)


def test_moving_a_card_asks_no_more_on_a_large_board(admin_client):
    def count(jobs):
        pipeline = apply(jobs)
        seal_open_versions()
        job = pipeline.body["stages"][0]["jobs"][-1]["id"]
        url = f"/pipelines/{pipeline.pk}/job/move/?job={job}"
        asked = queries(lambda: admin_client.post(url, {"stage": "load", "sequence": 1}))
        assert definitions.get(PIPELINE, "CLOSE").stages[0].jobs[0].id == job
        return len(asked)

    assert count(3) == count(20)


def test_applying_a_file_again_writes_nothing_in_as_many_queries_as_a_shorter_one(db):
    def again(jobs):
        apply(jobs)
        seal_open_versions()
        return queries(lambda: apply(jobs))

    few, many = again(3), again(20)
    assert len(few) == len(many)
    assert not Version.objects.filter(open_in__isnull=False).exists()
    assert not [each for each in many if each.upper().startswith(("INSERT", "UPDATE", "DELETE"))]


def test_rules_that_only_change_places_are_stored_anew(db):
    rules = [{"type": "like", "source": source, "target": "Bank"} for source in ("1*", "*1")]
    for listed in (rules, rules[::-1]):
        apply(1, listed)
        assert [rule.source for rule in mapping_plans("Lyon")["account"]] == [rule["source"] for rule in listed]


def test_a_location_s_rules_are_read_again_only_after_a_change(db):
    apply(1)
    assert len(mapping_plans("Lyon")["account"]) == 2
    assert not [each for each in queries(lambda: mapping_plans("Lyon")) if "mappingrule" in each]
    store.save_rule(definitions.find(LOCATION, "Lyon").pk, Entry("account", Rule("explicit", "3", "Safe")))
    assert len(mapping_plans("Lyon")["account"]) == 3


def test_a_value_meets_only_the_rules_that_start_as_it_does(db):
    sources = ["12*", "13*", "1?3", "*9", "1\\*", "123", "1234*"]
    apply(1, [*({"type": "like", "source": each, "target": "Bank"} for each in sources), RULES[1]])
    met = store.may_map(Definition.objects.get(name="Lyon").pk, ["123"])
    assert [rule.source for rule in met] == ["12*", "1?3", "*9", "1\\*", "123"]
