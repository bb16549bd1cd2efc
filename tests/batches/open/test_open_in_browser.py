from playwright.sync_api import expect

from tests.support.drops import PERIODS, ledger_integration

DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def cash(amount):
    return f"account,amount\nCash,{amount}\n"


def test_dropped_files_are_previewed_loaded_and_fixed_by_clicking(page, console, dw, screenshot):
    period = PERIODS[0] | {"name": "Jan-51", "start": "2051-01-01", "end": "2051-01-31", "year": "FY51"}
    console.apply(
        {
            "periods": [period],
            "categories": [{"name": "Dropped"}, {"name": "Outlook"}],
            "locations": [{"name": "Bergen", "template": "BergenFormat"}],
            "integrations": [ledger_integration("BergenFormat", "Bergen", category="Dropped")],
        }
    )
    page.goto("/batches/add/")
    page.get_by_label("Name", exact=True).fill("BergenDrop")
    page.locator("#batch-form").get_by_label("Type", exact=True).select_option("open")
    page.get_by_label("Open batch directory").fill("bergen")
    page.get_by_label("Auto Create Data Rule").check()
    screenshot(page, "open-batch-definition")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("tab", name="Files")).to_be_visible()
    page.wait_for_load_state()
    address = page.url

    files = {
        "10~Bergen~Dropped~Jan-51~AR.csv": cash(5),
        "2~bergen~dropped~Jan-51~RR.csv": cash("ten"),
        "3~Bergen~Outlook~Jan-51~RR.csv": cash(7),
        "4~Bergen~Outlook~Jan-15~AA.csv": cash(1),
    }
    page.evaluate(DROP, files)
    rows = page.locator("#queued-files tbody tr")
    expect(rows).to_contain_text(
        ["Bergen / Dropped / Jan-51", "which will be created", 'no period named "Jan-15"', "10~"]
    )
    screenshot(page, "open-batch-files")
    page.get_by_role("button", name="Preview and run").click()
    expect(page.locator("#modal")).to_contain_text("3 to load, 1 to be rejected")
    page.locator("#modal").get_by_role("button", name="Run").click()
    expect(page.locator("#steps")).to_contain_text("It waits for", timeout=60_000)
    expect(page.get_by_text("1 loaded, 2 rejected, 1 waiting").first).to_be_visible(timeout=60_000)
    screenshot(page, "open-batch-run")

    page.goto(f"{address}?tab=files")
    rejected = page.locator("#rejected-files tbody tr")
    rejected.filter(has_text="Jan-15").get_by_role("button", name="Fix").click()
    page.locator("#modal").get_by_label("File name").fill("4~Bergen~Outlook~Jan-51~AA.csv")
    expect(page.locator("#name-reading")).to_contain_text("Append, Accumulate")
    screenshot(page, "open-batch-fix")
    page.get_by_role("button", name="Requeue", exact=True).click()
    expect(rejected).to_have_count(1)

    page.get_by_role("button", name="Expect a file").click()
    page.locator("#modal").get_by_label("File name").fill("*~Bergen~Forecast~*")
    screenshot(page, "open-batch-expected")
    page.locator("#modal").get_by_role("button", name="Save").click()
    expect(page.locator("#expected-files")).to_contain_text("Daily at 06:00")
    screenshot(page, "open-batch-rejected")

    rejected.get_by_role("button", name="Fix").click()
    fixed = {"name": "fixed.csv", "mimeType": "text/csv", "buffer": cash(10).encode()}
    page.get_by_label("Replace it with").set_input_files(fixed)
    page.get_by_role("button", name="Requeue", exact=True).click()
    expect(rejected).to_have_count(0)
    page.get_by_role("tab", name="Definition").click()
    page.get_by_label("Watch the folder").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the batch")).to_be_visible()
    page.goto(f"{address}?tab=files")
    expect(page.locator("#past-files").get_by_text("Loaded", exact=True)).to_have_count(4, timeout=60_000)
    assert dw.sql("select scenario, amount from ledger order by 1") == [("Dropped", 15), ("Outlook", 8)]
    expect(page.locator("#expected-files")).to_contain_text("Daily at 06:00")
    screenshot(page, "open-batch-loaded")
    console.apply({"batches": [{"name": "BergenDrop", "type": "open"}]})  # the console goes on to other tests

    page.goto("/integrations/?q=Bergen")
    page.get_by_role("link", name="Bergen_Outlook", exact=True).click()
    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Whichever an open batch or a job names")).to_be_visible()
