import yaml
from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker

INVOICE = """<?xml version="1.0"?>
<Invoice xmlns="urn:invoice:2">
  <ID>0007</ID>
  <IssueDate>2026-03-31</IssueDate>
  <Supplier><Name>Acme</Name><Address><City>Lyon</City></Address></Supplier>
  <InvoiceLine>
    <Amount currencyID="EUR">10.50</Amount><Item><Name>Nuts</Name></Item>
    <Tax code="VAT">2.10</Tax><Tax code="ECO">0.05</Tax>
  </InvoiceLine>
  <InvoiceLine><Amount currencyID="EUR">4</Amount><Item><Name>Bolts</Name></Item></InvoiceLine>
</Invoice>
"""


def test_invoices_and_their_lines_are_set_up_by_clicking(page, console, dw, screenshot):
    (console.inbox / "clicked.xml").write_text(INVOICE)
    page.goto("/inbox/file/?path=clicked.xml")
    expect(page.get_by_role("cell", name="Bolts")).to_be_visible()
    page.get_by_role("link", name="Create integration from this file").click()
    rows = page.locator("#sample tbody tr")
    expect(page.get_by_role("radio", name="InvoiceLine", exact=True)).to_be_checked()
    expect(rows.first.locator("td")).to_have_text(["0007", "10.50", "EUR", "Nuts"])

    screenshot(page, "source-xml-proposed")
    page.get_by_role("radio", name="Invoice", exact=True).check()
    expect(rows.locator("td")).to_have_text(["0007", "2026-03-31", "Acme", "Lyon"])
    pick(picker(page.locator("#columns"), "Add a path"), 'InvoiceLine[1]/Amount/@currencyID · "EUR"', typed="curr")
    expect(rows.locator("td").last).to_have_text("EUR")

    page.get_by_role("button", name="Add related table").click()
    related = page.get_by_role("group", name="Related table")
    expect(picker(related, "Repeating element")).to_have_attribute("aria-expanded", "true")
    pick(picker(related, "Repeating element"), "InvoiceLine (2 in the sample)")
    expect(related.locator("tbody tr").last.locator("td")).to_have_text(["0007", "4", "EUR", "Bolts"])
    enter(picker(related, "Add a path"), "Tax")
    expect(related.get_by_role("alert")).to_contain_text('line 8: the path "Tax" matches more than one element')
    enter(picker(related, "Add a path"), "Tax[@code='VAT']")
    expect(related.locator("tbody tr").first.locator("td").last).to_have_text("2.10")
    pick(picker(related, "Amounts"), "amount")

    pick(picker(page.locator("#target"), "Connection"), "dw")
    enter(picker(page.locator("#target"), "Table"), "clicked_invoices")
    page.locator("[name=export_mode][value=append]").check()
    page.get_by_role("button", name="Save").click()
    expect(related).to_contain_text("Choose a table, or type a name for a new one.")
    enter(picker(related, "Table"), "clicked_lines")
    expect(related.locator("tbody tr")).to_have_count(2)
    expect(rows).to_have_count(1)
    screenshot(page, "source-xml")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Related table clicked_lines")).to_be_visible()
    screenshot(page, "source-xml-saved")

    saved = next(it for it in yaml.safe_load(console.cli("export").stdout)["integrations"] if it["name"] == "clicked")
    assert saved["source"] == {"files": "clicked.xml", "record": "Invoice"}
    assert saved["related"][0]["target"] == {"table": "clicked_lines", "amounts": ["amount"]}
    console.cli("run", "integration", "clicked")
    joined = "select supplier_name, sum(amount)::text, sum(tax)::text from clicked_invoices join clicked_lines"
    assert dw.sql(f"{joined} on invoice_id = id group by 1") == [("Acme", "14.50", "2.10")]
