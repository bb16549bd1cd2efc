"""A real console, and a second PostgreSQL server with its source and target, which it reaches through relays."""

import json
import os
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener
from uuid import uuid4

import psutil
import psycopg

from config.home import Home
from config.serving.embedded import settle_addresses, start_servers
from config.serving.supervisor import supervising
from tests.faults.relay import Relay
from tests.support.consoles import Console
from tests.support.databases import ScratchDatabase

PATIENCE = 150  # seconds after which anything counts as stuck
_TOKEN = """
from api.models import Token
from console.access.rights import set_role
from django.contrib.auth.models import User
set_role(user := User(username="faults"), "administrator")
user.save()
print(Token.issue(user, "faults"))
"""


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {PATIENCE} s for {what}."
        time.sleep(0.05)
    return result


class Asker:
    """Asks one database, and waits for it while it is down."""

    def __init__(self, url):
        self.url, self._session = url, None

    def __call__(self, text, params=None):
        return until(lambda: self._try(text, params), "a database to answer")[0]

    def _try(self, text, params):
        with suppress(psycopg.OperationalError):
            if not self._session or self._session.closed:
                self._session = psycopg.connect(self.url, autocommit=True)
            cursor = self._session.execute(text, params)
            return [cursor.fetchall() if cursor.description is not None else []]
        return None


def ask_api(console, token, method, path, body=None, key=""):
    """The status, and the answer."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Idempotency-Key": key}
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    request = Request(f"{console.url}/api/v1{path}", data, headers, method=method)
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as answer:
            return answer.status, json.load(answer)
    except HTTPError as answer:
        assert answer.code != 500, f"{method} {path} met a fault."
        return answer.code, json.load(answer)


def call(console, token, method, path, body=None):
    """Repeats the request, under one key, while the console is away."""
    key = uuid4().hex

    def attempt():
        with suppress(OSError, HTTPException):
            answer = ask_api(console, token, method, path, body, key)
            return answer[0] != 503 and answer

    return until(attempt, f"an answer to {method} {path}")


def own_servers_only():
    for name in "DATABASE_URL", "REDIS_URL", "SPLITDECK_INBOX":
        os.environ.pop(name, None)


def new_token(console, also=""):
    return console.manage("shell", "-v0", "-c", also + _TOKEN).split()[-1]


class UnwatchedConsole(Console):
    def wait_until_ready(self):
        """A site goes on as soon as `serve` is up, and sees the rest in the database."""


class Site:
    def __init__(self, console, data_home, supervisor):
        self.console, self.data_home, self.supervisor = console, data_home, supervisor
        addresses = data_home.addresses()
        erp, dw = (ScratchDatabase(name, addresses) for name in ("erp", "dw"))
        self.erp, self.dw = Asker(erp.url), Asker(dw.url)
        self.source, self.target = Relay(addresses.postgres_port), Relay(addresses.postgres_port)
        self.connections = [
            {"name": each.name, "url": each.url.replace(f":{addresses.postgres_port}/", f":{relay.port}/")}
            for each, relay in ((erp, self.source), (dw, self.target))
        ]
        self.addresses = Home(console.home).addresses()
        self.state = Asker(self.addresses.postgres_url("splitdeck", "splitdeck"))
        self.token = None

    def get(self, path):
        return self._answer("GET", path)

    def post(self, path, body=None):
        return self._answer("POST", path, body or {})

    def _answer(self, *request):
        status, answer = call(self.console, self.token, *request)
        assert status < 300, answer
        return answer

    def family(self):
        """Every process that `serve` has started. Faults strike no others, apart from the second server's."""
        return psutil.Process(self.console.process.pid).children(recursive=True)

    def processes(self, role):
        pids = {pid for (pid,) in self.state("select pid from runs_process where role = %s", [role])}
        return [each for each in self.family() if each.pid in pids and is_alive(each)]

    def worker_at(self, port):
        for worker in self.processes("worker"):
            with suppress(psutil.Error):
                if any(each.laddr.port == port for each in worker.net_connections("tcp")):
                    return worker
        return None

    def wait_until_whole(self):
        until(
            lambda: len(self.processes("worker")) == self.console.workers and self.processes("coordinator"),
            "the workers and the coordinator",
        )


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def site(keeps_failures=False):
    own_servers_only()
    console = UnwatchedConsole()
    with ExitStack() as ending:
        ending.push(lambda failure, *_: console.stop() if failure and keeps_failures else console.remove())
        home = Home(console.folder / "data")
        home.folder.mkdir()
        home.create()
        supervisor = ending.enter_context(supervising(home))
        start_servers(home, settle_addresses(home), supervisor)
        yield Site(console.start(), home, supervisor)
