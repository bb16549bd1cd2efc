import os
import signal

import psutil

from config.home import Home
from config.serving.supervisor import LOG_LIMIT, Service, supervising
from tests.support.consoles import wait_for


def shell(script, **options):
    return Service("script", ["/bin/sh", "-c", script], os.environ, **options)


def empty_home(folder):
    home = Home(folder)
    home.create()
    return home


def test_a_process_that_ignores_the_request_to_stop_is_killed_with_its_children(tmp_path):
    with supervising(empty_home(tmp_path)) as supervisor:
        (child,) = supervisor.start(shell("trap '' TERM; sleep 600 & echo $!; wait", stop_seconds=0.1))
        sleeper = psutil.Process(int(wait_for(child.log.read_text)))
    assert child.process.returncode == -signal.SIGKILL
    wait_for(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)


def test_a_process_that_keeps_failing_keeps_being_restarted(tmp_path, capsys):
    with supervising(empty_home(tmp_path)) as supervisor:
        (child,) = supervisor.start(shell("echo started; exit 3"))
        wait_for(lambda: supervisor.tend() or child.log.read_text().count("started") >= 3)
    assert "Restarting script, which ended with exit code 3" in capsys.readouterr().err


def test_a_full_log_is_set_aside_and_writing_goes_on(tmp_path):
    script = f"head -c {LOG_LIMIT + 1} /dev/zero; while [ -s logs/script.log ]; do sleep 0.02; done; echo on; sleep 600"
    with supervising(empty_home(tmp_path)) as supervisor:
        (child,) = supervisor.start(shell(script, folder=tmp_path))
        wait_for(lambda: supervisor.tend() or child.log.read_bytes() == b"on\n")
    assert child.log.with_name("script.log.1").stat().st_size == LOG_LIMIT + 1
