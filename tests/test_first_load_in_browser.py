from playwright.sync_api import expect

from tests.support.boards import card
from tests.support.pages import enter, pick, picker


def test_a_newcomer_clicks_from_the_first_login_to_a_green_split_run(new_console, new_page, administrator, erp):
    erp.sql("""
        create table ledger as
        select n as id, 'E' || n % 3 as entity, (n / 100.0)::numeric(18,2) as amount from generate_series(1, 300) n
    """)
    console = new_console(start=False).start()
    page = new_page(console)
    panel = page.locator("#panel")

    def press(name, scope=page):
        scope.get_by_role("button", name=name, exact=True).first.click()

    def add(section, noun):
        page.get_by_role("link", name=section, exact=True).first.click()
        page.get_by_role("link", name=f"Add {noun}").first.click()

    page.goto(console.setup_link)
    page.get_by_label("Username").fill(administrator["username"])
    for field in page.get_by_label("Password").all():
        field.fill(administrator["password"])
    press("Create and log in")

    add("Connections", "connection")
    page.get_by_label("Name").fill("Books")
    for label, key in {"Host": "host", "Port": "port", "Database": "dbname", "User": "user"}.items():
        page.get_by_label(label, exact=True).fill(erp.database.address[key])
    page.get_by_label("Password").fill(erp.database.password.text)
    press("Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Books")

    add("Integrations", "integration")
    page.get_by_label("Name", exact=True).fill("Ledger")
    pick(picker(page.locator("#source"), "Connection"), "Books")
    pick(picker(page, "Table or view"), "ledger")
    expect(page.locator("#sample tbody tr").first).to_be_visible()
    pick(picker(page.locator("#target"), "Connection"), "Books")
    enter(picker(page, "Table"), "loaded")
    expect(page.locator("#target-state")).to_contain_text("new table")
    page.get_by_role("radio", name="Append").check()
    press("Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Ledger")

    add("Pipelines", "pipeline")
    page.get_by_label("Code").fill("CLOSE")
    press("Save")
    press("Add stage")
    panel.get_by_label("Name").fill("load")
    press("Save", panel)
    press("Add job to load")
    panel.get_by_label("Type").first.select_option(label="Integration with Smart Split")
    pick(picker(panel, "Integration"), "Ledger")
    pick(picker(panel, "Split dimension"), "entity")
    expect(page.locator("#job-preview")).to_contain_text("Ledger-E2")
    press("Save", panel)
    press("Preview and run")
    press("Run")

    expect(card(page, "Ledger")).to_contain_text("3 succeeded", timeout=60_000)
    expect(page.locator("#last-run")).to_contain_text("300 rows loaded")
    page.locator("#last-run").get_by_role("link").click()
    page.get_by_role("link", name="Target rows").first.click()
    expect(page.get_by_role("cell", name="E1", exact=True).first).to_be_visible()
    assert erp.sql("select * from loaded order by id") == erp.sql("select * from ledger order by id")
