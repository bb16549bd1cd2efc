import json

from playwright.sync_api import expect


def test_the_link_leads_to_an_account_that_can_log_out_and_in(new_console, new_page, screenshot):
    console = new_console(workers=1)
    page = new_page(console)
    page.goto("/connections/")
    expect(page.get_by_role("heading")).to_have_text("There is no account yet")
    screenshot(page, "login-first-run")

    page.goto(console.setup_link)
    screenshot(page, "setup")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password", exact=True).fill("a long pass phrase")
    page.get_by_label("Password again").fill("a long pass phrase")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Integrations", exact=True).click()
    screenshot(page, "integrations-empty")
    page.get_by_role("button", name="ada").click()
    page.get_by_role("link", name="Change password").click()
    screenshot(page, "change-password")
    page.get_by_role("button", name="ada").click()
    page.get_by_role("button", name="Log out").click()

    page.goto("/inbox/")
    screenshot(page, "login")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("a long pass phrase")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The inbox is empty")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_toggled(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/connections/")
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "light")


def test_the_modal_works_by_keyboard_and_hands_the_focus_back(page):
    page.goto("/connections/")
    opener = page.get_by_role("button", name="Test warehouse")
    opener.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Connected to PostgreSQL")
    expect(page.locator(".modal-footer button")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(opener).to_be_focused()


def test_searching_keeps_the_focus_and_the_url(page):
    page.goto("/connections/")
    page.get_by_role("searchbox").fill("wareh")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert page.url.endswith("?q=wareh")


def test_an_expired_login_leads_to_the_login_page(page):
    page.goto("/connections/")
    page.context.clear_cookies()
    page.get_by_role("searchbox").fill("x")
    page.wait_for_url("**/login/?next=/connections/")


def test_a_failed_request_is_shown_until_it_succeeds(page, browser_errors):
    page.goto("/connections/")
    page.context.set_offline(True)
    page.get_by_role("button", name="Test warehouse").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.get_by_role("button", name="Test warehouse").click()
    expect(page.locator("#request-failure")).to_be_hidden()
    browser_errors.clear()


def test_drawing_an_option_does_not_style_the_whole_editor_anew(browser, page):
    page.goto("/integrations/add/")
    page.wait_for_load_state("networkidle")
    browser.start_tracing(page=page, categories=["devtools.timeline"])
    page.locator("#editor .ts-dropdown-content").first.evaluate(
        "(list) => { list.append(document.createElement('div')); return list.offsetHeight }"
    )
    events = json.loads(browser.stop_tracing())["traceEvents"]
    styled = [event["args"].get("elementCount", 0) for event in events if event["name"] == "UpdateLayoutTree"]
    assert 0 < max(styled) < 400  # a rule such as `:has(...) > :last-child` makes it 800 and more
