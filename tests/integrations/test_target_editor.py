import pytest

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from integrations.dimensions.spec import DIMENSION
from integrations.members import BLANK, MISSING
from tests.support.forms import fields_of

TARGET = {
    "connection": "dw",
    "table": "facts",
    "amounts": ["amount"],
    "marks": {"entity": "entity", "period": "period"},
    "clear_region": [
        {"column": "entity", "function": "Children(World)", "dimension": "Places"},
        {"column": "book", "members": ["GL", "", None]},
        {"column": "period"},
    ],
    "allow_clearing_others": True,
}
CHECKS = [
    {"type": "balance", "tolerance": "0.01"},
    {"type": "balance", "by": [], "on_failure": "warn"},
    {"type": "control_total", "amount": "amount", "equals": "$TOTAL"},
    {"type": "row_count", "within_percent": "5"},
]


@pytest.fixture
def saved(define):
    definitions.save(DIMENSION, definitions.parse(DIMENSION, {"name": "Places"}))
    return define(target=TARGET, checks=CHECKS, export_mode="replace")


@pytest.fixture
def edit(admin_client, saved):
    url = f"/integrations/{saved.pk}/edit/"
    fields = fields_of(admin_client.get(url))

    def post(changes, to=url):
        return admin_client.post(to, fields | changes)

    post.named = lambda ending, value: next(name for name in fields if name.endswith(ending) and value in fields[name])
    return post


def body():
    return Definition.objects.get(kind="integration").body


def test_opening_and_saving_keeps_marks_region_and_checks(edit):
    before = body()
    assert edit({}).status_code == 302
    assert body() == before


def test_one_column_of_the_region_can_be_changed_alone(edit):
    edit({edit.named("-members", BLANK): ["AP", MISSING]})
    assert body()["target"]["clear_region"][:2] == [
        TARGET["clear_region"][0],
        {"column": "book", "members": ["AP", None]},
    ]


def test_a_changed_balance_stays_by_the_entity(edit):
    edit({"check-0-tolerance": "1"})
    assert body()["checks"][0] == {"type": "balance", "by": ["entity"], "tolerance": "1"}


def test_a_refusal_is_shown_at_the_row_that_it_is_about(edit):
    form = edit({edit.named("-dimension", "Places"): ""}).context["form"]
    assert "needs a dimension" in form.target.region[0].non_field_errors()[0]
    form = edit({"check-3-within_percent": "many"}).context["form"]
    assert "plain number" in form.checks[3].non_field_errors()[0]


def test_replace_is_proposed_for_marked_columns_and_a_region_without_the_period_is_pointed_out(edit):
    url = "/integrations/editor/region/"
    assert "Use Replace" in edit({"export_mode": "merge"}, url).text
    assert "Use Replace" not in edit({}, url).text
    assert "clears the others too" in edit({"target-clear_region": ["entity"]}, url).text


def test_fixed_members_are_picked_from_the_target(edit, dw):
    dw.sql("create table facts as select 'GL' as book")
    choices = edit({}, "/integrations/choices/region-members/?column=book").json()["choices"]
    assert [choice["text"] for choice in choices] == ["GL", "(null)"]


def test_the_page_of_an_integration_tells_its_region_and_checks(admin_client, saved):
    text = " ".join(admin_client.get(saved.get_absolute_url()).text.split())
    for words in ("Children(World)", "(null)", "balances to zero per entity", "adds up to $TOTAL", "within 5%"):
        assert words in text


def test_a_dimension_that_a_region_reads_cannot_be_deleted(saved):
    with pytest.raises(RefusedError, match="used by"):
        definitions.delete(definitions.find(DIMENSION, "Places"))


@pytest.mark.parametrize(
    "target, reason",
    [
        ({}, "Replace needs a clear region"),
        ({"marks": {"entity": "a", "period": "a"}}, "listed twice"),
        ({"marks": {"colour": "a"}}, "colour"),
        ({"marks": {"entity": "a"}, "amounts": ["a"]}, "cannot be marked"),
        ({"clear_region": ["a", {"column": "a", "members": ["x"]}]}, "listed twice"),
        ({"clear_region": [{"column": "a", "members": []}]}, "length"),
        ({"clear_region": [{"column": "a", "members": ["x"], "function": "x"}]}, "either"),
    ],
)
def test_a_target_that_makes_no_sense_is_refused(define, target, reason):
    with pytest.raises(RefusedError, match=reason):
        define(target={"connection": "dw", "table": "facts"} | target, export_mode="replace")
