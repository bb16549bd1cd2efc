"""Walks every route as each role and as nobody. routes.txt says who may use each, apart from the product's rules."""

import json
import re
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse

from console.access.rules import RULES
from console.kinds import KINDS
from console.models import Definition, UserGroup
from dtp.requests.monitor import Requests
from runs.models import ChildLoad

ROLES = ["nobody", "viewer", "operator", "administrator"]
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
SECRETS = re.compile("secret(?!s)|777,?777", re.IGNORECASE)
NO_ID = "00000000-0000-0000-0000-000000000000"
# The definition that `pk` stands for, by how the route begins. The first that fits counts.
NAMED = {
    "/runs/of/": "{side}Ledger",
    "/runs/start/": "{side}Ledger",
    "/integrations/<int:pk>/files/": "{side}Pool",
    "/integrations/<int:pk>/rows/": "{side}Pool",
    "/integrations/<int:pk>/children/": "{side}Split",
    "/integrations/": "{side}Ledger",
    "/locations/": "{side}",
    "/pipelines/": "{code}",
    "/batches/groups/": "{side}Group",
    "/batches/": "{side}Drop",
    "/objects/": "{side}Cube",
    "/replications/<int:pk>/": "{side}Copy",
    "/search/links/<int:pk>/": "{side}Cube",
}
# What is posted to these cannot be rolled back, so it is sent only where it must be refused.
LASTING = ("/pipelines/demo/", "/logout/", "/workers/resume/")


def routes(patterns=None, start="/", namespace=""):
    """Each with its name."""
    for each in patterns or get_resolver().url_patterns:
        route = start + str(each.pattern).removeprefix("^")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, route, each.namespace or namespace)
        else:
            yield route, f"{namespace}:{each.name}"


def expected():
    """For each route: the least role that reads, the least that writes, and whether it needs a grant."""
    found, rule = {}, None
    for line in Path(__file__).with_name("routes.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(\w+) reads, (\w+) writes(, if granted)?\]", line):
            rule = heading.groups()
        elif line.startswith("/"):
            found[line] = rule
    return found


def test_every_route_is_known_and_every_rule_has_its_route():
    assert set(dict(routes())) == set(expected()), "say in routes.txt who may use each route"
    assert RULES.keys() <= {name for _, name in routes()}


def addresses(world, side):
    """Each route, for real objects of one side."""
    run = world.run_of(side.upper())
    others = {"runs": run, "users": User.objects.first(), "user_groups": UserGroup.objects.first()}
    others |= {kind.section: Definition.objects.filter(kind=kind.name).first() for kind in KINDS.values()}
    request = Requests(f"{side}Cube")[:1][0].id
    values = {
        "child_pk": ChildLoad.objects.filter(load__step__run=run).first().pk,
        **dict.fromkeys(("run_id", "job_id"), run.pk),
        **dict.fromkeys(("path", "name"), f"{side}.csv"),
        **dict.fromkeys(("key", "id"), NO_ID),
        "kind": "location",
        "ending": "csv",
        "remedy": "adopt",
        "token": "1-00000000",
    }
    for route, name in dict(routes()).items():
        named = next((name for start, name in NAMED.items() if route.startswith(start)), "")
        other = others.get(name.partition(":")[0])
        own = {"pk": world.pk(named.format(side=side, code=side.upper())) if named else other.pk if other else 0}
        own |= {"name": side} if "<kind>" in route else {}
        own |= {"id": request} if "<int:id>" in route else {}
        parts = re.split(r"<(?:\w+:)?(\w+)>", re.sub(r"\(\?P<token>.*\)", "<token>", route))
        url = "".join(str((values | own).get(part, 1)) if at % 2 else part for at, part in enumerate(parts))
        assert resolve(url).route.count("/") == route.count("/") - 1
        yield route, url + f"?path={side}.csv&size=1&replace=true" * (route == "/inbox/upload/")


def answer(client, method, url, body=None):
    """Its status, where it leads and its text. What it did to the console's database is undone."""
    with transaction.atomic():
        response = client.generic(method, url, json.dumps(body) if body else "", "application/json")
        text = response.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    return response.status_code, response.get("Location", ""), text


def calls(world, rules):
    """Every method of every route, for what is granted, and again for what is not if that matters."""
    for side in "Secret", "Oslo":
        bodies = {
            "/api/v1/runs": {"kind": "pipeline", "name": side.upper()},
            "/aif/rest/V1/jobs": {"jobType": "pipeline", "jobName": side.upper()},
        }
        for route, url in addresses(world, side):
            for method in METHODS:
                body = bodies.get(route) if method == "POST" else None
                if side == "Oslo" or rules[route][2] or body:
                    yield side, route, method, url, body


@pytest.mark.long
def test_each_role_gets_from_every_route_what_it_may_and_no_more(world, person, caplog):
    caplog.set_level("ERROR", "django.request")  # each refusal would format a traceback
    people = {role: person(role, world.GRANTED) for role in ROLES[1:]}
    rules, nobody, wrong, seen = expected(), Client(), [], 0
    for side, route, method, url, body in calls(world, rules):
        reads, writes, needs_grant = rules[route]
        is_api = reads != "nobody" and not getattr(resolve(urlsplit(url).path).func, "login_required", True)
        for role in ROLES if side == "Oslo" else ("viewer", "operator"):
            has_role = ROLES.index(role) >= ROLES.index(reads if method in ("GET", "HEAD") else writes)
            may = has_role and side == "Oslo"
            if may and not is_api and (method not in ("GET", "POST") or (method == "POST" and route in LASTING)):
                continue  # a page that takes another method treats it as one of these
            if reads == "administrator" and not is_api and role != "operator" and method not in ("GET", "POST"):
                continue  # what is refused to an operator needs no further proof for lesser roles
            if is_api and ".csv" in url:
                world.deck.write(f"{side}.csv", "account,amount\nCash,1\n")  # a call may have deleted it
            client = nobody if role == "nobody" else people[role].script if is_api else people[role].browser
            status, location, text = answer(client, method, url, body)
            status = 401 if location.startswith("/login/?next=") else status
            status = 404 if body and "There is no pipeline" in text else status  # Oracle's call says so with 200
            if status == 405:
                is_right = is_api or has_role
            elif may:
                is_right = status not in (401, 403) and not (status == 404 and needs_grant and method == "GET")
                is_right &= role == "administrator" or not SECRETS.search(text)
            else:
                is_right = status in ((401,) if role == "nobody" else (403, 404) if has_role else (403,))
            seen += status == 200
            if not is_right:
                wrong.append(f"{role} {method} {url}: {status}")
    assert not wrong, "\n".join(wrong)
    assert seen > 300
    for probe in "/health", "/health/ready", "/metrics":  # middleware answers these, to anyone
        assert not SECRETS.search(nobody.get(probe).text)
    others = f"/objects/{world.pk('OsloCube')}/requests/{Requests('SecretCube')[:1][0].id}/"
    assert "shown" not in people["viewer"].browser.get(others).context


def offered(url, text):
    """The requests that a page's links, buttons and forms make."""
    for tag in re.findall(r"<(?!link|script|use)\w[^>]*>", text):
        for name, value in re.findall(r'\s(href|action|hx-get|hx-post|data-preview|data-url)="([^"#]+)', tag):
            is_posted = name == "hx-post" or 'method="post"' in tag or (name == "data-url" and "data-picker" in tag)
            yield "POST" if is_posted else "GET", urljoin(url, unescape(value))


@pytest.mark.long
def test_nothing_that_a_role_is_shown_leads_to_a_refusal_or_names_what_is_not_granted(world, person):
    world.deck.run("batch", "OsloBatch", STARTPERIOD="Feb-27")
    world.deck.start("pipeline", "SECRET")
    world.deck.start("pipeline", "OSLO")
    few = ("OsloBatch", "OSLO")  # without the integrations that they run
    for role, granted in ("viewer", world.GRANTED), ("operator", world.GRANTED), ("operator", few), ("viewer", ()):
        browser = person(role, granted, f"{role}{len(granted)}").browser
        waiting, done, wrong = [("GET", "/", "")], set(), []
        while waiting:
            method, url, origin = waiting.pop()
            query = parse_qs(urlsplit(url).query)
            kind = method, urlsplit(url).path, frozenset(query) - {"sort"}, *query.get("tab", ())
            if kind in done or url == reverse("console:logout"):
                continue
            done.add(kind)
            status, location, text = answer(browser, method, url)
            if status >= 401 or (leak := SECRETS.search(text)):
                wrong.append(f"{origin} offers {method} {url}: {status if status >= 401 else leak}")
            waiting += [(*each, url) for each in offered(url, text)] + [("GET", location, url)] * bool(location)
        assert not wrong, f"{role} with {granted}\n" + "\n".join(wrong)
        assert len(done) > (100 if granted == world.GRANTED else 20 if granted else 4)
