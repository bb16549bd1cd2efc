from playwright.sync_api import expect

from tests.support.pages import enter, pick, picker

OUTLINE = """Code;Rolls up to;Alias;Shared
Oslo;Nordics;;
Turku;Nordics;Åbo;
Nordics;Group;Northern Europe;
Lima;Group;;
Group;;;
Ports;;;
Oslo;Ports;;yes
"""


def member(page, name):
    return page.get_by_role("treeitem", name=name, exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def add_row(page, adding, field, column):
    button(page, adding).click()
    expect(picker(page, field)).to_have_attribute("aria-expanded", "true")
    pick(picker(page, field), column)


def run(page, preview):
    button(page, "Preview and run").click()
    expect(page.locator("#modal")).to_contain_text(preview, timeout=15_000)
    return page.locator("#modal .btn-primary")


def expect_success(page, text):
    expect(page.locator(".page-heading [data-status=succeeded]")).to_be_visible(timeout=30_000)
    expect(page.locator("main")).to_contain_text(text)


def test_a_dimension_is_loaded_from_a_file_and_edited_in_its_tree(page, console, screenshot):
    (console.inbox / "sites.csv").write_text(OUTLINE)
    page.goto("/dimensions/")
    button(page, "Add dimension").click()
    page.get_by_label("Name").fill("Sites")
    page.keyboard.press("Enter")
    expect(page.get_by_role("tree")).to_contain_text("No members yet")

    page.get_by_role("link", name="Load members").click()
    page.locator("#source .segments").get_by_text("File", exact=True).click()
    pick(picker(page, "File"), "sites.csv")
    pick(picker(page, "Target name of Code"), "name")
    pick(picker(page, "Target name of Rolls up to"), "parent")
    expect(page.locator("#sample thead")).to_contain_text("parent")
    screenshot(page, "editor-members")
    button(page, "Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Load Sites", timeout=15_000)
    screenshot(page, "integration-members")
    start = run(page, "7 added")
    screenshot(page, "start-members")
    start.click()
    expect_success(page, "7 added")
    screenshot(page, "run-members")

    page.goto("/dimensions/")
    page.get_by_role("link", name="Sites").click()
    expect(member(page, "Group")).to_be_visible()
    page.get_by_label("Search members").press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(member(page, "Nordics")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#member")).to_contain_text("Northern Europe")
    button(page, "Add child").click()
    page.get_by_label("Name", exact=True).fill("Visby")
    page.keyboard.press("Enter")
    expect(member(page, "Nordics").get_by_role("treeitem")).to_have_count(3)
    expect(member(page, "Visby")).to_have_attribute("aria-selected", "true")

    button(page, "Edit or move").click()
    pick(picker(page, "Parent"), "Ports")
    screenshot(page, "member-edit")
    button(page, "Save").click()
    expect(member(page, "Ports").get_by_role("treeitem")).to_have_count(2)
    member(page, "Ports").get_by_text("Ports").click()
    button(page, "IChildren").click()
    expect(page.locator("#selected-members")).to_contain_text("3 members")
    screenshot(page, "dimension")

    member(page, "Visby").click()
    expect(page.locator("#member h2")).to_have_text("Visby")
    button(page, "Edit or move").click()
    pick(picker(page, "Parent"), "None: it is at the top")
    button(page, "Save").click()
    expect(page.locator("[role=tree] > li")).to_have_count(3)

    page.get_by_label("Search members").fill("åbo")
    expect(page.get_by_role("treeitem")).to_have_count(1)
    member(page, "Turku").click()
    expect(page.locator("#member h2")).to_have_text("Turku")
    button(page, "Delete member").click()
    button(page.locator("#modal"), "Delete").click()
    expect(page.get_by_role("tree")).to_contain_text("No name or alias")


def test_a_load_is_filtered_from_the_tree_validated_and_converted(page, console, erp, dw, screenshot):
    erp.sql("""
        create table takings (shop text, day date, currency text, amount numeric(18,2));
        insert into takings values ('Oslo', '1991-04-02', 'NOK', 100), ('Lima', '1991-04-02', 'PEN', 5),
            ('North', '1991-04-02', 'NOK', 100), ('Elsewhere', '1991-04-02', 'NOK', 1)
    """)
    shops = [{"name": "North"}, {"name": "Oslo", "parent": "North"}, {"name": "Lima"}]
    source, target = {"connection": "erp", "table": "takings"}, {"connection": "dw", "table": "takings"}
    integration = {"source": source | {"period_column": "day"}, "target": target | {"amounts": ["amount"]}}
    console.apply(
        {
            "periods": [{"name": "Apr-91", "start": "1991-04-01", "end": "1991-04-30", "year": "FY91"}],
            "dimensions": [{"name": "Shops", "members": shops}],
            "integrations": [{"name": "Takings", "export_mode": "append", **integration}],
        }
    )
    page.goto("/exchange-rates/")
    button(page, "Add rate table").click()
    page.get_by_label("Name").fill("Bank")
    page.keyboard.press("Enter")
    button(page, "Add rate").click()
    pick(picker(page, "Period"), "Apr-91")
    for label, text in {"From currency": "NOK", "To currency": "DEM", "Average": "0.25", "Ending": "0.26125"}.items():
        page.get_by_label(label).fill(text)
    screenshot(page, "rate-edit")
    button(page, "Save").click()
    expect(page.locator("#results")).to_contain_text("0.26125")
    screenshot(page, "rates")

    page.goto("/integrations/?q=Takings")
    page.get_by_role("link", name="Edit Takings").click()
    add_row(page, "Bind a column", "Bound column", "shop")
    pick(picker(page.locator("#bindings"), "Dimension"), "Shops")
    add_row(page, "Add filter", "Filter column", "shop")
    page.get_by_label("Operator").select_option("members")
    button(page, "Pick from the tree").click()
    member(page, "North").click()
    page.get_by_label("Of the selected member").select_option("Children")
    expect(page.locator("#picked-members")).to_contain_text("Oslo")
    screenshot(page, "member-pick")
    button(page.locator("#modal"), "Add").click()
    expect(page.locator("#sample tbody tr")).to_have_count(1)

    add_row(page, "Validate a column", "Validated column", "shop")
    pick(picker(page.locator("#validations"), "Dimension"), "Shops")
    for choice in ("Bank", "No conversion", "Bank"):
        pick(picker(page.locator("#currency"), "Rate table"), choice)
        expect(picker(page, "Currency column")).to_have_count(int(choice == "Bank"))
    pick(picker(page, "Currency column"), "currency")
    pick(picker(page, "Target currency"), "DEM")
    button(page, "Another rate type for some accounts").click()
    enter(picker(page, "Account patterns"), "O*")
    button(page, "Save").click()
    expect(page.locator("#currency")).to_contain_text("needs the account column", timeout=15_000)
    pick(picker(page, "Account column"), "shop")
    expect(page.locator("#sample")).to_contain_text("26.13")
    screenshot(page, "editor-currency")
    button(page, "Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Takings", timeout=15_000)
    screenshot(page, "integration-currency")
    start = run(page, "1 row holds a value")
    screenshot(page, "start-unknown-members")
    start.click()
    expect_success(page, '"Elsewhere"')
    assert dw.sql("select shop, currency, amount::text from takings") == [("Oslo", "DEM", "26.13")]
