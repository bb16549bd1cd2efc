import yaml
from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker


def test_marks_a_region_and_checks_are_set_by_clicking_and_the_preview_shows_what_goes(page, console, dw, screenshot):
    file = console.inbox / "close.csv"
    file.write_text("entity,period,book,amount\nUS,Jan,GL,5\nUS,Jan,GL,-5\nFR,Jan,GL,0\n")
    members = [{"name": "World"}, {"name": "US", "parent": "World"}, {"name": "FR", "parent": "World"}]
    console.apply({"dimensions": [{"name": "Countries", "members": members}]})
    page.goto("/integrations/add/?file=close.csv")
    expect(page.locator("#sample tbody tr")).to_have_count(3)
    pick(picker(page.locator("#target"), "Connection"), "dw")
    enter(picker(page, "Table"), "closing")
    expect(page.locator("#target-state")).to_contain_text("new table")
    pick(picker(page.locator("#target"), "Amounts"), "amount")
    pick(picker(page, "Entity column"), "entity")
    pick(picker(page, "Version column"), "book")
    pick(picker(page.locator("#target"), "Period column"), "period")
    pick(picker(page, "Version column"), "Not marked")
    expect(page.get_by_role("radio", name="Replace Empties")).to_be_checked()
    expect(page.locator("#region-state .chip")).to_have_text(["entity", "period"])
    page.get_by_role("button", name="Add check").click()
    page.get_by_role("button", name="Add check").click()
    expect(page.locator(".check")).to_have_count(2)
    second = page.locator(".check").last
    second.get_by_label("Check", exact=True).select_option("row_count")
    second.get_by_label("If it fails").select_option("warn")
    screenshot(page, "editor-marks")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("close")
    assert console.cli("run", "integration", "close").returncode == 0

    file.write_text("entity,period,book,amount\nUS,Jan,GL,7\n")
    page.get_by_role("button", name="Preview and run").click()
    forecast = page.locator(".forecast")
    expect(forecast.locator(".chips .chip")).to_have_text(["US · Jan", "FR · Jan"])
    expect(forecast.locator(".alert")).to_contain_text('entity = "US" is off by 7')
    screenshot(page, "forecast-region")

    page.reload()
    page.get_by_role("link", name="Edit").click()
    page.locator("#region-state .chip").first.wait_for()
    page.get_by_label("Clear region", exact=True).select_option("columns")
    expect(page.locator(".region-row")).to_have_count(2)
    entity = page.get_by_role("group", name="Region of entity")
    entity.get_by_label("Takes").select_option("function")
    pick(picker(entity, "Dimension"), "Countries")
    entity.get_by_role("button", name="Pick from the tree").click()
    page.locator("#modal").get_by_text("World", exact=True).click()
    page.locator("#member-function").select_option("Children")
    page.locator("#add-picked").click()
    pick(picker(page, "Clear region columns"), "book")
    book = page.get_by_role("group", name="Region of book")
    book.get_by_label("Takes").select_option("members")
    pick(picker(book, "Members"), "GL")
    page.get_by_role("button", name="Remove check").first.click()
    page.get_by_label("Let Replace clear rows that other integrations loaded").check()
    screenshot(page, "editor-region")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Preview and run")).to_be_visible()  # the editor has the same text
    expect(page.get_by_text("Children(World)")).to_be_visible()
    screenshot(page, "integration-region")
    [saved] = [it for it in yaml.safe_load(console.cli("export").stdout)["integrations"] if it["name"] == "close"]
    assert saved["target"]["marks"] == {"entity": "entity", "period": "period"}
    assert saved["target"]["clear_region"] == [
        {"column": "entity", "function": "Children(World)", "dimension": "Countries"},
        "period",
        {"column": "book", "members": ["GL"]},
    ]
    assert saved["target"]["allow_clearing_others"]
    assert saved["checks"] == [{"type": "row_count", "within_percent": "10", "on_failure": "warn"}]
