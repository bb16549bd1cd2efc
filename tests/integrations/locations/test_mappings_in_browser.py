import yaml
from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker


def exported(console, section, name):
    return next(each for each in yaml.safe_load(console.cli("export").stdout)[section] if each["name"] == name)


def test_rules_are_added_imported_tried_and_deleted(page, console, screenshot):
    page.goto("/locations/")
    page.get_by_role("button", name="Add location").click()
    page.get_by_label("Name").fill("Porto")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("No mapping rules yet")).to_be_visible()

    modal = page.locator("#modal")
    page.get_by_role("button", name="Add rule").click()
    enter(picker(modal, "Target column"), "account")
    modal.get_by_label("Type").select_option("between")
    expect(modal.get_by_text("Two bounds")).to_be_visible()
    modal.get_by_label("Source").fill("700")
    modal.get_by_label("Target", exact=True).fill("Sales")
    modal.get_by_label("Flip the sign").check()
    modal.get_by_label("Valid from").fill("2026-01-01")
    modal.get_by_role("button", name="Save").click()
    expect(modal).to_contain_text("A range needs two bounds")
    screenshot(page, "rule")
    modal.get_by_label("Source").fill("700>799")
    modal.get_by_role("button", name="Save").click()
    expect(page.locator(".rules tbody tr")).to_have_count(1)

    page.get_by_role("button", name="Import").click()
    expect(modal.get_by_label("File", exact=True)).to_be_visible()
    lines = b'0010,Cash,R1,Petty cash\n"20,30",IGNORE,R2,\n#MULTIDIM account=[6*] AND site=[PT],-Fees,R3,\n*,A*,R4,\n'
    modal.get_by_label("File", exact=True).set_input_files(
        {"name": "map.txt", "mimeType": "text/plain", "buffer": lines}
    )
    expect(modal).to_contain_text("Please choose it")
    expect(modal.get_by_role("button", name="Import")).to_be_disabled()
    pick(picker(modal, "Target column"), "account")
    expect(modal).to_contain_text("This will add 4")
    screenshot(page, "rules-import")
    modal.get_by_role("button", name="Import").click()
    expect(page.locator(".rules tbody tr")).to_have_count(5)

    trial = page.locator("#trial")
    trial.get_by_label("Value").fill("610")
    trial.get_by_label("site").fill("PT")
    trial.get_by_label("Value").press("Enter")
    expect(trial).to_contain_text("It loads as Fees")
    screenshot(page, "location")

    page.get_by_role("searchbox").fill("petty")
    expect(page.locator(".rules tbody tr")).to_have_count(1)
    page.get_by_role("button", name="Delete the rule for 0010").click()
    modal.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted 1 rule.")).to_be_visible()
    assert len(exported(console, "locations", "Porto")["mappings"]["account"]) == 4


def test_columns_are_computed_and_reordered_with_a_live_preview(page, console, screenshot):
    (console.inbox / "porto.csv").write_text("Code;Debit;Credit\nPT-10;1,50;\nPT-70;;4\nPT-99;2;\n")
    rules = [{"type": "like", "source": "?0", "target": "A*"}, {"type": "explicit", "source": "99", "target": "IGNORE"}]
    integration = {
        "name": "Porto",
        "location": "Braga",
        "source": {"files": "porto.csv"},
        "columns": [{"name": "account", "from": "Code"}],
        "target": {"connection": "dw", "table": "porto"},
        "export_mode": "append",
    }
    console.apply({"locations": [{"name": "Braga", "mappings": {"account": rules}}], "integrations": [integration]})
    page.goto("/integrations/")
    page.get_by_role("link", name="Edit Porto").click()
    sample, rows = page.locator("#sample"), page.locator(".column-row")
    expect(sample).to_contain_text('Unmapped: account "PT-10"')
    expect(rows).to_have_count(3)

    page.get_by_role("button", name="Add an expression to Code").click()
    page.get_by_label("Expression", exact=True).select_option("split")
    rows.get_by_label("Separator").fill("-")
    rows.get_by_label("Keep part").fill("2")
    page.get_by_role("button", name="Load Code once more").click()
    enter(picker(rows.nth(1), "Target name of Code"), "code")
    page.get_by_role("button", name="Add debit minus credit").click()
    expect(picker(page, "Debit column")).to_have_attribute("aria-expanded", "true")
    expect(page.locator("[name$=-credit]")).to_have_value("Credit")
    picker(page, "Debit column").blur()
    page.get_by_role("button", name="Add constant").click()
    expect(page.get_by_label("Constant", exact=True)).to_be_focused()
    page.keyboard.type("$LOCATION")
    page.get_by_role("button", name="Save").click()
    expect(rows.last).to_contain_text("Give the column a name.")
    enter(picker(rows.last, "Target name of the new column"), "site")

    rows.last.get_by_role("button", name="Move").focus()
    for _ in range(6):
        page.keyboard.press("ArrowUp")
    expect(sample.locator("tbody tr").nth(1).locator("td")).to_have_text(["valid", "Braga", "70", "A70", "PT-70", "-4"])
    rows.nth(2).locator(".grip").hover()
    page.mouse.down()
    box = rows.first.bounding_box()
    page.mouse.move(box["x"] + 30, box["y"] + 3, steps=12)
    expect(rows.first).to_contain_text("code")
    page.mouse.up()
    page.get_by_text("Reject them, and load the rest").click()
    expect(sample.locator("th").nth(1)).to_contain_text("code")
    screenshot(page, "editor-columns")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Porto")
    screenshot(page, "integration-columns")
    saved = exported(console, "integrations", "Porto")
    assert saved["on_error"] == "reject_rows"
    assert saved["columns"] == [
        {"name": "code", "from": "Code"},
        {"name": "site", "value": "$LOCATION"},
        {"name": "account", "from": "Code", "expressions": [{"op": "split", "separator": "-", "part": 2}]},
        {"name": "amount", "debit": "Debit", "credit": "Credit", "type": "decimal"},
    ]


def test_a_wide_table_makes_only_the_pickers_that_are_seen(page, erp):
    erp.sql(f"create table wide ({', '.join(f'c{number} int' for number in range(300))})")
    page.goto("/integrations/add/")
    pick(picker(page.locator("#source"), "Connection"), "erp")
    pick(picker(page, "Table or view"), "wide")
    expect(page.locator(".column-row")).to_have_count(300)
    page.get_by_text("Chosen columns", exact=True).click()
    assert page.locator("#columns .ts-wrapper").count() < 100
    page.locator(".column-row").last.scroll_into_view_if_needed()
    enter(picker(page, "Target name of c299"), "last")
    expect(page.locator("#sample th").last).to_contain_text("last")
