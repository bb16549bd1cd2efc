from playwright.sync_api import expect

from tests.support.dtps import BOOKINGS, cube
from tests.support.requests import dtp


def test_a_held_run_is_released_and_undone_on_its_page(console, page, erp, dw, screenshot):
    erp.sql(
        f"{BOOKINGS}; alter table bookings alter amount type text; update bookings set amount = 'x' where month = 2"
    )
    console.apply({"partitioned_objects": [cube(dtp(error_handling="valid_no_reporting"), name="Checked")]})
    run = console.report("run", "object", "Checked")
    assert (run["status"], dw.sql("select site from checked")) == ("held", [("ROM",)])
    page.goto(url := f"{console.url}/runs/{run['id']}/")
    expect(page.locator("#legend-held")).to_have_text("2 held")
    screenshot(page, "held-run")
    page.locator("#release-run").click()
    page.get_by_role("dialog").get_by_role("button", name="Release").click()
    expect(page.locator("#steps")).to_contain_text("Released: requests")
    assert dw.sql("select sum(amount) from checked") == [(5,)]
    page.goto(url)
    page.locator("#undo-run").click()
    expect(page.get_by_role("dialog")).to_contain_text("Undo in Checked")
    screenshot(page, "undo-requests")
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(page.locator("#steps")).to_contain_text("Undone: requests")
    assert dw.sql("select from checked") == []
