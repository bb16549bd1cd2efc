from playwright.sync_api import expect

from tests.support.drops import PERIODS, ledger_integration
from tests.support.pages import pick, picker

PASSWORD = "a long way round"


def test_an_administrator_grants_a_batch_group_and_its_operator_drops_a_file_and_runs_it(
    console, page, new_page, dw, screenshot
):
    ledger = ledger_integration("BergenLedger", "Bergen", category="BergenActual")
    console.apply(
        {
            "periods": [PERIODS[0] | {"name": "Jan-41", "start": "2041-01-01", "end": "2041-01-31", "year": "FY41"}],
            "categories": [{"name": "BergenActual"}],
            "locations": [{"name": "Bergen"}],
            "integrations": [ledger],
            "batch_groups": [{"name": "Nordics"}],
            "batches": [
                {"name": "BergenDrop", "type": "open", "directory": "bergen", "group": "Nordics"},
                {"name": "NotTheirs", "type": "open", "directory": "not-theirs"},
            ],
        }
    )
    page.goto("/users/")
    page.get_by_role("link", name="Add group").click()
    page.get_by_label("Name").fill("Nordic close")
    pick(picker(page, "Batch groups"), "Nordics")
    expect(page.locator("#preview")).to_contain_text("BergenDrop")
    screenshot(page, "access-group")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Add user").click()
    page.get_by_label("Name").fill("nordic")
    page.get_by_text("Operator", exact=True).click()
    pick(picker(page, "Groups"), "Nordic close")
    for label in "Password", "Password again":
        page.get_by_label(label, exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Add user").click()
    expect(page.locator("#preview")).to_contain_text("BergenDrop")
    expect(page.locator(".ts-control .item")).to_contain_text("Nordic close")
    screenshot(page, "access-user")

    own = new_page(console)
    own.goto("/")
    own.get_by_label("Username").fill("nordic")
    own.get_by_label("Password").fill(PASSWORD)
    own.get_by_role("button", name="Log in").click()
    expect(own.locator(".sidebar-link")).to_have_text(["Dashboard", "Batches", "Runs"])
    own.get_by_role("link", name="Batches").click()
    expect(own.locator("tbody tr")).to_have_count(1)
    own.get_by_role("link", name="BergenDrop").click()
    file = {"name": "1~BergenLedger~Jan-41~RR.csv", "mimeType": "text/csv", "buffer": b"account,amount\nCash,5\n"}
    own.get_by_label("Files to upload").set_input_files(file)
    expect(own.locator("#queued-files")).to_contain_text("Through BergenLedger")
    screenshot(own, "access-operator-batch")
    own.get_by_role("button", name="Preview and run").click()
    own.get_by_role("button", name="Run", exact=True).click()
    expect(own.locator(".page-heading .status-badge")).to_have_text("Succeeded", timeout=30_000)
    assert dw.sql("select sum(amount) from ledger") == [(5,)]

    page.get_by_text("Viewer", exact=True).last.click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the user")).to_be_visible()
    own.reload()
    expect(own.locator(".page-heading").get_by_role("button")).to_have_count(0)
