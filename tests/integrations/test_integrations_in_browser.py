import yaml
from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker


def exported(console, name):
    return next(each for each in yaml.safe_load(console.cli("export").stdout)["integrations"] if each["name"] == name)


def previewed(page):
    return page.locator("#sample tbody tr")


def test_an_integration_from_a_table_is_made_by_picking(page, console, ledger, dw, screenshot):
    dw.sql("create table balances (entity text, period text, net numeric, primary key (period, entity))")
    page.goto("/integrations/add/")
    screenshot(page, "editor-empty")
    page.get_by_label("Name", exact=True).fill("Ledger to balances")
    pick(picker(page.locator("#source"), "Connection"), "erp")
    pick(picker(page, "Table or view"), "ledger")
    expect(previewed(page)).to_have_count(4)

    page.get_by_role("button", name="Add filter").click()
    expect(picker(page, "Filter column")).to_have_attribute("aria-expanded", "true")
    pick(picker(page, "Filter column"), "entity")
    pick(picker(page, "Value"), "E1")
    expect(previewed(page)).to_have_count(1)
    page.get_by_role("button", name="Or another condition").click()
    page.get_by_label("Operator").nth(1).select_option(label="is one of")
    pick(picker(page, "Values"), "E2", typed="2")
    expect(previewed(page)).to_have_count(3)

    pick(picker(page.locator("#target"), "Connection"), "dw")
    pick(picker(page, "Table"), "balances")
    expect(page.locator("#target-state")).to_contain_text("has no column amount")
    page.get_by_text("Chosen columns", exact=True).click()
    pick(picker(page, "Target name of amount"), "net")
    expect(page.locator("#target-state")).to_contain_text("The table exists")
    expect(page.locator("#sample thead")).to_contain_text("net")
    pick(picker(page, "Amounts"), "net")

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Choose how the rows reach the target.")).to_be_in_viewport()
    page.get_by_role("radio", name="Merge").check()
    expect(page.get_by_text("Choose how the rows reach the target.")).to_be_hidden()
    page.get_by_role("button", name="Use as the key").click()
    expect(previewed(page)).to_have_count(3)
    screenshot(page, "editor-table")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ledger to balances")
    screenshot(page, "integration")
    saved = exported(console, "Ledger to balances")
    assert saved["source"]["filters"] == [
        {"column": "entity", "any": [{"op": "=", "value": "E1"}, {"op": "in", "value": ["E2"]}]}
    ]
    assert saved["columns"] == [{"name": "entity"}, {"name": "period"}, {"name": "net", "from": "amount"}]
    assert saved["target"] == {"connection": "dw", "table": "balances", "key": ["period", "entity"], "amounts": ["net"]}


def test_an_integration_starts_from_an_inbox_file(page, console, dw, screenshot):
    dw.sql("create table budget_old (a int)")
    (console.inbox / "budget.csv").write_text("Account;Month;Amount;Note\n0010;2026-01-31;1.234,50;x\n")
    page.goto("/inbox/file/?path=budget.csv")
    page.get_by_role("link", name="Create integration from this file").click()
    expect(previewed(page)).to_contain_text("1234.5")
    page.get_by_role("checkbox", name="Note").uncheck()
    expect(previewed(page).locator("td")).to_have_count(3)
    pick(picker(page, "Separator"), "Semicolon")
    pick(picker(page.locator("#target"), "Connection"), "dw")
    enter(picker(page, "Table"), "budget")
    expect(page.locator("#target-state")).to_contain_text("new table")
    page.get_by_role("radio", name="Replace").check()
    page.get_by_label("Clear region", exact=True).select_option("columns")
    pick(picker(page, "Clear region columns"), "Month")
    screenshot(page, "editor-file")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Target rows").click()
    expect(page.get_by_text("The table does not exist yet")).to_be_visible()
    screenshot(page, "rows-missing")
    saved = exported(console, "budget")
    assert saved["source"] == {"files": "budget.csv", "separator": ";"}
    assert [column["type"] for column in saved["columns"]] == ["text", "date", "decimal"]
    assert saved["target"] == {"connection": "dw", "table": "budget", "clear_region": ["Month"]}


def test_saving_one_from_yaml_changes_nothing_while_its_source_is_gone(page, console, erp, screenshot):
    filters = [
        {"column": "a b ", "op": "NOT IN", "value": ["z", "", " a,b", "z", "<i>"]},
        {"column": "two\r\nlines", "any": [{"op": "between", "value": ["", "9"]}, {"op": "is null"}]},
        {"column": "c", "op": "like", "value": "4*"},
    ]
    integration = {
        "name": "From YAML",
        "description": "\nFirst line\nsecond ",
        "source": {"connection": "erp", "table": "gone", "filters": filters},
        "columns": [{"name": "z", "from": "z"}, {"name": "y", "from": "z"}, {"name": "n", "type": "DECIMAL(9, 2)"}],
        "target": {"connection": "dw", "table": "s.t", "key": ["z", "y"], "amounts": ["n"], "clear_region": "all"},
        "export_mode": "accumulate",
    }
    console.apply({"integrations": [integration]})
    page.goto("/integrations/")
    screenshot(page, "integrations")
    page.get_by_role("link", name="Edit From YAML").click()
    expect(page.locator("#columns")).to_contain_text("cannot be listed")
    expect(page.locator("#sample")).to_contain_text("gone")
    screenshot(page, "editor-unreachable")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text('Saved the integration "From YAML".')).to_be_visible()
    assert exported(console, "From YAML") == integration

    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_role("button", name="Remove condition").nth(1).click()
    page.get_by_role("button", name="Remove condition").first.click()
    page.get_by_role("button", name="Save").click()
    page.get_by_text('Saved the integration "From YAML".').wait_for()
    assert [each["op"] for each in exported(console, "From YAML")["source"]["filters"]] == ["is null", "like"]


def test_target_rows_are_filtered_sorted_and_downloaded(page, console, dw, screenshot):
    dw.sql("create table facts as select 'E' || n % 3 as entity, n * -10.25 as amount from generate_series(1, 90) n")
    target = {"connection": "dw", "table": "facts", "amounts": ["amount"]}
    console.apply(
        {"integrations": [{"name": "Facts", "source": {"files": "f"}, "target": target, "export_mode": "append"}]}
    )
    page.goto("/integrations/")
    page.get_by_role("link", name="Target rows of Facts").click()
    pick(picker(page, "Column"), "entity")
    pick(picker(page, "Value"), "E1")
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("link", name="amount").click()
    expect(page.locator(".figures dd")).to_have_text(["30", "-13,683.75"])
    screenshot(page, "rows")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[:2] == ["entity,amount", "E1,-902.00"]
    page.get_by_role("link", name="entity is E1").click()
    expect(page.locator(".figures dd").first).to_have_text("90")


def test_leaving_the_editor_with_unsaved_changes_asks_first(page):
    page.on("dialog", lambda dialog: dialog.dismiss())
    page.goto("/integrations/add/")
    page.get_by_label("Name", exact=True).press_sequentially("Half done")
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Cancel").click(no_wait_after=True)
    expect(page.get_by_label("Name", exact=True)).to_have_value("Half done")
