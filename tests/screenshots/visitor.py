"""Pictures and inspects a page, with the tabs and dialogs that its tour has not seen yet."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import Error

from tests.screenshots.inspection import findings
from tests.screenshots.routes import name_of, route_of
from tests.support.browser import open_context

DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
_ON_PHONES = ("/", "/runs/", "/runs/<int:pk>/")
_OVERLAY = ".modal.show, .offcanvas.show"
_IS_IDLE = "() => !document.querySelector('.htmx-request:not([data-poll]), .htmx-settling, .showing')"
_LINKS = """() => [...document.querySelectorAll("a[href]:not([hx-get])")]
    .filter((link) => link.origin === location.origin).map((link) => link.pathname + link.search)"""
# These posts only look, or ask first.
_OPENERS = """() => [...document.querySelectorAll(":is([hx-get], [hx-post]):is(a, button):not(:disabled)")]
    .filter((each) => /#modal|#panel/.test(each.closest("[hx-target]")?.getAttribute("hx-target")))
    .map((each) => each.getAttribute("hx-get") ?? each.getAttribute("hx-post").match(
        /.*\\/(test|dtps\\/remove)\\/$/)?.[0])
    .filter(Boolean)"""
_OPEN = """(address) => {
    const opener = document.querySelector(`:is([hx-get="${address}"], [hx-post="${address}"]):is(a, button)`);
    const included = document.querySelector(opener.closest("[hx-include]")?.getAttribute("hx-include") ?? null);
    const boxes = [...included?.querySelectorAll("tbody [type=checkbox][name]") ?? []];
    boxes.slice(0, 2).forEach((box) => box.checked || box.click());
    opener.click();
}"""


def wait_until_idle(page):
    for _ in range(2):  # a preview may wait for another
        page.wait_for_timeout(150)
        page.wait_for_function(_IS_IDLE)


class Visitor:
    def __init__(self, tour, browser):
        self.tour, self.errors = tour, []
        context = open_context(browser, tour.url, self.errors)
        context.add_cookies(tour.cookies)
        context.set_default_timeout(60_000)
        self.page = context.new_page()
        self.page.set_viewport_size(DESKTOP)

    def visit(self, address, name):
        """Returns the page's links."""
        links = []
        with self._noting_failure(address):
            self.page.goto(address)
            route, name = route_of(self.page.url), name or name_of(address)
            self.tour.reached |= {route_of(address), route}
            self._show(name, "html" if route == "/" else "main")  # the sidebar is the same on every page
            links = self.page.evaluate(_LINKS)
            self._show_variants(route, name)
            self._open_dialogs(route)
        return links

    def _show_variants(self, route, name):
        page = self.page
        if route in _ON_PHONES:
            page.set_viewport_size(PHONE)
            self._show(f"{name}-phone")
            page.set_viewport_size(DESKTOP)
        for tab in page.locator("[role=tab][aria-selected=false]:visible").element_handles():
            tab.click()
            self._show(f"{name}-{tab.get_attribute('data-tab')}")

    def _open_dialogs(self, route):
        page, section = self.page, route.split("/")[1]
        if route == "/dimensions/<int:pk>/":
            page.get_by_role("treeitem").first.press("Enter")
            page.locator("#edit-member").wait_for()
        for address in page.evaluate(_OPENERS):
            self._dialog(address, section)
        for menu in page.locator("[popovertarget]").element_handles():
            if self.tour.is_first(urlsplit(menu.get_attribute("hx-get")).path):
                menu.click()
                page.locator(":popover-open button").first.wait_for()
                for address in page.evaluate(_OPENERS):
                    self._dialog(address, section)
                page.keyboard.press("Escape")

    def _dialog(self, address, section):
        # The dialog that starts a run differs with what it runs.
        variant = f"-{section}-dialog" if address.startswith("/runs/start/") else "-dialog"
        if not self.tour.is_new(address, variant):
            return
        page, name = self.page, name_of(address) + variant
        page.evaluate(_OPEN, address)
        page.locator(_OVERLAY).wait_for()
        self.tour.reached.add(route_of(address))
        self._show(name, _OVERLAY)
        if not page.evaluate("(overlay) => !!document.activeElement.closest(overlay)", _OVERLAY):
            self._note(name, ["the focus is outside the dialog"])
        page.locator(_OVERLAY).locator(".btn-close").first.dispatch_event("click")
        page.wait_for_function("() => !document.querySelector('#modal > *, #panel > *')")

    def _show(self, name, part="main"):
        page = self.page
        wait_until_idle(page)

        def picture(theme):
            self.tour.pictures.append(path := self.tour.folder / f"{self.tour.state}-{name}-{theme}.png")
            page.screenshot(path=path, full_page=part != _OVERLAY)

        self._note(name, findings(page, part, picture))

    @contextmanager
    def _noting_failure(self, address):
        try:
            yield
        except Error as error:
            self._note(address, [f"could not be shown: {error}"])

    def _note(self, name, found):
        found, name = [*found, *self.errors], f"{self.tour.state}-{name}"
        self.errors.clear()
        self.tour.faults += [f"{name}: {each}" for each in found]
        print("\n    ".join([name, *found]), flush=True)
