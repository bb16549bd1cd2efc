"""A real `splitdeck serve`, driven from outside as an administrator would."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import yaml

from config.home import Home

SPLITDECK = Path(sys.executable).with_name("splitdeck")
MANAGE = Path(__file__).parents[2] / "manage.py"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return result


class Console:
    def __init__(self, workers=2, environment=None):
        self.folder = Path(tempfile.mkdtemp(prefix="splitdeck-console-")).resolve()
        self.home = self.folder / "home"
        self.inbox = self.home / "inbox"
        self.workers = workers
        self.environment = os.environ | {"SPLITDECK_HOME": str(self.home)} | (environment or {})
        self.process = None

    def start(self):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [SPLITDECK, "serve", "--port", "0", "--workers", str(self.workers)],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.url = wait_for(self._announced_url, seconds=600)
        self.wait_until_ready()
        return self

    def _announced_url(self):
        assert self.process.poll() is None, self.output
        return (found := re.search(r"running at (\S+)\n", self.output)) and found[1]

    def wait_until_ready(self):
        try:
            wait_for(lambda: self._ready_workers() >= self.workers)
        except AssertionError as error:
            logs = [f"{log.name}:\n{log.read_text()[-1500:]}" for log in sorted((self.home / "logs").iterdir())]
            status = self.cli("status")
            raise AssertionError("\n".join(["not ready", status.stdout, status.stderr, *logs])) from error

    def _ready_workers(self):
        """Asking `splitdeck status` over and over would cost more than the start."""
        url = self.environment.get("DATABASE_URL") or Home(self.home).addresses().postgres_url("splitdeck", "splitdeck")
        try:
            with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as web:
                web.request("GET", "/health/ready")
                if web.getresponse().status != HTTPStatus.OK:
                    return 0
            with psycopg.connect(url) as session:
                pids = session.execute("select pid from runs_process where role = 'worker'").fetchall()
        except (OSError, HTTPException, psycopg.OperationalError):
            return 0
        return sum(psutil.pid_exists(pid) for (pid,) in pids)  # a killed one stays listed for a moment

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(90)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def setup_link(self):
        return (found := re.search(r"one-time link:\n(\S+)", self.output)) and found[1]

    def cli(self, *words):
        return self._call(SPLITDECK, *words)

    def manage(self, *words):
        done = self._call(sys.executable, MANAGE, *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, definitions):
        path = self.folder / "definitions.yaml"
        path.write_text(yaml.safe_dump(definitions, sort_keys=False))
        done = self.cli("apply", path)
        assert done.returncode == 0, done.stderr
        return done

    def report(self, *words):
        done = self.cli(*words, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def _call(self, *words):
        return subprocess.run(list(map(str, words)), env=self.environment, text=True, capture_output=True, timeout=180)
