"""A user of the console's pages and API, over HTTP."""

import re
import secrets
import time
from collections.abc import Mapping
from typing import Any

import requests

from tests.support.consoles import Console

API_POLL_SECONDS = 0.1
_POLL = re.compile(r'id="live-poll"[^>]*hx-trigger="every (\d+)ms"')


class Visitor:
    def __init__(self, url: str) -> None:
        self.url = url
        self.session = requests.Session()
        self.session.trust_env = False  # a proxy would be timed too
        self.token = ""

    @classmethod
    def administrator(cls, console: Console) -> "Visitor":
        """The console's first account."""
        visitor, password = cls(console.url), secrets.token_hex(16)
        visitor.get(link := console.setup_link.removeprefix(console.url))
        visitor.post(link, {"username": "bench", "password1": password, "password2": password})
        issued = visitor.post("/tokens/", {"name": "Bench", "days": 30}).text
        visitor.token = re.findall(r"splitdeck_[\w-]{43}", issued)[0]
        return visitor

    def get(self, path: str, **options: Any) -> requests.Response:
        return self.request("GET", path, **options)

    def post(self, path: str, data: Mapping[str, object] | None = None, **options: Any) -> requests.Response:
        token = next(cookie.value for cookie in self.session.cookies if "csrf" in cookie.name)
        return self.request("POST", path, data={"csrfmiddlewaretoken": token, **(data or {})}, **options)

    def api(self, method: str, path: str, **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}", **options.pop("headers", {})}
        return self.request(method, f"/api/v1{path}", headers=headers, **options)

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self.session.request(method, self.url + path, **options)
        if not response.ok:
            raise SystemExit(f"{method} {path} answered {response.status_code}: {response.text[:500]}")
        return response

    def latest_run(self) -> int:
        return next((run["id"] for run in self.api("GET", "/runs?limit=1").json()["items"]), 0)

    def run_by_api(self, kind: str, name: str, variables: Mapping[str, str]) -> None:
        report = self.api("POST", "/runs", json={"kind": kind, "name": name, "variables": variables}).json()
        while report["status"] in ("waiting", "running"):
            time.sleep(API_POLL_SECONDS)
            report = self.api("GET", f"/runs/{report['id']}").json()
        _require_success(report)

    def run_by_page(self, path: str, data: Mapping[str, object] | None = None) -> None:
        """From the click that starts a run until its page shows the end. It polls as often as the page says."""
        page = self.post(path, data)
        run = page.url.removeprefix(self.url)
        if not re.fullmatch(r"/runs/\d+/", run):
            raise SystemExit(f"{path} started no run: {page.text[:2000]}")
        while poll := _POLL.search(page.text):
            time.sleep(int(poll[1]) / 1000)
            page = self.get(run, headers={"HX-Request": "true", "HX-Target": "live"})
        _require_success(self.api("GET", run.rstrip("/")).json())


def _require_success(report: dict[str, Any]) -> None:
    if report["status"] not in ("succeeded", "warning"):
        raise SystemExit(f"Run {report['id']} is {report['status']}: {str(report)[:2000]}")
