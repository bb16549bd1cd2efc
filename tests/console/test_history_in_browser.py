import yaml
from playwright.sync_api import expect

from tests.support.pages import pick, picker


def test_a_definition_is_exported_imported_with_a_change_and_restored(page, console, screenshot, tmp_path):
    source, target = {"connection": "erp", "table": "a"}, {"connection": "dw", "table": "tested"}
    console.apply({"integrations": [{"name": "Promoted", "source": source, "target": target, "export_mode": "append"}]})
    page.goto("/promotion/")
    pick(picker(page, "Definitions"), 'integration "Promoted"', typed="Promoted")
    expect(page.locator("#included .chip")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    sections = yaml.safe_load(download.value.path().read_text())
    sections["integrations"][0]["target"]["table"] = "promoted"
    sections["categories"] = [{"name": "Not promoted"}]
    (file := tmp_path / "definitions.yaml").write_text(yaml.safe_dump(sections))

    page.get_by_label("Definitions file").set_input_files(file)
    expect(page.locator("#arrivals ins", has_text="promoted").last).to_be_visible()
    page.get_by_label('Category "Not promoted"').uncheck()
    expect(page.get_by_text("Left out")).to_be_visible()
    screenshot(page, "promotion")
    page.get_by_role("button", name="Import the ticked ones").click()
    expect(page.get_by_text("Definitions added or changed: 1.")).to_be_visible()
    screenshot(page, "changes")

    page.get_by_role("link", name="Promoted", exact=True).first.click()
    expect(page.locator(".differences del")).to_have_text("tested")
    page.get_by_role("button", name="Restore the version before").click()
    expect(page.locator("#modal ins")).to_have_text("tested")
    screenshot(page, "change")
    page.get_by_role("button", name="Restore", exact=True).click()
    expect(page.get_by_text('Restored the integration "Promoted"')).to_be_visible()
    page.locator("main").get_by_role("link", name="Changes").click()
    expect(page.locator("#results tbody tr")).to_have_count(3)
