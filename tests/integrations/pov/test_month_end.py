"""What the pages propose and point out while a month-end close is set up."""

from datetime import UTC, date, datetime

import pytest

from console.models import Definition
from engine.hierarchy import Hierarchy, Member
from engine.rows.validation import member_fault
from integrations.editor.proposals import member_columns
from integrations.pov.calendar import Calendar
from integrations.pov.fiscal_year import first_years
from pipelines.job_editor.integration import named_for_periods
from runs.pages.wording import amount
from runs.schedules.outlook import outlook
from runs.schedules.timing import Timing
from tests.support.forms import fields_of

EDITOR = "/integrations/editor"


@pytest.fixture
def editor(admin_client, home, define):
    """The fields of a new integration, once the editor has read its file."""

    def opened(text, query="file=tb.csv"):
        (home.inbox / "tb.csv").write_text(text)
        fields = fields_of(admin_client.get(f"/integrations/add/?{query}")) | {"source-files": ["tb.csv"]}
        return fields | fields_of(admin_client.post(f"{EDITOR}/columns/", fields))

    return opened


def test_a_standard_load_into_a_new_table_gets_its_amount_period_and_scenario(admin_client, editor):
    fields = editor("Company,Account,Debit,Credit\n10,4000,,5.00\n") | {"target-connection": "dw", "target-table": "tb"}
    assert not admin_client.post(f"{EDITOR}/target/", fields).context["ledger"]
    fields["mode"] = "standard"
    ledger = admin_client.post(f"{EDITOR}/target/", fields).context["ledger"]
    assert (ledger.amount, ledger.entity) == ("amount", "Company")
    added = fields_of(admin_client.post(f"{EDITOR}/ledger-columns/", fields))
    fields |= added | {"column": fields["column"] + added["column"]}
    fields |= {"target-amounts": "amount", "target-mark_entity": "Company"}
    assert admin_client.post(f"{EDITOR}/sample/", fields).context["sample"].rows[0][4:] == (
        "-5.00",
        "$PERIOD",
        "$CATEGORY",
    )
    assert not admin_client.post(f"{EDITOR}/target/", fields).context["ledger"]


def test_debit_minus_credit_starts_with_the_columns_of_those_names(admin_client, editor):
    [row] = admin_client.post(f"{EDITOR}/balance/", editor("Account,CR,Dr\n1,2,3\n")).context["rows"]
    assert row.sources == ["Dr", "CR"]


def test_a_location_a_category_and_periods_are_added_without_leaving_the_editor(admin_client, editor):
    fields = editor("a\n1\n") | {"mode": "standard", "location": "Oslo", "category": "Actual"}
    assert admin_client.post(f"{EDITOR}/pov/", fields).context["unknown"] == {"location": "Oslo", "category": "Actual"}
    for adds in ("names", "calendar") * 2:
        state = admin_client.post(f"{EDITOR}/pov/add/", fields | {"adds": adds}).context
    assert not (state["unknown"] or "years" in state or "problem" in state)
    assert Calendar.read().find("previous", date.today())


def test_a_first_calendar_in_january_holds_the_december_that_is_being_closed():
    assert [each.year for each in first_years(date(2027, 1, 4))] == ["FY26", "FY27"]
    assert [each.year for each in first_years(date(2027, 2, 1))] == ["FY27"]


@pytest.mark.parametrize(("start", "name"), [("2026-01-01", "FY26"), ("2026-07-01", "FY27")])
def test_a_year_without_a_name_is_named_after_its_end(admin_client, start, name):
    admin_client.post("/periods/generate/", {"start": start, "pattern": "months"})
    assert Calendar.read().years == [name]


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        (["Entity", "Parent", "Description"], ["name", "parent", "alias"]),
        (["Entity Name", "PARENT_ENTITY", "EntityCode"], ["alias", "parent", "name"]),
        (["Code", "Name", "Parent code"], ["name", "alias", "parent"]),
        (["Child", "Parent", "Entity", "Alias"], ["name", "parent", None, None]),
        (["Entity", "Region"], [None, None]),
    ],
)
def test_a_hierarchys_columns_are_proposed_by_their_names(columns, names):
    assert list(map(member_columns(columns, "Entity").get, columns)) == names


def test_the_preview_of_members_has_their_columns_or_says_which_it_lacks(admin_client, editor):
    found = admin_client.post(f"{EDITOR}/sample/", editor("Unit,Parent Unit\nA,\n", "dimension=Unit")).context
    assert (found["sample"].columns, found.get("problem")) == (["name", "parent"], None)
    found = admin_client.post(f"{EDITOR}/sample/", editor("Unit,Region\nA,\n", "dimension=Unit")).context
    assert 'needs the column "name"' in found["problem"]


def test_a_member_in_another_letter_case_is_refused_with_its_spelling():
    accounts = Hierarchy("Account", (Member(name="Cash"),))
    assert member_fault(accounts, "CASH", False) == 'is not a member of the dimension "Account", which has "Cash"'


def test_an_amount_shows_two_decimals_or_all_that_it_has():
    assert [amount(each) for each in ("1234.5", "1.125", "7")] == ["1,234.50", "1.125", "7"]


def test_files_that_are_named_for_a_period_are_offered_for_each_period(quarter):
    paths = ["TB jan-26.csv", "TB Feb-26.csv", "$/Mar-26_tb.csv", "Jan-261.csv", "Jan-26 to Mar-26.csv"]
    assert named_for_periods(paths) == ["TB $STARTPERIOD.csv", "$$/${STARTPERIOD}_tb.csv"]


@pytest.fixture
def trial_balance(define, quarter):
    return define(
        mode="standard",
        location="Lyon",
        category="Actual",
        source={"files": "TB Jan-26.csv"},
        columns=[{"name": "entity", "from": "Company"}],
        target={"connection": "dw", "table": "facts", "marks": {"entity": "entity"}},
    )


@pytest.fixture
def split(admin_client, trial_balance):
    url = f"/pipelines/add/splitting/{trial_balance.pk}/"
    admin_client.post(url, fields_of(admin_client.get(url)))
    return Definition.objects.get(kind="pipeline")


def test_split_proposes_a_child_for_each_entity_and_a_file_for_each_period(split):
    [job] = split.body["stages"][0]["jobs"]
    assert (job["type"], job["dimension"], job["files"]) == ("smart_split", "Company", "TB $STARTPERIOD.csv")


def test_the_split_of_a_table_asks_for_no_file(admin_client, deck):
    deck.define("lines", "copied", "append")
    page = admin_client.get(f"/pipelines/add/splitting/{Definition.objects.get(name='Load').pk}/")
    assert "job_files" not in fields_of(page) and "Split by" in page.text


def test_a_schedule_warns_of_one_file_for_every_period(trial_balance, split):
    def reread(target, period):
        now = datetime(2026, 2, 20, tzinfo=UTC)
        found = outlook(Timing(repeat="monthly", day=3, at="06:00"), target, {"STARTPERIOD": period}, now)
        assert not found.refusal
        return found.reread_files

    assert reread(trial_balance, "current") == ["TB Jan-26.csv"]
    assert reread(trial_balance, "Jan-26") == reread(split, "current") == []


def test_a_schedule_is_named_after_what_it_runs(admin_client, trial_balance):
    assert fields_of(admin_client.get("/schedules/add/", {"run": trial_balance.pk}))["name"] == ["GL"]
