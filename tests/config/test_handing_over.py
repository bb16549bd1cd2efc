import signal
import subprocess
import sys

import psycopg

from tests.support.consoles import SPLITDECK, wait_for


def test_a_command_loads_no_django_while_serve_stands_by(console):
    def attempt():
        command = [sys.executable, "-X", "importtime", SPLITDECK, "show", "pipeline", "Nöne"]
        done = subprocess.run(command, env=console.environment, text=True, capture_output=True)
        return "django" not in done.stderr and done

    done = wait_for(attempt)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, 'There is no pipeline named "Nöne".')
    assert console.cli("run").returncode == 2
    assert "--var" in console.cli("run", "--help").stdout


def test_a_file_of_definitions_is_handed_over_with_the_folder_and_variables_of_its_caller(console, tmp_path):
    (tmp_path / "near.yaml").write_text("connections: [{name: Near, url: '${NEAR}'}]")
    command = [sys.executable, "-X", "importtime", SPLITDECK, "apply", "near.yaml"]
    environment = console.environment | {"NEAR": "postgresql://reader:pw@near.invalid/books"}

    def attempt():
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True, check=True)
        return "django" not in done.stderr

    wait_for(attempt)
    assert "near.invalid/books" in console.cli("export").stdout


def test_ctrl_c_ends_the_wait_and_not_the_run(console, erp, dw):
    erp.sql("create table slow as select 1 id")
    job = {"source": {"connection": "erp", "table": "slow"}, "target": {"connection": "dw", "table": "slow"}}
    console.apply({"integrations": [{"name": "Interrupted", "export_mode": "append", **job}]})

    def status():
        return (console.report("show", "integration", "Interrupted")["last_run"] or {}).get("status")

    with psycopg.connect(erp.url) as holder:
        holder.execute("lock table slow")
        command = subprocess.Popen(
            [SPLITDECK, "run", "integration", "Interrupted"],
            env=console.environment,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        wait_for(lambda: status() == "running")
        command.send_signal(signal.SIGINT)
        assert b"goes on. To stop it" in command.communicate(timeout=60)[1]
        assert command.returncode == 130
    wait_for(lambda: status() == "succeeded")
