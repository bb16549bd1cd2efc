from playwright.sync_api import expect

from tests.support.pages import enter, picker


def run_from_dialog(page, previewed):
    page.get_by_role("button", name="Preview and run").click()
    expect(page.locator(".forecast")).to_contain_text(previewed, timeout=30_000)
    page.get_by_role("dialog").get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("link", name="See the files")).to_be_visible(timeout=30_000)


def test_files_are_pooled_corrected_and_withdrawn_by_clicking(page, console, dw, screenshot):
    folder = console.inbox / "tills"
    folder.mkdir()
    for name, row in {"north": "N,1.50", "south": "S,2", "west": "W,oops", "with copy": "S,2"}.items():
        (folder / f"{name}.csv").write_text(f"till,amount\n{row}\n")
    columns = [{"name": "till"}, {"name": "amount", "type": "decimal"}]
    target = {"connection": "dw", "table": "tills", "amounts": ["amount"]}
    tills = {"name": "Tills", "source": {"files": "tills/north.csv"}, "columns": columns, "target": target}
    console.apply({"integrations": [tills | {"export_mode": "append"}]})
    page.goto("/integrations/?q=Tills")
    page.get_by_role("link", name="Tills", exact=True).click()
    page.get_by_role("link", name="Edit").click()
    enter(picker(page.locator("#source"), "File"), "tills/*.csv")
    expect(page.locator("#matching-files")).to_contain_text("matches 4 files")
    page.get_by_text("Reject their files").click()
    screenshot(page, "pool-editor")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Is rejected, until you say what it means")).to_be_visible()
    page.get_by_role("button", name="Preview and run").click()
    expect(page.locator(".forecast")).to_contain_text("2 files would be rejected")
    screenshot(page, "pool-preview")
    page.reload()
    run_from_dialog(page, "Files to load")
    screenshot(page, "pool-run")
    page.get_by_role("link", name="See the files").click()
    (folder / "north.csv").write_text("till,amount\nN,7\n")
    run_from_dialog(page, "has changed since it was loaded")
    page.get_by_role("link", name="See the files").click()
    screenshot(page, "pool-files")
    page.get_by_role("button", name="Replace its earlier rows").click()
    expect(page.get_by_text("The next run replaces its earlier rows.")).to_be_visible()
    run_from_dialog(page, "1 row of 1 earlier file in tills will be replaced")
    page.get_by_role("link", name="See the files").click()
    page.get_by_role("searchbox").fill("south")
    expect(page.locator("#results tbody tr")).to_have_count(2)
    page.get_by_role("button", name="See or withdraw rows").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 row in tills")
    screenshot(page, "pool-file")
    page.get_by_role("button", name="Withdraw these rows").click()
    expect(page.get_by_text("Withdrew tills/south.csv, and removed 1 row.").first).to_be_visible(timeout=30_000)
    assert dw.sql("select till, amount from tills") == [("N", 7)]
