"""Pictures every page, tab and dialog of a scratch console, light and dark, empty and full, and says what is wrong."""

import argparse
import json
import secrets
import shutil
import sys
from urllib.parse import urlsplit

from tests.screenshots.manual import picture_the_tour
from tests.screenshots.routes import SHOWN
from tests.screenshots.tour import Tour
from tests.support.browser import SCREENSHOTS, sign_in
from tests.support.consoles import Console

FOLDER = SCREENSHOTS / "pages"
_FILL = "from tests.screenshots.filling import fill; fill()"


def tour_of(console, starts):
    tour = Tour(console.url, FOLDER, starts)
    tour.walk("new", {"login": "/login/", "setup": urlsplit(console.setup_link).path})
    tour.cookies = [sign_in(console, "admin", secrets.token_urlsafe())]
    tour.walk("empty", {"dashboard": "/"})
    named = json.loads(console.manage("shell", "--no-imports", "-c", _FILL))
    tour.walk("full", {"dashboard": "/", **named})
    tour.cookies = []
    tour.walk("full", {"login": "/login/"})
    console.cli("cancel", named["run-running"].split("/")[2])
    return tour


def picture_all_pages(console, starts):
    """Returns what is wrong."""
    if not starts:
        shutil.rmtree(FOLDER, ignore_errors=True)
    tour = tour_of(console, starts)
    print(f"\n{len(tour.pictures)} pictures are in {FOLDER}")
    missed = [] if starts else [f"{route} was not reached" for route in SHOWN if route not in tour.reached]
    return [*tour.faults, *missed] if tour.pictures else ["No page was pictured."]


def main():
    parser = argparse.ArgumentParser(prog="scripts/screenshots", description=__doc__)
    parser.add_argument("starts", nargs="*", metavar="PAGE", help="only this page and those under it, such as /runs/")
    parser.add_argument("--manual", action="store_true", help="remake the pictures in docs/images/ instead")
    options = parser.parse_args()
    console = Console(environment={"LOGNAME": "admin"})  # pages name the account that ran a command
    try:
        console.start()
        faults = picture_the_tour(console) if options.manual else picture_all_pages(console, options.starts)
    finally:
        console.remove()
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
