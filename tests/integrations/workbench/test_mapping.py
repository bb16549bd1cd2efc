from decimal import Decimal

import pytest

from integrations.models import MappingRule
from runs.models import Run
from tests.integrations.workbench.conftest import TARGET


def finished(books):
    return books.deck.finish(Run.objects.first()).status


@pytest.mark.parametrize("source", [{"files": "lines.csv"}, {"table": "lines"}])
@pytest.mark.parametrize("mode", ["quick", "standard"])
def test_every_unmapped_column_of_a_failed_load_is_mapped_and_retried(books, source, mode):
    books.define(source, mode=mode, split={"dimension": "entity"})
    run = books.load("fr 100 1, de 700 20, de 100 300, fr 700 0.5, de  7, de 800 9, de 999 5")
    assert books.unmapped() == [
        ("entity", "de", 4, 336),
        ("account", None, 1, 7),
        ("account", "700", 2, Decimal("20.5")),
        ("account", "800", 1, 9),
    ]
    books.map({"de": "Germany", "700": "Sales", None: "Suspense", "800": "ignore"}, go_on=True, **{"flip-2": "on"})
    assert (finished(books), Run.objects.get()) == ("succeeded", run)
    assert books.cells() == {
        "Apr France Bank": 1,
        "Apr France Sales": Decimal("-0.5"),
        "Apr Germany Sales": -20,
        "Apr Germany Bank": 300,
        "Apr Germany Suspense": 7,
    }


def test_ticked_members_take_the_common_target_and_show_as_mapped(books):
    books.load("fr 700 1, fr 710 2, fr 720 4")
    page = books.map({}, target="Sales", flip="on", **{"ticked-0": "on", "ticked-2": "on"})
    assert [each.rule and each.rule.label for each in page.context["unmapped"].members] == [
        "Explicit 700 → Sales, sign flipped",
        None,
        "Explicit 720 → Sales, sign flipped",
    ]
    assert Run.objects.get().status == "failed"


def test_targets_come_from_the_dimension_or_the_rules_and_a_bad_one_adds_nothing(books):
    def offered(column):
        found = books.client.post(f"{books.url}targets/?column={column}", {"location": "Lyon"}).json()
        return [each["value"] for each in found["choices"]]

    members = [{"name": "Europe"}, *({"name": name, "parent": "Europe"} for name in ("France", "Germany"))]
    books.deck.apply(dimensions=[{"name": "Entity", "members": members}])
    books.define(target=TARGET | {"dimensions": {"entity": "Entity"}})
    books.load("de 700 1")
    assert (offered("entity"), offered("account")) == (["IGNORE", "France", "Germany"], ["IGNORE", "Bank"])
    page = books.map({"700": "Sales", "de": "Europe"}, go_on=True)
    assert "is a parent in the dimension" in page.text
    assert 'value="Sales" selected' in page.text
    assert "Choose a target for" in books.map({}, **{"ticked-0": "on"}).text
    assert (MappingRule.objects.count(), Run.objects.get().status) == (3, "failed")


@pytest.mark.parametrize("exports, bank", [("Merge", 1), ("Accumulate", 11)])
def test_map_and_validate_repeats_the_export_mode_of_the_load_and_sends_nothing_twice(books, exports, bank):
    books.define(on_error="reject_rows")
    books.load("fr 100 10")
    assert books.load("fr 100 1, fr 700 2", EXPORTMODE=exports).status == "warning"
    books.deck.write("lines.csv", "another month's file")
    books.map({"700": "Sales"}, go_on=True)
    assert finished(books) == "succeeded"
    assert books.cells() == {"Apr France Bank": bank, "Apr France Sales": 2}
    assert "Kept for Actual, Apr" in books.get().text


def test_rows_of_another_category_than_the_integrations_are_not_sent(books):
    books.define(on_error="reject_rows")
    books.load("fr 100 1, fr 700 2")
    books.define(on_error="reject_rows", category="Budget")
    assert "no longer loads the category Actual" in books.map({"700": "Sales"}, go_on=True).text
    assert Run.objects.count() == 1


@pytest.mark.parametrize("exports, action", [("Merge", "Run again"), ("Append", None), ("Accumulate", None)])
def test_a_quick_load_with_rejects_is_run_again_only_if_that_doubles_nothing(books, exports, action):
    books.define(mode="quick", on_error="reject_rows")
    books.load("fr 100 1, fr 700 2", EXPORTMODE=exports)
    step = books.map({"700": "Sales"}, go_on=True).context["next_step"]
    assert (step.action, Run.objects.count()) == (action, 1)
    assert step.query == ("EXPORTMODE=merge&STARTPERIOD=Apr" if action else "")


@pytest.mark.parametrize("mode", ["quick", "standard"])
def test_a_wrong_target_is_corrected_for_its_member_alone_and_keeps_its_sign(books, mode):
    rules = [
        {"type": "explicit", "source": "700", "target": "Salez", "flip_sign": True, "description": "Turnover"},
        {"type": "like", "source": "1*", "target": "B*", "flip_sign": True, "valid_to": "2026-04-30"},
        {"type": "multi", "source": {"account": "5*", "entity": "de"}, "target": "Nowhere"},
    ]
    books.deck.apply(
        dimensions=[{"name": "Account", "members": [{"name": name} for name in ("Sales", "B00", "Cash")]}],
        locations=[{"name": "Lyon", "mappings": {"account": rules}}],
    )
    books.define(target=TARGET | {"dimensions": {"account": "Account"}}, mode=mode)
    books.load("fr 700 1, fr 100 20, fr 150 300, de 500 5")
    page = books.get()
    assert [(each.member.value, each.fault) for each in page.context["unmapped"].members] == [
        ("150", '"B50" is not a member of the dimension "Account".'),
        ("700", '"Salez" is not a member of the dimension "Account".'),
    ]
    assert f"/rules/{MappingRule.objects.get(source='1*').pk}/edit/" in page.text
    assert "1 more row is invalid" in page.text
    assert not books.map({"700": "Sales", "150": "Cash"}).context["unmapped"].has_open
    assert [
        (it.planned.label, it.description, bool(it.valid_to)) for it in MappingRule.objects.filter(precedence=0)
    ] == [
        ("Explicit 700 → Sales, sign flipped", "Turnover", False),
        ("Explicit 150 → Cash, sign flipped", "", True),
    ]
    books.load("fr 700 1, fr 100 20, fr 150 300")
    assert books.cells() == {"Apr fr Sales": -1, "Apr fr B00": -20, "Apr fr Cash": -300}


def test_a_note_counts_the_rows_that_mapping_will_not_mend(books):
    books.load("fr 700 1")
    assert "Mapping these is not enough" not in books.get().text
    books.load("fr 700 1, fr 100 x, fr 100 y, fr 100 2")
    assert "Mapping these is not enough: 2 more rows are invalid for another reason" in books.get().text
