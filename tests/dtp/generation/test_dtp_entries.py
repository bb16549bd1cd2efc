import pytest
import yaml
from msgspec import structs

from console import definitions, definitions_file
from console.authors import changed_by
from console.errors import RefusedError
from console.kinds import KINDS
from console.models import Definition
from dtp.generation.drift import drifted_by
from dtp.generation.dtp_templates import TEMPLATE
from dtp.generation.generated import generated_dtps
from dtp.models import Dtp
from tests.support.dtps import TABLE, apply, cube, generated, month, shown, sites

pytestmark = pytest.mark.usefixtures("weekly")
WEEKLY = {"template": "Weekly", "source": TABLE}


def template(**settings):
    apply(dtp_templates=[{"name": "Weekly", "package_size": 700} | settings])


def test_applying_generates_a_dtp_for_each_partition_whatever_the_order_of_the_file():
    text = {"partitioned_objects": [cube({"template": "Late", "source": TABLE})], "dtp_templates": [{"name": "Late"}]}
    definitions_file.apply(yaml.safe_dump(text, sort_keys=False).encode())
    assert [(each["partition"], each["status"], each["matches_template"]) for each in shown()] == [
        (name, "green", True) for name in ("North", "South", "Rest")
    ]


def test_a_changed_template_is_drift_that_applying_the_object_again_keeps_and_undoing_clears():
    apply(cube(WEEKLY))
    ids = [each.id for each in generated()]
    with changed_by("ines"):
        template(package_size=9)
    apply(cube(WEEKLY))
    assert shown()[0]["differences"] == {"package_size": {"dtp": 700, "template": 9}}
    assert {side: it["by"] for side, it in shown()[0]["changed"]["package_size"].items()} == {"template": "ines"}
    assert [(each.id, each.settings.package_size) for each in generated()] == [(id_, 700) for id_ in ids]
    assert drifted_by("target").total() == 3
    template()
    assert drifted_by("target").total() == 0


def test_drift_names_each_side_that_has_moved_since_the_two_last_agreed():
    def sides():
        return sorted(shown()[0]["changed"].get("package_size", ()))

    apply(cube(WEEKLY | {"settings": {"package_size": 5}}))
    assert sides() == ["dtp"]
    template(package_size=6)
    assert sides() == ["dtp", "template"]
    template(package_size=5)
    assert sides() == []
    template(package_size=700)
    assert sides() == ["template"]


def test_a_setting_that_the_file_no_longer_names_goes_back_to_the_templates():
    apply(cube(WEEKLY | {"settings": {"key_date": "2026-02-28", "max_errors": 3}}))
    apply(cube(WEEKLY | {"settings": {"max_errors": 3}}))
    assert shown()[0]["differences"] == {"max_errors": {"dtp": 3, "template": 100}}


def test_another_template_or_filter_keeps_the_dtps_and_their_source():
    apply(cube(WEEKLY | {"source": TABLE | {"filters": month(1)}}))
    before = [(each.id, each.source_id) for each in generated()]
    apply(cube({"source": TABLE | {"table": "bookings", "filters": month(2)}}))
    assert [(each.id, each.source_id) for each in generated()] == before
    assert {(each["template"], each["matches_template"]) for each in shown()} == {("Standard", True)}


def test_an_export_with_drift_filters_and_ungenerated_dtps_survives_an_empty_home():
    own = {"partitions": ["South"], "settings": {"filter": "user_defined", "key_date": "2026-01-31"}}
    apply(
        cube(
            WEEKLY | {"partitions": ["Rest", "North"]},
            WEEKLY | own | {"filters": month(1)},
            {"source": TABLE, "partitions": ["North"], "generated": False},
            {"source": TABLE, "partitions": ["North"], "generated": False},
            {"name": "Spare", "source": {"files": "spare.csv"}, "partitions": []},
        )
    )
    template(package_size=9, currency_conversion=True, key_date="2026-05-05")
    state, text = [each | {"changed": None} for each in shown()], definitions_file.export()
    for kind in ("object", TEMPLATE.name):
        Definition.objects.filter(kind=kind).delete()
    definitions_file.apply(text.encode())
    assert definitions_file.export() == text
    assert [each | {"changed": None} for each in shown()] == state
    assert state[0]["differences"]["key_date"] == {"dtp": None, "template": "2026-05-05"}


def test_a_template_in_use_cannot_be_deleted_and_its_dtps_take_its_new_name():
    apply(cube(WEEKLY))
    stored = definitions.find(TEMPLATE, "Weekly")
    with pytest.raises(RefusedError, match="used by 3 DTPs"):
        definitions.delete(stored)
    definitions.save(TEMPLATE, definitions.parse(TEMPLATE, {"name": "Sunday", "package_size": 700}), stored)
    assert {(each["template"], each["matches_template"]) for each in shown()} == {("Sunday", True)}
    apply(cube())
    definitions.delete(stored)
    assert not Dtp.objects.exists()


def test_a_run_leaves_out_what_is_not_generated_and_says_so():
    apply(cube(WEEKLY | {"partitions": ["North"]}, WEEKLY | {"partitions": ["Rest"], "generated": False}))
    planned = generated_dtps("Costs", {})
    assert [each.partition for each in planned.dtps] == ["North"]
    assert planned.notes == ("Left out, because they are not generated: Rest.",)
    apply(cube(WEEKLY | {"generated": False}))
    with pytest.raises(RefusedError, match="has no generated DTP"):
        generated()


def test_dtps_follow_their_rows_through_a_rename_a_split_and_a_merge():
    def repartition(*partitions):
        target = definitions.find(KINDS["object"], "Costs")
        given = definitions.parse(KINDS["object"], cube(partitions=list(partitions))).partitions
        definitions.change(KINDS["object"], target, lambda stored: structs.replace(stored, partitions=given))
        return {each.partition: each for each in generated()}

    apply(
        cube(
            WEEKLY | {"partitions": ["North"], "settings": {"max_errors": 1}}, {"source": TABLE, "partitions": ["Rest"]}
        )
    )
    north, rest = generated()
    after = repartition(sites("Norway", "OSL", "BGO"), sites("South", "ROM"))
    assert {name: each.id for name, each in after.items()} == {"Norway": north.id, "Rest": rest.id}

    after = repartition(sites("Norway", "OSL"), sites("West", "BGO"), sites("South", "ROM"), sites("Peru", "LIM"))
    limits = {name: each.settings.max_errors for name, each in after.items()}
    assert limits == {"Norway": 1, "West": 1, "Peru": 100, "Rest": 100}

    merged = repartition(sites("Norway", "OSL", "BGO"), sites("South", "ROM", "LIM"))
    assert [each.partition for each in generated()] == ["Norway", "South", "Rest"]
    assert (merged["Norway"].id, merged["South"].settings.max_errors) == (north.id, 100)
