from playwright.sync_api import expect

from tests.support.pages import pick, picker


def test_the_wizard_makes_an_object_from_a_source_table(page, erp, dw, screenshot):
    erp.sql("""create table invoices (id int, year int, region text, amount numeric(18,2), primary key (id, year));
               insert into invoices select n, 2024 + mod(n, 3), 'DE', n from generate_series(1, 30) n""")
    modal = page.locator("#modal")
    page.goto("/objects/")
    page.get_by_role("link", name="Add object").click()
    page.get_by_label("Name", exact=True).fill("Invoices")
    pick(picker(page, "Connection"), "dw")
    page.get_by_label("Name for reports").fill("invoices")
    pick(picker(page, "Source connection"), "erp")
    pick(picker(page, "Source table"), "invoices")
    expect(page.get_by_label("Column type").last).to_have_value("decimal(18,2)")
    screenshot(page, "object-structure")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".when-datastore .item")).to_have_count(2)
    screenshot(page, "object-kind")
    page.get_by_role("button", name="Next").click()

    page.get_by_role("button", name="Propose from data").click()
    expect(modal.locator("tbody .number")).to_have_text(["10", "10", "10", "0"])
    screenshot(page, "object-proposal")
    modal.get_by_role("button", name="Use these").click()
    expect(page.locator("#partitions tbody tr")).to_have_count(4)
    page.get_by_role("button", name="Add partition").click()
    modal.get_by_label("Name").fill("Old")
    pick(picker(modal, "Filter column"), "year")
    modal.get_by_label("Operator").select_option("<=")
    pick(picker(modal, "Value"), "2024")
    modal.get_by_role("button", name="Save").click()
    expect(modal.get_by_role("alert")).to_contain_text('"2024" and "Old" overlap')
    screenshot(page, "object-overlap")
    modal.get_by_label("Operator").select_option("<")
    modal.get_by_role("button", name="Save").click()
    expect(page.locator("#partitions tbody tr")).to_have_count(5)

    page.get_by_role("link", name="Next").click()
    expect(page.locator("pre")).to_contain_text('create view "public"."invoices"')
    screenshot(page, "object-review")
    page.get_by_role("button", name="Create and go to its DTPs").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Invoices")
    assert dw.sql("select count(*) from invoices") == [(0,)]
    page.get_by_role("link", name="Partitions", exact=True).click()
    page.get_by_label("Tick 2024").check()
    page.get_by_label("Tick Old").check()
    page.get_by_role("button", name="Merge").click()
    modal.get_by_role("button", name="Merge").click()
    expect(page.locator("#partitions tbody tr").first).to_contain_text("year is at most 2024")
    screenshot(page, "object-partitions")


def test_a_request_is_released_and_its_error_corrected_by_clicking(page, console, erp, dw, screenshot):
    erp.sql("create table fees (id int, amount text); insert into fees values (1, '1'), (2, 'oops'), (3, '4')")
    fees = {
        "name": "Fees",
        "kind": "datastore",
        "connection": "dw",
        "table": "fees",
        "columns": [{"name": "id", "type": "integer"}, {"name": "amount"}],
        "key": ["id"],
        "amounts": ["amount"],
        "dtps": [{"template": "Fees checked", "source": {"connection": "erp", "table": "fees"}}],
    }
    template = {"name": "Fees checked", "error_handling": "valid_no_reporting"}
    console.apply({"dtp_templates": [template], "partitioned_objects": [fees]})
    assert console.cli("run", "object", "Fees").returncode == 0
    modal = page.locator("#modal")
    page.goto("/objects/?q=Fees")
    screenshot(page, "object-list")
    page.get_by_role("link", name="Fees", exact=True).click()
    page.get_by_role("link", name="Requests", exact=True).click()
    expect(page.locator("#results tbody .status-badge")).to_have_text(["Held", "Red", "Red"])
    screenshot(page, "object-requests")
    base = page.url.removesuffix("requests/")
    page.get_by_label("Tick all").check()
    page.get_by_role("button", name="Release ticked").click()
    modal.get_by_role("button", name="Release").click()
    expect(page.locator("[data-status=succeeded]").first).to_be_visible(timeout=30_000)
    assert dw.sql("select sum(amount) from fees") == [(5,)]

    page.goto(f"{base}errors/")
    expect(page.locator("#stack tbody tr")).to_contain_text("oops")
    page.get_by_role("button", name="Correct row 1").click()
    modal.get_by_label("amount").fill("2.50")
    screenshot(page, "object-correction")
    modal.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#stack .status-badge")).to_have_text("Edited")
    screenshot(page, "object-error-stack")
    page.get_by_role("button", name="Run the error DTP").click()
    expect(page.locator("[data-status=succeeded]").first).to_be_visible(timeout=30_000)
    assert dw.sql("select sum(amount)::text from fees") == [("7.50",)]

    page.goto(f"{base}requests/")
    page.locator("#results tbody tr").last.get_by_role("link", name="Request").click()
    screenshot(page, "object-request")
    page.get_by_role("button", name="Undo").click()
    expect(modal.locator("tbody tr")).to_contain_text(["Chosen", "Later"])
    screenshot(page, "object-undo")
    page.goto(f"{base}data/?table=log")
    expect(page.locator("#results tbody tr")).to_have_count(3)
    screenshot(page, "object-data")
