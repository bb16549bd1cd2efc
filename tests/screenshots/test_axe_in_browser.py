from playwright.sync_api import expect

from tests.screenshots.inspection import findings
from tests.screenshots.visitor import DESKTOP, PHONE


def test_the_main_pages_pass_axe_and_the_shell_fits_a_laptop_and_works_by_keyboard(console, page, erp, dw):
    erp.sql("create table seen as select n, n % 3 as entity from generate_series(1, 9) n")
    source, target = {"connection": "erp", "table": "seen"}, {"connection": "dw", "table": "seen"}
    job = {"type": "smart_split", "integration": "Seen", "dimension": "entity", "method": "single"}
    console.apply(
        {
            "integrations": [{"name": "Seen", "source": source, "target": target, "export_mode": "append"}],
            "pipelines": [{"code": "SEEN", "stages": [{"name": "load", "jobs": [job]}]}],
        }
    )
    run = console.report("run", "pipeline", "SEEN")["id"]
    page.set_viewport_size(DESKTOP)
    page.goto(f"/runs/{run}/")
    board = page.get_by_role("link", name="SEEN", exact=True).get_attribute("href")
    for address in (board, "/integrations/add/", "/batches/add/", "/users/"):
        page.goto(address)
        assert findings(page, "main") == [], address

    assert page.locator(".sidebar-entries").evaluate("(list) => list.scrollHeight <= list.clientHeight")
    expect(page.get_by_role("button", name="Switch between light and dark")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    page.locator("summary", has_text="Point of view").press("Enter")
    expect(page.get_by_role("link", name="Periods")).to_be_visible()
    expect(page.get_by_role("link", name="Retention")).to_be_hidden()

    page.set_viewport_size(PHONE)
    page.goto(f"/runs/{run}/?q=nothing")
    page.get_by_role("button", name="Show the menu").press("Enter")
    assert findings(page) == []
    page.goto("/connections/?q=nothing")
    page.get_by_role("link", name="show everything").focus()
    page.get_by_role("searchbox").evaluate("(box) => { box.value = ''; htmx.trigger(box.form, 'submit'); }")
    expect(page.locator("#results")).to_be_focused()
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert "button-name" in findings(page, "main > button")[0]
