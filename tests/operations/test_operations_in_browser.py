from playwright.sync_api import expect

from config.home import Home
from tests.support.databases import query


def own_database(console):
    return Home(console.home).addresses().postgres_url("splitdeck", "splitdeck")


def test_the_workers_page_shows_who_leads_and_resumes_after_a_restore(console, page, screenshot):
    query(own_database(console), "update runs_deployment set held_since = now()")
    try:
        page.goto("/")
        page.get_by_role("status").filter(has_text="Nothing starts by itself").get_by_role("link").click()
        expect(page.locator("#workers tbody tr")).to_have_count(console.workers)
        expect(page.locator("#coordinators")).to_contain_text("Leading")
        screenshot(page, "workers")
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_text("replications go on")).to_be_visible()
        expect(page.get_by_role("button", name="Resume")).to_have_count(0)
    finally:
        query(own_database(console), "update runs_deployment set held_since = null")


def test_retention_says_what_it_would_delete_and_then_deletes_it(console, page, screenshot):
    old = """insert into runs_run (status, message, finished_at, idle, kind, name, "only", variables, remembered,
                                   started_by, cancelling, loaded)
             values ('succeeded', '', now() - interval '500 days', '0', 'undo', 'Old', '', '{}', '{}', '', false, 0)"""
    query(own_database(console), old)
    page.goto("/retention/")
    expect(page.locator("#retention-preview")).to_contain_text("No run and no archived file is ever deleted")
    page.get_by_label("Days to keep runs").fill("400")
    expect(page.locator("#retention-preview")).to_contain_text("up to 1 run")
    screenshot(page, "retention")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the retention policy")).to_be_visible()
    page.get_by_role("button", name="Clean up now").click()
    expect(page.locator("#last-sweep")).to_contain_text("Deleted 1 run and 0 archived files", timeout=30_000)
    page.get_by_label("Days to keep runs").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the retention policy")).to_be_visible()
    query(own_database(console), "update runs_deployment set last_deleted_run = 0")  # other tests retry their runs
    assert "run_days" not in console.cli("export").stdout
