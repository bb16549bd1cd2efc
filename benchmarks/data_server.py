"""The PostgreSQL server that holds every contender's source and target."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from config.serving.programs import installed_programs
from tests.support.databases import query


@contextmanager
def data_server(*settings: str) -> Iterator[str]:
    """Apart from the console's, with PostgreSQL's own durability and WAL level."""
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def call(program: str, *words: str) -> None:
            command = [str(installed_programs() / program), "-D", "data", *words]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale")
        options = f"-p {port} -k {folder} -c listen_addresses=127.0.0.1 -c shared_buffers=1GB -c max_wal_size=8GB"
        options += "".join(f" -c {setting}" for setting in settings)
        call("pg_ctl", "-l", "log", "-o", options, "start")
        try:
            server = f"postgresql://postgres:unused@127.0.0.1:{port}/"
            for name in ("source", "target"):
                query(server + "postgres", f"create database {name}")
            yield server
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
