"""The routes that a tour must reach: all in routes.txt, but for those that are neither a page nor a dialog."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

_HERE = Path(__file__).parent


def _lines(path):
    return [line for line in path.read_text().splitlines() if line.startswith("/")]


def _pattern(route):
    route = re.sub(r"<int:\w+>", "[0-9]+", route)
    return re.compile(re.sub(r"(?<!\?P)<[\w:]+>", "[^/]+", route))


_LEFT_OUT = re.compile("|".join(_lines(_HERE / "not_pages.txt")))
SHOWN = {
    route: _pattern(route)
    for route in _lines(_HERE.parent / "console" / "access" / "routes.txt")
    if not _LEFT_OUT.fullmatch(route)
}


def route_of(address):
    return next((route for route, pattern in SHOWN.items() if pattern.fullmatch(urlsplit(address).path)), None)


def name_of(address):
    """The same for all addresses that show one kind of page: `/runs/7/?tab=log` is runs-one-log."""
    asked = parse_qs(urlsplit(address).query)
    route = re.sub(r"\(\?P[^/]*|<[^>]*>", "one", route_of(address))
    words = " ".join([route, *asked.get("tab", ()), *sorted(asked.keys() & {"dtp", "template"})])
    return re.sub(r"\W+", "-", words).strip("-") or "dashboard"
