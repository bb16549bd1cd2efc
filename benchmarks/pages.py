"""Every page of a full console, as following its links finds them, with the API's GETs and the common edits."""

import re
import secrets
import statistics
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from itertools import count
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

import requests

from benchmarks import full_console
from benchmarks.bench import Bench
from benchmarks.bench import bench as another_bench
from benchmarks.goals import Gap
from benchmarks.visitor import Visitor
from benchmarks.waits import PAGE_SECONDS, Waits
from tests.support.consoles import wait_for
from tests.support.crawling import Markup
from tests.support.databases import query
from tests.support.forms import fields_of

SLOWEST = 20
HTMX = {"HX-Request": "true"}
_LARGE = {
    "pipeline": ("WIDE", "SPLIT"),
    "integration": ("Ledger", "Pool", "Load 0"),
    "location": ("Chart",),
    "dimension": ("Entity",),
    "object": ("Sales",),
}
# Downloads grow with their content, and have works of their own. Moves and pickers' lists answer only a POST.
_NO_PAGE = re.compile(
    r"^/static/|/choices/|/(move|members|values|targets|names|columns)/($|\?)|download|export|\.(csv|xlsx)"
)


def pages(bench: Bench) -> None:
    with another_bench(
        bench.rows, bench.repeats, bench.interfaces
    ) as own:  # what it is filled with would slow the other works
        full_console.fill(own)
        with full_console.run_under_way(own):
            waits = time_pages(own)
    seconds = [each for listed in waits.seconds.values() for each in listed]
    quick, usual = sum(each < PAGE_SECONDS for each in seconds), statistics.quantiles(seconds, n=20)[-1]
    waits.print_slowest(f"Pages: the slowest of {len(waits.seconds):,}", SLOWEST)
    print(
        f"\n{quick / len(seconds):.1%} of {len(seconds):,} requests took under {PAGE_SECONDS * 1000:.0f} ms. "
        f"The median is {statistics.median(seconds) * 1000:.0f} ms, and the 95th percentile {usual * 1000:.0f} ms."
    )
    bench.gaps.append(Gap("Pages. The 95th percentile", usual, PAGE_SECONDS))


def time_pages(bench: Bench) -> Waits:
    waits, large = Waits(bench), _large_pages(bench)
    for who, visitor in (("", bench.visitor), ("Operator: ", _operator(bench))):
        granted = [url for url in large if not (who and url.startswith("/dimensions/"))]
        for url, headers in list(_crawl(visitor, granted, _asked_by_forms(bench, is_operator=bool(who)))):
            name = f"{who}{url}{' (poll)' * ('HX-Target' in headers)}"
            waits.time(name, partial(visitor.get, url, headers=headers, allow_redirects=False))
    for path in _api_gets(bench):
        waits.time(f"/api/v1{path}", partial(bench.visitor.api, "GET", path))
    _edits(bench, waits)
    return waits


def _crawl(visitor: Visitor, large: list[str], more: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """One address for each path, tab and leading parameter, whatever its numbers. Each large thing counts apart."""
    alike, pending = Counter[object](), deque([*large, "/"])
    for url in more:
        visitor.get(url)
        yield url, {}
    while pending:
        parts = urlsplit(url := urldefrag(pending.popleft()).url)
        asked = parse_qs(parts.query)
        own = next((each for each in large if parts.path.startswith(each)), "")
        if started := re.match(r"/runs/(?:start|of)(/\d+/)", parts.path):
            own = next((each for each in large if each.endswith(started[1])), "")
        shape = own, re.sub(r"\d+", "", parts.path), *asked.get("tab", ()), *sorted(asked.keys() - {"tab"})[:1]
        if parts.netloc or parts.scheme or _NO_PAGE.search(url) or alike[shape]:
            continue
        alike[shape] += 1
        response = visitor.session.get(visitor.url + url, allow_redirects=False)
        if response.status_code in (403, 405):  # a data- attribute names it, for an administrator's script to post to
            continue
        response.raise_for_status()
        yield url, HTMX if response.is_redirect else {}
        if response.headers.get("Content-Type", "").startswith("text/html"):
            pending += [urljoin(url, link) for link in Markup(response.text).links]
            if 'id="live-poll"' in response.text:
                yield url, HTMX | {"HX-Target": "live"}


def _large_pages(bench: Bench) -> list[str]:
    runs = "(select max(id) from runs_run where name = %s and (status = 'running') = %s)"
    latest = [("SPLIT", True), ("SPLIT", False), ("WIDE", False), ("Sales", False)]
    return [f"/{kind}s/{bench.definition_id(kind, name)}/" for kind, names in _LARGE.items() for name in names] + [
        f"/runs/{query(bench.own_database, f'select {runs}', each)[0][0]}/" for each in latest
    ]


def _asked_by_forms(bench: Bench, is_operator: bool) -> list[str]:
    """No link leads to a search, or to a far page."""
    location, dimension = bench.definition_id("location", "Chart"), bench.definition_id("dimension", "Entity")
    files, run = f"/integrations/{bench.definition_id('integration', 'Pool')}/files/", bench.visitor.latest_run()
    shared = [
        *(f"/runs/?{it}" for it in ("status=failed", "q=load+17", "q=absent", "since=2020-01-01", "page=2000")),
        *(f"/runs/{run}/?{it}" for it in ("q=M44", "order=slowest&page=100")),
        *(f"/locations/{location}/{it}" for it in ("?q=1234", "?page=1000", "try/?value=100011", "try/?value=1000107")),
        *(f"{files}?{it}" for it in ("q=1234", "page=2000")),
        "/integrations/?q=load+17",
    ]
    of_administrators = [
        *(f"/dimensions/{dimension}/{it}" for it in ("nodes/?q=M4321", "preview/?expression=Children(M7)")),
        *(f"/changes/?{it}" for it in ("q=load+17", "page=2000")),
    ]
    return shared if is_operator else shared + of_administrators


def _api_gets(bench: Bench) -> Iterator[str]:
    values = [
        {"run_id": bench.visitor.latest_run(), "kind": kind, "name": name, "path": "pool/0.csv"}
        for kind, name in (("pipeline", "WIDE"), ("object", "Sales"), ("integration", "Ledger"))
    ]
    for path, methods in bench.visitor.api("GET", "/openapi.json").json()["paths"].items():
        if "get" in methods and not _NO_PAGE.search(path):
            yield from {path.removeprefix("/api/v1").format(**each): None for each in values}


def _operator(bench: Bench) -> Visitor:
    """Is granted the large things, and every other integration."""
    name, password = f"operator-{secrets.token_hex(4)}", secrets.token_hex(16)
    granted = """select id from console_definition where kind in ('pipeline', 'location', 'object', 'batch')
                 or (kind = 'integration' and (id % 2 = 0 or name in ('Pool', 'Load 0')))"""
    bench.visitor.post(
        "/users/add/", {"username": name, "role": "operator", "password1": password, "password2": password}
    )
    query(
        bench.own_database,
        f"""with made as (insert into console_usergroup (name, has_everything) values ('{name}', false) returning id),
            joined as (insert into console_usergroup_members (usergroup_id, user_id)
                       select made.id, u.id from made, auth_user u where username = '{name}')
            insert into console_usergroup_granted (usergroup_id, definition_id) select * from made, ({granted}) d""",
    )
    operator = Visitor(bench.visitor.url)
    operator.get("/login/")
    operator.post("/login/", {"username": name, "password": password})
    if operator.get("/", allow_redirects=False).is_redirect:
        raise SystemExit("The operator could not log in.")
    return operator


def _edits(bench: Bench, waits: Waits) -> None:
    visitor, numbers = bench.visitor, count(1)
    location, dimension = bench.definition_id("location", "Chart"), bench.definition_id("dimension", "Entity")
    board, integration = bench.definition_id("pipeline", "WIDE"), bench.definition_id("integration", "Load 0")
    ((rule, member, job),) = query(
        bench.own_database,
        """select (select max(id) from integrations_mappingrule where location_id = %s),
                  (select id from integrations_dimensionmember where dimension_id = %s and name = 'M4321'),
                  (select body #>> '{stages,0,jobs,0,id}' from console_definition where id = %s)""",
        [location, dimension, board],
    )

    def save(name: str, path: str, field: str, answer: str, **more: str) -> None:
        """The field is different each time, since a save that changes nothing does less."""
        filled = fields_of(visitor.get(path)) | {"seen": ""} | more

        def post() -> requests.Response:
            return visitor.post(path, filled | {field: f"N{secrets.token_hex(4)}"}, headers=HTMX)

        for _ in range(bench.repeats):  # nobody edits again before the last change's version has been stored
            wait_for(lambda: not query(bench.own_database, "select from console_version where open_in is not null"))
            waits.time(name, post, answer, times=1)

    rules, members = f"/locations/{location}/rules", f"/dimensions/{dimension}/members"
    save("Edit a rule", f"{rules}/{rule}/edit/", "target", "HX-Refresh")
    save("Add a rule", f"{rules}/add/", "source", "HX-Refresh", target="A1")
    save("Edit a member", f"{members}/{member}/edit/", "alias", "members-changed")
    save("Add a member", f"{members}/add/?parent=M7", "name", "members-changed")
    save("Save an integration", f"/integrations/{integration}/edit/", "description", "HX-Redirect")
    save("Save a job", f"/pipelines/{board}/job/?job={job}", "title", "Saved the job")
    move = f"/pipelines/{board}/job/move/?job={job}"
    waits.time(
        "Move a card",
        lambda: visitor.post(move, {"stage": f"stage{next(numbers) % 2}", "sequence": 1}),
        '"problem": ""',
    )
    for name in _LARGE["pipeline"]:
        poll = f"/pipelines/{bench.definition_id('pipeline', name)}/changes/"
        shown = visitor.post(poll).text
        seen = {"state": re.findall(r'data-state="(\w+)"', shown), "seen": " ".join(re.findall(r'look="(\w+)"', shown))}
        waits.time(f"{poll} (poll)", partial(visitor.post, poll, seen))
