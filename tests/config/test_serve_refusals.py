import os
import subprocess

import pytest

from config.home import Home
from config.serving.embedded import settle_addresses
from tests.support.consoles import SPLITDECK


def refusal(console, *words):
    done = console.cli(*words)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    return done.stderr


def prepared_home(console):
    console.home.mkdir()
    home = Home(console.home)
    home.create()
    settle_addresses(home)
    return home


@pytest.mark.parametrize("words", [["status"], ["export"], ["run", "pipeline", "close"]], ids=" ".join)
def test_without_a_console_commands_say_how_to_start_one_and_create_nothing(new_console, words):
    console = new_console(start=False)
    assert "splitdeck serve" in refusal(console, *words)
    assert not console.home.exists()


def test_djangos_own_commands_work_without_a_home(new_console):
    console = new_console(start=False)
    assert "No changes detected" in console.manage("makemigrations", "--check", "--dry-run")
    assert not console.home.exists()


def test_starting_a_command_imports_no_heavy_library(new_console):
    console = new_console(start=False, environment={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in console.cli("run", "--help").stderr.splitlines()}
    assert "django" in imported
    assert not imported & {"polars", "pyarrow", "rattler", "gunicorn"}


def test_a_closed_pipe_ends_a_command_quietly(console):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([SPLITDECK, "export"], env=console.environment, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_data_folder_of_another_major_version_is_refused(new_console):
    console = new_console(start=False)
    home = prepared_home(console)
    home.postgres.mkdir()
    (home.postgres / "PG_VERSION").write_text("15\n")
    assert "made by PostgreSQL 15" in refusal(console, "serve", "--port", "0")


def test_a_database_without_its_passwords_is_refused(new_console):
    console = new_console(start=False)
    Home(console.home).postgres.mkdir(parents=True)
    assert "no servers.json" in refusal(console, "serve", "--port", "0")


def test_a_home_that_is_a_file_is_named(new_console):
    console = new_console(start=False)
    console.home.touch()
    assert str(console.home) in refusal(console, "serve", "--port", "0")


@pytest.mark.parametrize(
    ("variable", "url"),
    [
        ("DATABASE_URL", "postgresql://me:hunter2%zz@127.0.0.1/console"),
        ("DATABASE_URL", "postgresql://me:x@hunter2@127.0.0.1/console"),
        ("DATABASE_URL", "sqlite://me:hunter2@127.0.0.1/console"),
        ("REDIS_URL", "valkey.internal:hunter2"),
        ("REDIS_URL", "redis://:hunter2/x@127.0.0.1"),
    ],
)
def test_a_malformed_address_is_refused_without_quoting_it(new_console, variable, url):
    message = refusal(new_console(start=False, environment={variable: url}), "serve", "--port", "0")
    assert f"{variable} must look like" in message
    assert "hunter2" not in message


def test_an_external_database_that_rejects_the_password_is_explained(new_console, servers):
    url = f"postgresql://splitdeck:hunter2@127.0.0.1:{servers.postgres_port}/splitdeck"
    message = refusal(new_console(start=False, environment={"DATABASE_URL": url}), "serve", "--port", "0")
    assert "password authentication failed" in message
    assert "hunter2" not in message


def test_an_external_queue_that_rejects_the_password_is_explained(new_console, servers):
    url = f"redis://:hunter2@127.0.0.1:{servers.valkey_port}/0"
    message = refusal(new_console(start=False, environment={"REDIS_URL": url}), "serve", "--port", "0")
    assert "REDIS_URL does not answer" in message
    assert "hunter2" not in message
