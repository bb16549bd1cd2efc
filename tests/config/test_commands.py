import json
import os
import pty
import subprocess
import sys
import termios

import pytest

from tests.support.consoles import SPLITDECK, wait_for


def define(console, name, source):
    target = {"connection": "dw", "table": "t"}
    integration = {"name": name, "source": source, "target": target, "export_mode": "append"}
    console.apply({"integrations": [integration | {"columns": [{"name": "id", "type": "integer"}]}]})


def test_a_failed_run_exits_1_and_its_retry_exits_0(console, dw):
    (console.inbox / "commands.csv").write_text("id\n1\n\x1b[2Jtwo\n")
    define(console, "Commanded", {"files": "commands.csv"})
    failed = console.cli("run", "integration", "Commanded")
    assert failed.returncode == 1 and "commands.csv, line 3" in failed.stdout and "\x1b" not in failed.stdout
    (console.inbox / "commands.csv").write_text("id\n1\n2\n")
    number = failed.stdout.split()[1]
    retried = console.cli("retry", number, "--json")
    report = json.loads(retried.stdout)
    assert (retried.returncode, report["status"], report["files"]["loaded"]) == (0, "succeeded", 1)
    assert report["rows"] == {"read": 2, "loaded": 2, "rejected": 0, "ignored": 0}
    assert [console.cli(word, number).returncode for word in ("retry", "cancel", "undo")] == [2, 2, 2]
    assert "Commanded" in console.cli("export").stdout


@pytest.mark.parametrize(
    "words, named",
    [
        (["run", "pipeline", "NOWHERE"], 'no pipeline named "NOWHERE"'),
        (["run", "table", "x"], "not something that runs"),
        (["run", "integration", "x", "--var", "MODE"], "NAME=VALUE"),
        (["retry", "999999"], "no run 999999"),
        (["apply", "missing.yaml"], "Cannot read missing.yaml"),
    ],
)
def test_a_refusal_exits_2_with_its_reason(console, words, named):
    done = console.cli(*words)
    assert (done.returncode, done.stdout) == (2, "") and named in done.stderr


def test_a_terminal_shows_progress_and_cancel_ends_a_slow_read(console, erp, dw):
    erp.sql("create view slow as select 1 id from pg_sleep(600)")
    define(console, "Dawdling", {"connection": "erp", "table": "slow"})
    sleeping = "select pid from pg_stat_activity where wait_event = 'PgSleep' and usename = 'erp'"
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [SPLITDECK, "run", "integration", "Dawdling"]
    with subprocess.Popen(command, env=console.environment, stdout=subprocess.PIPE, stderr=terminal) as running:
        bar = os.read(screen, 200).decode()
        wait_for(lambda: erp.sql(sleeping))
        cancelled = console.cli("cancel", bar.split()[1].rstrip(":"), "--json")
        assert running.wait(60) == 1
    assert " rows" in bar and (cancelled.returncode, json.loads(cancelled.stdout)["status"]) == (1, "cancelled")
    wait_for(lambda: not erp.sql(sleeping))
    for end in screen, terminal:
        os.close(end)


def test_starting_a_run_loads_no_heavy_library():
    script = "import django, sys; django.setup(); import config.commands.run, config.preparing; print(*sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
    loaded = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert not {"polars", "pyarrow", "sqlalchemy", "xlsxwriter", "redis", "rq"} & set(loaded.stdout.split())
