"""Fixtures that drive the console in Chromium."""

import secrets
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.parallel import names_files

SCREENSHOTS = Path(__file__).parents[2] / "test-results"

_SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser({username!r}, password={password!r}))
for cookie in client.cookies.values():
    print(cookie.key, cookie.value)
"""


def sign_in(console, username, password):
    """Creates an administrator, and returns the cookie of a session."""
    script = _SIGN_IN.format(username=username, password=password)
    name, value = console.manage("shell", "--no-imports", "-c", script).split()
    return {"name": name, "value": value, "url": console.url}


def launch(playwright):
    names = Path(sys.executable).with_name("chromium"), "chromium-headless-shell", "chromium"
    path = next(filter(None, map(shutil.which, names)), None)  # without any, Playwright starts its own download
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def open_context(browser, url, errors, **options):
    """Adds to `errors` those that its pages report."""

    def note(message):
        # htmx logs these two when a newer preview replaces one that is on its way. A real failure logs its own.
        if message.type == "error" and not message.text.startswith(("htmx:sendAbort", "htmx:afterRequest")):
            errors.append(f"{message.text} ({message.location['url']})")

    # A panel takes the focus when it has slid in, by which time a test would be typing.
    window = {"width": 1440, "height": 900}
    context = browser.new_context(base_url=url, viewport=window, reduced_motion="reduce", **options)
    context.set_default_timeout(15_000)
    context.on("console", note)
    context.on("weberror", lambda failure: errors.append(str(failure.error)))
    return context


@pytest.fixture(scope="session")
def browser(servers):  # installing the servers needs an event loop, so it must come before Playwright's
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def browser_errors():
    """Must be empty when the test ends. A test that provokes an error checks it and clears the list."""
    errors = []
    yield errors
    assert not errors, f"the browser reported errors: {errors}"


@pytest.fixture
def new_page(browser, browser_errors):
    """Opens a page that nobody is logged in to. Paths given to `goto` are relative to the console."""
    contexts = []

    def open_page(console):
        contexts.append(context := open_context(browser, console.url, browser_errors))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture(scope="session")
def administrator():
    return {"username": "admin", "password": secrets.token_urlsafe()}


@pytest.fixture(scope="session")
def administrator_cookie(console, administrator):
    return sign_in(console, **administrator)


@pytest.fixture
def page(console, new_page, administrator_cookie):
    """A blank page, logged in to `console`. All tests share the session: to log out, use `new_page`."""
    page = new_page(console)
    page.context.add_cookies([administrator_cookie])
    return page


@pytest.fixture
def screenshot(pytestconfig):
    """Pictures are for someone to look at, and cost more than the clicks that lead to them."""

    def save(page, name):
        if not (pytestconfig.option.screenshots or names_files(pytestconfig)):
            return
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.locator(f"html[data-bs-theme={scheme}]").wait_for()
            page.screenshot(path=SCREENSHOTS / f"{name}-{scheme}.png", full_page=True, animations="disabled")

    return save


def pytest_addoption(parser):
    parser.addoption("--screenshots", action="store_true", help="save them in test-results/, as naming files does")


@pytest.hookimpl(tryfirst=True)  # before -m chooses by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
