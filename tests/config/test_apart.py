"""`web`, `worker` and `coordinator` as separate processes, each with a home of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
from urllib.request import urlopen

import psycopg
import pytest
import redis
import yaml

from tests.support.consoles import SPLITDECK, wait_for

pytestmark = pytest.mark.long


class Machines:
    def __init__(self, folder, database, queue_url):
        self.folder, self.database, self.inbox, self.started = folder, database, folder / "inbox", []
        self.queue = redis.Redis.from_url(queue_url)
        self.queue.flushdb()
        self.shared = {
            "DATABASE_URL": database.url,
            "REDIS_URL": queue_url,
            "SPLITDECK_SECRET_KEY": "the key that every machine is given",
            "SPLITDECK_INBOX": str(self.inbox),
        }

    def environment(self, machine, settings):
        return os.environ | self.shared | {"SPLITDECK_HOME": str(self.folder / machine)} | settings

    def start(self, machine, *words, **settings):
        with (self.folder / f"{machine}.log").open("w") as log:
            process = subprocess.Popen(
                [SPLITDECK, *words], env=self.environment(machine, settings), stdout=log, stderr=log
            )
        self.started.append(process)
        return process

    def cli(self, *words, text=None, **settings):
        environment = self.environment("laptop", settings)
        return subprocess.run(
            [SPLITDECK, *words], env=environment, input=text, text=True, capture_output=True, timeout=120
        )

    def refusal(self, *words, **settings):
        done = self.cli(*words, **settings)
        assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
        return done.stderr

    def log(self, machine):
        return (self.folder / f"{machine}.log").read_text()

    def leads(self, machine):
        return self.log(machine).count("coordinator.leads")

    def value(self, query):
        return self.database.sql(query)[0][0]


@pytest.fixture
def machines(tmp_path, dw, servers):
    machines = Machines(tmp_path, dw, servers.valkey_url[:-1] + "2")
    yield machines
    for process in machines.started:
        process.send_signal(signal.SIGCONT)
        process.terminate()
    for process in machines.started:
        process.wait(30)


def close_pipeline(erp):
    integrations = [
        {
            "name": table,
            "source": {"files": "lines.csv"},
            "columns": [{"name": "account"}, {"name": "amount", "type": "decimal"}],
            "target": {"connection": "erp", "table": table, "key": ["account"], "amounts": ["amount"]},
            "export_mode": "accumulate",
        }
        for table in ("east", "west")
    ]
    jobs = [{"type": "integration", "integration": each["name"]} for each in integrations]
    pipelines = [{"code": "P", "stages": [{"name": "load", "parallel": True, "jobs": jobs}]}]
    return yaml.safe_dump(
        {"connections": [{"name": "erp", "url": erp.url}], "integrations": integrations, "pipelines": pipelines}
    )


def test_workers_in_separate_homes_share_a_run_and_a_second_coordinator_takes_over(machines, erp):
    for table in ("east", "west"):
        erp.sql(f"create table {table} (account text primary key, amount numeric)")
    # All start at once on an empty database, which only one of them may migrate.
    workers = [machines.start(name, "worker") for name in ("north", "south")]
    coordinators = {name: machines.start(name, "coordinator") for name in ("one", "two")}
    machines.start("front", "web", "--port", "0")
    url = wait_for(lambda: re.search(r"running at (\S+)", machines.log("front")), 180)[1]
    wait_for(lambda: machines.value("select count(*) from runs_process") == 4)
    assert json.load(urlopen(f"{url}/health/ready"))["ok"]
    link = re.search(r"/setup/\S+", machines.cli("migrate").stdout)[0]
    assert b"Create" in urlopen(url + link).read()
    assert link not in machines.log("front")
    assert json.loads(machines.cli("status", "--json").stdout)["ready"]

    (machines.inbox / "lines.csv").write_text("account,amount\nCash,10\nCash,5\n")
    assert machines.cli("apply", "-", text=close_pipeline(erp)).returncode == 0
    with psycopg.connect(erp.url) as blocker:
        blocker.execute("lock table east, west")
        running = machines.start("laptop", "run", "pipeline", "P")
        wait_for(lambda: machines.value("select count(task_id) from runs_process") == 2)
    assert running.wait(60) == 0
    by = {name for (name,) in machines.database.sql("select split_part(worker, ':', 2)::int from runs_attempt")}
    assert by == {worker.pid for worker in workers}
    lines = [json.loads(line) for name in ("north", "south") for line in machines.log(name).splitlines()]
    (ended,) = [line for line in lines if line.get("event") == "run.ended"]
    assert (ended["role"], ended["level"], ended["status"], ended["rows"]) == ("worker", "INFO", "succeeded", 4)

    first, second = sorted(coordinators, key=machines.leads, reverse=True)
    assert (machines.leads(first), machines.leads(second)) == (1, 0)
    coordinators[first].send_signal(signal.SIGSTOP)  # as if its machine had dropped off the network
    wait_for(lambda: machines.leads(second))
    coordinators[first].send_signal(signal.SIGCONT)
    coordinators[second].kill()
    wait_for(lambda: machines.leads(first) == 2)
    with psycopg.connect(erp.url) as blocker:
        blocker.execute("lock table east, west")
        running = machines.start("laptop", "run", "pipeline", "P")
        wait_for(lambda: machines.value("select count(task_id) from runs_process") == 2)
        workers[0].terminate()  # only a leading coordinator gives its job to the other
        workers[0].wait(30)
    assert running.wait(60) == 0
    assert erp.sql("select amount from east union all select amount from west") == [(30,), (30,)]

    # The shared folder comes unmounted under the last worker.
    machines.inbox.rename(machines.folder / "elsewhere")
    machines.inbox.mkdir()
    machines.start("laptop", "run", "pipeline", "P", SPLITDECK_INBOX=str(machines.folder / "elsewhere"))
    workers[1].wait(60)
    assert "is not the inbox that this console uses" in machines.log("south")
    assert machines.value("select count(*) from runs_run where status = 'failed'") == 0


def test_a_process_that_does_not_belong_is_refused_with_the_cause(machines, erp, tmp_path):
    assert "needs REDIS_URL, SPLITDECK_SECRET_KEY" in machines.refusal("worker", REDIS_URL="", SPLITDECK_SECRET_KEY="")
    assert "splitdeck migrate" in machines.refusal("export")
    assert machines.cli("migrate").returncode == 0
    for command in (["worker"], ["export"], ["backup", tmp_path / "file"]):
        assert "secret key is not the one" in machines.refusal(*command, SPLITDECK_SECRET_KEY="another")
    assert "laptop/inbox is not the inbox" in machines.refusal("worker", SPLITDECK_INBOX="")

    moved = shutil.copytree(machines.inbox, tmp_path / "moved")
    assert machines.cli("migrate", "--adopt-inbox", SPLITDECK_INBOX=str(moved)).returncode == 0
    assert "is not the inbox" in machines.refusal("coordinator")
    machines.shared["SPLITDECK_INBOX"] = str(moved)

    assert machines.cli("backup", tmp_path / "file").returncode == 0
    new = {"SPLITDECK_HOME": str(tmp_path / "new"), "SPLITDECK_INBOX": ""}
    assert "has tables" in machines.refusal("restore", tmp_path / "file", **new)
    assert machines.cli("restore", tmp_path / "file", DATABASE_URL=erp.url, **new).returncode == 0
    assert machines.cli("migrate", DATABASE_URL=erp.url, SPLITDECK_SECRET_KEY="", **new).returncode == 0

    machines.database.sql("delete from django_migrations where name = '0005_deployment'")
    machines.database.sql("insert into runs_process (role, host, pid, seen_at) values ('worker', 'old', 7, 'infinity')")
    assert "earlier version still use it: old:7" in machines.refusal("migrate")
    machines.database.sql("insert into django_migrations (app, name, applied) values ('runs', '9999_later', now())")
    assert "newer version of Splitdeck" in machines.refusal("serve", "--port", "0")
