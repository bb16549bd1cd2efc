import yaml
from playwright.sync_api import expect

from tests.support.boards import card, choose, expect_layout
from tests.support.pages import pick, picker


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_pipeline_is_built_by_clicking(page, console, integrations, ledger, dw, screenshot):
    console.apply({"integrations": integrations})
    dw.sql("create table balances as select 'E9' as entity, 'Jan' as period, 1.00::numeric(18,2) as amount")
    panel, preview = page.locator("#panel"), page.locator("#job-preview")
    page.goto("/pipelines/")
    page.get_by_role("link", name="Add pipeline").click()
    page.get_by_label("Code").fill("CLICKED")
    screenshot(page, "pipeline-settings")
    button(page, "Save").click()
    expect(page.get_by_text("No stages yet")).to_be_visible()
    screenshot(page, "board-empty")

    button(page, "Add stage").click()
    expect(panel.get_by_label("Name")).to_be_focused()
    panel.get_by_label("Name").fill("load")
    panel.get_by_label("Title").fill("Load")
    panel.get_by_label("Parallel").check()
    screenshot(page, "stage-panel")
    button(panel, "Save").click()
    expect(button(page, "Load")).to_be_focused()

    button(page, "Add job to Load").click()
    expect(preview).to_contain_text("Choose an integration.")
    expect(panel.get_by_label("Split method")).to_be_hidden()
    screenshot(page, "job-panel-empty")
    panel.get_by_label("Type").select_option(label="Integration with Smart Split")
    pick(picker(panel, "Integration"), "Balances")
    button(panel, "Save").click()
    expect(panel.locator(".invalid-feedback")).to_have_text("Choose the column to split on.")
    screenshot(page, "job-panel-refused")
    pick(picker(panel, "Split dimension"), "entity")
    expect(preview).to_contain_text("Balances-E3")
    expect(panel.locator(".invalid-feedback, .is-invalid")).to_have_count(0)
    panel.get_by_label("Split method").select_option(label="Group")
    panel.get_by_label("Number of groups").fill("2")
    panel.get_by_label("Export mode").select_option(label="Replace")
    expect(preview).to_contain_text("Balances-Group2")
    expect(preview).to_contain_text("Will clear")
    expect(preview).not_to_contain_text("Group3")
    screenshot(page, "job-panel")
    button(panel, "Save").click()
    expect(button(page, "Balances")).to_be_focused()
    expect(card(page, "Balances")).to_contain_text("Group by entity, 2 groups")

    [saved] = (each for each in yaml.safe_load(console.cli("export").stdout)["pipelines"] if each["code"] == "CLICKED")
    split = {"dimension": "entity", "method": "group", "groups": 2, "export_mode": "replace"}
    job = {"type": "smart_split", "integration": "Balances", **split}
    assert saved["stages"] == [{"name": "load", "title": "Load", "parallel": True, "jobs": [job]}]


def test_cards_are_edited_and_deleted(board, screenshot):
    panel, modal = board.locator("#panel"), board.locator("#modal")
    card(board, "C").click(position={"x": 250, "y": 50})
    panel.get_by_label("Title").fill("Z")
    panel.get_by_label("Sequence").fill("1")
    panel.get_by_label("Sequence").press("Enter")
    expect_layout(board, "first:ZAB second:D third:")
    expect(button(board, "Z")).to_be_focused()

    button(board, "second").click()
    panel.get_by_label("Name").fill("next")
    button(panel, "Save").click()
    expect(button(board, "next")).to_be_focused()
    choose(board, "D", "Delete")
    expect(modal).to_contain_text("from the stage next")
    button(modal, "Delete").click()
    expect(button(board, "Add job to next")).to_be_focused()
    expect(board.locator("#announcement")).to_have_text("Deleted the job D.")

    choose(board, "first", "Delete")
    expect(modal.get_by_role("listitem")).to_have_text(["Z", "A", "B"])
    screenshot(board, "board-delete-stage")
    button(modal, "Delete").click()
    expect_layout(board, "next: third:")
    expect(button(board, "Add stage")).to_be_focused()
