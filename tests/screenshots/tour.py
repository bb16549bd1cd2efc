"""Follows a console's links in a few browsers at once, and sends a visitor to each kind of page."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Queue

from playwright.sync_api import sync_playwright

from tests.screenshots.routes import name_of, route_of
from tests.screenshots.visitor import Visitor
from tests.support.browser import launch

BROWSERS = 4


class Tour:
    def __init__(self, url, folder, starts=()):
        """With `starts`, only addresses that begin so are shown."""
        self.url, self.folder, self.starts = url, folder, tuple(starts)
        self.cookies, self.pictures, self.faults = [], [], []
        self.reached, self._seen, self._lock = set(), set(), threading.Lock()

    def walk(self, state, named):
        """Every page that links lead to. `named` addresses are shown even if another of their route has been."""
        self.state, self._pending = state, Queue()
        for name, address in [*named.items(), *(("", start) for start in self.starts if self.cookies)]:
            self._add(address, name)
        with ThreadPoolExecutor(BROWSERS) as pool:
            for each in [pool.submit(self._visit_pending) for _ in range(BROWSERS)]:
                each.result()

    def is_new(self, address, variant=""):
        return bool(route_of(address)) and self.is_first(name_of(address) + variant)

    def is_first(self, key):
        with self._lock:
            is_first = (self.state, key) not in self._seen
            self._seen.add((self.state, key))
            return is_first

    def _add(self, address, name=""):
        if address.startswith(self.starts or "/") and (self.is_new(address) or name):
            self._pending.put((address, name))

    def _visit_pending(self):
        with sync_playwright() as playwright:
            visitor = None
            while self._pending.unfinished_tasks:
                with suppress(Empty):
                    address, name = self._pending.get(timeout=0.5)
                    try:
                        visitor = visitor or Visitor(self, launch(playwright))
                        for link in visitor.visit(address, name):
                            self._add(link)
                    finally:
                        self._pending.task_done()
