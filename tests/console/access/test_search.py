import pytest
from playwright.sync_api import expect

from console.access.rights import Role
from console.models import Definition
from runs.models import Run
from runs.pages import search as run_search


def hits(person, text, title):
    groups = person.browser.get("/search/", {"q": text}).context["groups"]
    return [(hit.name, hit.context) for group in groups if group.title == title for hit in group.hits]


@pytest.fixture
def admin(person):
    return person(Role.ADMINISTRATOR)


def test_a_definition_is_found_by_its_name_first_and_then_by_what_it_holds(deck, admin):
    deck.define("gl_lines", "balances", "append", name="A load", description='The "real" 100% one')
    deck.define("other", "elsewhere", "append", name="Old balances")
    deck.define("other", "elsewhere", "append", name="Balances")

    assert hits(admin, "BALANCES", "Definitions") == [
        ("Balances", ""),
        ("Old balances", ""),
        ("A load", "Target, table: balances"),
        ("P", "Stages, jobs, integration: Balances"),
    ]
    assert hits(admin, "pipeline balances", "Definitions") == [("P", "Stages, jobs, integration: Balances")]
    for text in ('"real"', "%"):
        assert hits(admin, text, "Definitions") == [("A load", 'Description: The "real" 100% one')]
    assert hits(admin, "export_mode", "Definitions") == []  # a key is not something that it says


def test_a_sealed_password_is_not_searched(deck, admin):
    sealed = Definition.objects.get(name="erp").body["sealed_password"]
    assert hits(admin, sealed[-20:], "Definitions") == []


def test_a_run_is_found_by_number_and_name_and_while_recent_by_its_error(deck, admin, monkeypatch):
    deck.define("no_such_table", "out", "append")
    first, second = deck.run("integration", "Load"), deck.run()

    assert hits(admin, f"#{first.pk}", "Runs") == [(f"Load #{first.pk}", "")]
    [(name, context)] = hits(admin, f"no_such_table #{second.pk}", "Runs")
    assert name == f"P #{second.pk}" and "no_such_table" in context
    assert f"#{first.pk}" in admin.browser.get("/runs/?q=no_such_table").text
    monkeypatch.setattr(run_search, "RECENT", 1)
    assert [name for name, _ in hits(admin, "no_such_table", "Runs")] == [f"P #{second.pk}"]
    assert f"Load #{first.pk}" in dict(hits(admin, "load", "Runs"))


def test_a_run_is_found_by_the_variables_that_its_page_shows_and_by_no_others(db, admin):
    variables = {"SITE": 'The "Oslo" one', ".pov": '{"system": {"location": 7}}'}
    run = Run.objects.create(kind="pipeline", name="P", variables=variables)
    for text in ('"oslo"', "site"):
        assert hits(admin, text, "Runs") == [(f"P #{run.pk}", 'SITE = The "Oslo" one')]
    assert hits(admin, "location", "Runs") == []


def test_a_code_is_found_among_rules_and_members(deck, admin):
    rules = {"account": [{"type": "explicit", "source": "4010", "target": "Sales"}]}
    members = [{"name": "Income"}, {"name": "Sales", "parent": "Income"}]
    deck.apply(locations=[{"name": "Oslo", "mappings": rules}], dimensions=[{"name": "Account", "members": members}])

    assert hits(admin, "sales", "Mapping rules") == [("account: 4010 → Sales", "Explicit rule of Oslo")]
    [member] = admin.browser.get("/search/?q=sales").context["groups"][-1].hits
    assert member.context == "Under Income in Account"
    assert 'value="sales"' in admin.browser.get(member.url).text


def test_search_and_links_show_only_what_is_granted(world, person, admin):
    viewer = person(Role.VIEWER, world.GRANTED)
    for text in ("secret", "cash", "dw"):
        assert "Secret" in admin.browser.get("/search/", {"q": text}).text
        assert "Secret" not in viewer.browser.get("/search/", {"q": text}).text
    assert hits(viewer, "users", "Pages") == [] != hits(admin, "users", "Pages")
    links = f"/search/links/{world.pk('OsloCube')}/"
    assert ">dw<" in admin.browser.get(links).text
    assert ">dw<" not in viewer.browser.get(links).text


@pytest.mark.parametrize(("text", "said"), [("a\0b", "Null characters"), ("a " * 9, "at most 8 words")])
def test_a_search_that_cannot_be_made_says_why(admin, text, said):
    assert said in admin.browser.get("/search/", {"q": text}).text


def test_the_keyboard_leads_from_a_table_to_its_integration_and_on_to_its_pipeline(console, page, screenshot):
    ends = {"source": {"connection": "erp", "table": "sought_lines"}, "target": {"connection": "dw", "table": "out"}}
    stage = {"name": "load", "jobs": [{"type": "integration", "integration": "Found"}]}
    console.apply(
        {
            "integrations": [{"name": "Found", "export_mode": "append", **ends}],
            "pipelines": [{"code": "FINDER", "stages": [stage]}],
        }
    )
    page.goto("/")
    page.keyboard.press("Control+k")
    expect(page.get_by_label("Find", exact=True)).to_be_focused()
    page.keyboard.type("sought_l")
    expect(page.get_by_text("Source, table: sought_lines")).to_be_visible()
    screenshot(page, "search")
    page.keyboard.press("ArrowDown")
    expect(page.locator("[data-search] a")).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Used by").click()
    expect(page.locator("#panel").get_by_role("link", name="erp")).to_be_visible()
    screenshot(page, "links")
    page.locator("#panel").get_by_role("link", name="FINDER").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("FINDER")
