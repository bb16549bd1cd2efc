import secrets

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.boards import card
from tests.support.jobs import job, sql
from tests.support.pages import enter, pick, picker


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, label):
    return scope.get_by_label(label, exact=True).filter(visible=True)


@pytest.fixture
def code():
    return f"JOBS_{secrets.token_hex(3)}"


@pytest.fixture
def open_board(page, console, code, cells):
    def open_board(jobs, variables):
        inner = {
            "code": f"{code}_INNER",
            "variables": {"WHO": "x"},
            "stages": [{"name": "a", "jobs": [sql("select $WHO")]}],
        }
        own = {"code": code, "variables": variables, "stages": [{"name": "Close", "jobs": jobs}]}
        console.apply({"pipelines": [inner, own]})
        page.goto(f"/pipelines/?q={code}")
        page.get_by_role("link", name=code, exact=True).click()
        page.wait_for_url("**/pipelines/*/")

    return open_board


def saved(console, code):
    return next(each for each in yaml.safe_load(console.cli("export").stdout)["pipelines"] if each["code"] == code)


def test_each_job_type_is_added_by_clicking(page, console, open_board, code, screenshot):
    open_board([], {"ENTITY": "E1"})
    panel, preview = page.locator("#panel"), page.locator("#job-preview")

    def add(label, has_connection=True):
        button(page, "Add job to Close").click()
        field(panel, "Type").select_option(label=label)
        if has_connection:
            pick(picker(panel, "Connection"), "dw")

    def save(name, previewed):
        expect(preview).to_contain_text(previewed)
        screenshot(page, f"job-{name}")
        button(panel, "Save").click()
        expect(panel).to_be_hidden()

    add("Clear")
    pick(picker(panel, "Table"), "cells")
    expect(preview).to_contain_text("Say what to clear")
    button(panel, "Add column").click()
    pick(picker(panel, "Column"), "entity")
    pick(picker(panel, "Members"), "E2")
    save("clear", "It would clear 2 of the table's 4 rows.")

    add("SQL statement")
    field(panel, "Statement").fill("update cells set amount = 0\nwhere entity = $ENTIT")
    button(panel, "Save").click()
    expect(panel.locator(".invalid-feedback")).to_contain_text("$ENTIT is not a variable")
    field(panel, "Statement").fill("update cells set amount = 0\nwhere entity = $ENTITY")
    save("sql", '$ENTITY is "E1"')

    add("Check")
    pick(picker(panel, "Table"), "cells")
    pick(picker(panel, "Amount"), "amount")
    field(panel, "Expected value").fill("7")
    save("check", "It would fail. The total of amount in cells is 1,213.50")

    add("Set variable", has_connection=False)
    enter(picker(panel, "Variable"), "LAST")
    field(panel, "Set it to").select_option(label="The result of a query")
    pick(picker(panel, "Connection"), "dw")
    field(panel, "Query").fill("select max(period) from cells")
    save("set-variable", '$LAST would be "Jan"')

    add("Export to file")
    pick(picker(panel, "Table"), "cells")
    field(panel, "To the file").fill(f"{code}/$LAST.xlsx")
    save("export", "It needs a value for $LAST")

    add("File operation", has_connection=False)
    field(panel, "Operation").select_option(label="Move")
    enter(picker(panel, "Files"), f"{code}/*.xlsx")
    field(panel, "To the folder").fill(f"{code}/sent")
    save("file-operation", "The inbox has no file")

    add("Run something else", has_connection=False)
    pick(picker(panel, "What to run"), f"Pipeline {code}_INNER")
    button(panel, "Give a variable").click()
    pick(picker(panel, "Given variable"), "WHO")
    field(panel, "Given value").fill("$ENTITY")
    save("run", "Runs 1 job")

    expect(card(page, "Clear cells")).to_contain_text("entity: E2")
    before = saved(console, code)
    assert before["stages"][0]["jobs"][0] == job(
        "clear", table="cells", region=[{"column": "entity", "members": ["E2"]}]
    )
    for title in page.locator(".job .card-name").all():
        title.click()
        button(panel, "Save").click()
        expect(panel).to_be_hidden()
    assert saved(console, code) == before

    button(page, "Preview and run").click()
    expect(page.locator("#modal")).to_contain_text('It is planned once "Set LAST" has set $LAST.')
    expect(page.locator("#modal .spinner-border")).to_have_count(0)
    screenshot(page, "jobs-run-dialog")
    button(page.locator("#modal"), "Run").click()
    expect(card(page, f"{code}_INNER")).to_contain_text("Succeeded", timeout=60_000)
    expect(card(page, f"Move {code}/*.xlsx")).to_contain_text(f"{code}/sent/Jan.xlsx")
    screenshot(page, "jobs-board")
    card(page, "Clear cells").get_by_role("link", name="Succeeded").click()
    expect(page.locator("#figures")).not_to_contain_text("Rows")
    screenshot(page, "jobs-run")


def test_the_run_dialog_asks_for_the_variables_that_were_declared(page, console, open_board, code, screenshot):
    check = job("check", query="select sum(amount) from cells where entity = $ENTITY", must="equal", value="10.50")
    open_board([check], {"ENTITY": ""})
    (console.inbox / f"{code}.csv").write_text("a\n")
    page.get_by_role("link", name="Edit", exact=True).click()
    rows, modal = page.locator(".field-row"), page.locator("#modal")
    field(rows, "Label").fill("Company")
    field(rows, "Kind").select_option(label="List")
    for value in ("E1", "E2"):
        enter(picker(rows, "Values"), value)
    field(rows, "Required").check()
    for name, kind in {"note": "Text", "FILE": "File in the inbox"}.items():
        button(page, "Add variable").click()
        field(rows.last, "Variable").fill(name)
        field(rows.last, "Kind").select_option(label=kind)
    screenshot(page, "pipeline-variables")
    button(page, "Save").click()

    button(page, "Preview and run").click()
    shown = modal.locator("#start-form").element_handle()
    button(modal, "Run").click()
    shown.wait_for_element_state("hidden")  # the refusal brings a new form
    expect(modal).to_contain_text("Company (ENTITY) is required")
    field(modal, "Company (ENTITY)").select_option("E2")
    pick(picker(modal, "FILE"), f"{code}.csv")
    field(modal, "NOTE").fill("<b>late</b>")
    field(modal, "NOTE").blur()
    expect(modal).to_contain_text("It would fail. The query gives 1,196.00")
    screenshot(page, "variables-run-dialog")
    button(modal, "Run").click()
    card(page, "Check a query").get_by_role("link", name="Failed").click()
    expect(page.locator(".chip")).to_contain_text([f"FILE = {code}.csv", "NOTE = <b>late</b>", "ENTITY = E2"])
    screenshot(page, "jobs-run-failed")
    page.get_by_role("link", name="Edit the job").click()
    expect(field(page.locator("#panel"), "Expected value")).to_have_value("10.50")
