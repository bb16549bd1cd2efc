import re

from playwright.sync_api import expect

from tests.support.boards import card, choose, expect_layout
from tests.support.pages import enter, pick, picker

PATIENCE = 60_000


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def confirm_run(page):
    with page.expect_event("load"):
        button(page, "Run").click()


def test_routes_are_chosen_and_cards_are_copied_and_disabled(board, screenshot):
    panel = board.locator("#panel")
    button(board, "first").click()
    expect(panel.get_by_label("On Failure").locator("option")).to_have_text(
        ["Continue", "Stop", "Skip to second", "Skip to third"]
    )
    panel.get_by_label("On Failure").select_option(label="Skip to second")
    screenshot(board, "stage-routes")
    button(panel, "Save").click()
    expect(card(board, "first")).to_contain_text("On Failure: skip to second")
    choose(board, "second", "Delete")
    expect(board.locator("#board-problem")).to_contain_text("Give it another route")

    choose(board, "A", "Copy")
    expect(button(board, "Actions for the job A copy")).to_be_focused()
    expect(card(board, "A copy")).to_contain_text("Disabled")
    choose(board, "second", "Copy")
    expect_layout(board, "first:AA copyBC second:D second copy:D third:")
    choose(board, "second", "Disable")
    expect(card(board, "first")).to_contain_text("skip to second, which has nothing to run")
    button(board, "Actions for the job A copy").press("Enter")
    expect(button(board, "Run this job alone")).to_be_focused()
    screenshot(board, "board-disabled")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        board.keyboard.press(key)
    expect(card(board, "A copy")).not_to_contain_text("Disabled")

    board.get_by_role("link", name="Copy", exact=True).click()
    button(board, "Save").click()
    expect(board.get_by_role("heading", level=1)).to_have_text("Month-end close copy")
    expect_layout(board, "first:AA copyBC second:D second copy:D third:")


def test_a_failure_is_run_alone_seen_in_the_history_and_resumed(board, console, apply_board, stages, dw, screenshot):
    stages[0]["jobs"][1] = {
        "type": "sql",
        "title": "B",
        "connection": "dw",
        "statement": "insert into audit values (1)",
    }
    code = apply_board(stages)
    console.cli("run", "pipeline", code)  # the idle board notices it
    expect(board.locator("#last-run")).to_contain_text("Failed", timeout=PATIENCE)

    choose(board, "B", "Run this job alone")
    expect(board.locator("#modal-title")).to_contain_text("only the job B")
    expect(board.locator("#start-loads .card")).to_have_count(1)
    screenshot(board, "run-alone-dialog")
    confirm_run(board)
    expect(board.locator("#last-run-alone")).to_contain_text(re.compile("Failed.*Only the job B", re.S))
    expect(card(board, "A")).to_contain_text("Succeeded")
    expect(card(board, "B")).to_contain_text("Alone, in run")
    screenshot(board, "board-run-alone")

    board.get_by_role("link", name="History").click()
    row = board.get_by_role("row").filter(has_text="Failed 2 times in a row")
    expect(row.get_by_role("link")).to_contain_text(["Failed", "Failed"])
    screenshot(board, "history")
    row.get_by_role("link").last.click()
    expect(board.get_by_role("heading", level=1)).to_contain_text("only the job B")
    button(board, "Run again").click()
    expect(board.locator("#modal-title")).to_contain_text("only the job B")
    button(board.locator(".modal-footer"), "Close").click()
    board.get_by_role("link", name=code, exact=True).click()

    dw.sql("create table audit (n int)")
    with board.expect_event("load"):
        board.locator("#last-run").get_by_role("button", name="Resume").click()
    expect(board.locator("#last-run")).to_contain_text("Succeeded", timeout=PATIENCE)
    expect(board.locator(".job .status-badge")).to_have_text(["Succeeded"] * 4)
    assert dw.sql("select n from audit") == [(1,)]


def test_each_split_method_is_set_up_by_clicking(board, screenshot):
    panel, preview = board.locator("#panel"), board.locator("#job-preview")
    method, groups = panel.get_by_label("Split method"), panel.get_by_label("Number of groups")
    button(board, "A").click()
    method.select_option(label="Group")
    expect(groups).to_have_value("4")
    expect(preview).to_contain_text("Balances-Group3")

    method.select_option(label="Range")
    enter(picker(panel, "Bounds"), "E2")
    expect(groups).to_have_value("")
    expect(preview.locator(".child-bars tbody tr")).to_have_count(2)
    screenshot(board, "split-range")

    method.select_option(label="Auto")
    pick(picker(panel, "Cut a member that is too large by"), "period")
    expect(preview.locator(".child-bars tbody tr")).not_to_have_count(2)
    screenshot(board, "split-auto")

    method.select_option(label="Custom (Pattern)")
    for label, value in (("FT10", "Like E*"), ("Wrong", "E9"), ("FT2", "List E2")):
        button(panel, "Add a label").click()
        board.keyboard.type(label)
        board.keyboard.press("Tab")
        board.keyboard.type(value)
    button(panel, "Save").click()
    expect(panel.locator(".invalid-feedback")).to_contain_text('The value of "Wrong"')
    screenshot(board, "split-pattern-refused")
    panel.locator(".field-row:visible").filter(has=board.locator("[value=Wrong]")).get_by_role("button").click()
    expect(preview.locator(".child-bars tbody tr")).to_contain_text(["Balances-FT2", "Balances-FT10"])
    screenshot(board, "split-pattern")
    button(panel, "Save").click()
    expect(card(board, "A")).to_contain_text("Custom (Pattern) by entity, 2 labels")
    button(board, "A").click()
    expect(panel.locator(".field-row:visible input:visible").first).to_have_value("FT2")


def test_functions_follow_the_hierarchy_and_period_offers_only_its_methods(board, console, integrations, screenshot):
    source = integrations[0]["source"] | {"period_code_column": "period", "dimensions": {"entity": "Board group"}}
    members = [{"name": "All"}, *({"name": name, "parent": "All"} for name in ("E1", "E2", "E3"))]
    integration = integrations[0] | {"name": "By period", "source": source}
    console.apply({"dimensions": [{"name": "Board group", "members": members}], "integrations": [integration]})
    panel, preview = board.locator("#panel"), board.locator("#job-preview")
    method = panel.get_by_label("Split method")
    button(board, "A").click()
    pick(picker(panel, "Integration"), "By period")
    panel.get_by_label("Use fully qualified names").check()
    expect(preview).to_contain_text(re.compile(r"All\W+E1"))
    method.select_option(label="Custom-Functions")
    button(panel, "Add a label").click()
    panel.get_by_placeholder("Label").fill("Everyone")
    panel.get_by_role("textbox", name="Value", exact=True).fill("ILvl0Descendants(All)")
    expect(preview).to_contain_text("By period-Everyone")
    screenshot(board, "split-functions")
    pick(picker(panel, "Split dimension"), "Period")
    expect(method).to_have_value("single")
    expect(method.locator("option:enabled")).to_have_text(["Single", "Group"])
    expect(button(panel, "Add a label")).to_be_hidden()
    pick(picker(panel, "Split dimension"), "Year")
    expect(panel.locator("#allowed-methods")).to_have_text("Year can be split only by Single.")
    screenshot(board, "split-year")
