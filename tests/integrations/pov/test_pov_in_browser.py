from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker


def test_a_year_is_generated_loaded_and_closed_by_clicking(console, page, erp, dw, screenshot):
    erp.sql("create table closing as select n as id, make_date(2041, 6 + n, 15) as booked from generate_series(1, 4) n")
    integration = {
        "name": "Closing",
        "source": {"connection": "erp", "table": "closing"},
        "target": {"connection": "dw", "table": "closing", "key": ["id"]},
        "export_mode": "merge",
    }
    locations = [{"name": f"Closing {city}"} for city in ("Lyon", "Oslo", "Porto")]
    console.apply({"locations": locations, "integrations": [integration]})

    page.goto("/periods/")
    page.get_by_role("link", name="Generate a fiscal year").first.click()
    page.get_by_label("Year's name").fill("FY42")
    page.get_by_label("First day").fill("2041-07-02")
    page.get_by_label("Periods", exact=True).select_option("months")
    expect(page.get_by_role("alert").filter(has_text="starts on the first of a month")).to_be_visible()
    page.get_by_label("First day").fill("2041-07-01")
    page.get_by_label("An adjustment period").check()
    page.get_by_label("BegBalance and EndBalance").check()
    expect(page.get_by_role("cell", name="EndBalance-FY42").first).to_be_visible()
    screenshot(page, "pov-generate")
    page.get_by_role("button", name="Generate").click()
    expect(page.get_by_text("Generated 15 periods")).to_be_visible()
    screenshot(page, "pov-periods")
    page.get_by_role("link", name="Edit Adj-FY42").click()
    expect(page.get_by_label("Start")).to_be_hidden()
    screenshot(page, "pov-period")

    page.goto("/categories/add/")
    page.get_by_label("Name").fill("Closed")
    page.get_by_role("button", name="Save").click()

    page.goto("/applications/add/")
    page.get_by_label("Name", exact=True).fill("Consolidation")
    pick(picker(page, "Connection"), "dw")
    enter(picker(page, "Table"), "closing")
    page.get_by_role("button", name="Add plan type").click()
    page.get_by_role("button", name="Remove this plan type").nth(1).click()
    expect(picker(page, "Table")).to_have_count(1)
    pick(picker(page, "Category"), "Closed")
    pick(picker(page, "Period"), "Aug-41", typed="Aug-41")
    screenshot(page, "pov-application")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("No integration yet")).to_be_visible()
    page.goto("/defaults/")
    screenshot(page, "pov-defaults")

    page.goto("/integrations/?q=Closing")
    page.get_by_role("link", name="Edit Closing").click()
    section = page.locator("#pov")
    expect(section.get_by_label("Import mode")).to_be_hidden()
    section.get_by_role("radio", name="Standard").check()
    pick(picker(section, "Location"), "Closing Lyon")
    pick(picker(section, "Application"), "Consolidation")
    section.get_by_label("A row's period comes from").select_option("date")
    pick(picker(section, "Date column"), "booked")
    expect(section).to_contain_text("The category will be Closed, which is the default of Consolidation")
    expect(section.get_by_role("cell", name="Sep-41")).to_be_visible()
    screenshot(page, "pov-editor")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("By the date in")).to_be_visible()
    screenshot(page, "pov-integration")
    address = page.url

    page.get_by_role("button", name="Preview and run").click()
    dialog = page.locator("#modal")
    expect(dialog).to_contain_text("Aug-41, the default of Consolidation")
    pick(picker(dialog, "End period"), "Sep-41", typed="Sep-41")
    expect(dialog).to_contain_text("Aug-41 to Sep-41")
    screenshot(page, "pov-run-dialog")
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("[data-status=succeeded]").first).to_be_visible(timeout=30_000)
    assert dw.sql("select id from closing order by id") == [(2,), (3,)]

    page.goto("/locks/?category=Closed&year=FY42&q=Closing")
    page.get_by_role("checkbox", name="Jul-41", exact=True).check()
    page.get_by_role("checkbox", name="Closing Porto, Jul-41").uncheck()
    expect(page.get_by_role("checkbox", name="Jul-41", exact=True)).not_to_be_checked()
    page.get_by_role("checkbox", name="Aug-41", exact=True).check()
    page.get_by_role("button", name="Lock", exact=True).click()
    expect(page.get_by_text("Locked 5 points of view of Closed")).to_be_visible()
    screenshot(page, "pov-locks")

    page.goto(address)
    page.get_by_role("button", name="Preview and run").click()
    expect(dialog).to_contain_text("would load Closing Lyon, Closed, Aug-41, which admin locked")
