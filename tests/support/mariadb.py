"""A real MariaDB, on loopback and with a data folder of its own."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pymysql
from pymysql.constants import CLIENT

ROOT = Path(__file__).parents[2]


class MariaDb:
    """Splitdeck's user may only read the database `books`."""

    def __init__(self, socket_path, port):
        self.socket_path, self.port = socket_path, port
        self.password = f"p@ss/{secrets.token_hex(8)}"
        self.url = f"mariadb://reader:{self.password.replace('@', '%40').replace('/', '%2F')}@127.0.0.1:{port}/books"

    def sql(self, text, database="books"):
        login = {"unix_socket": self.socket_path, "user": "root", "database": database, "autocommit": True}
        with pymysql.connect(**login, client_flag=CLIENT.MULTI_STATEMENTS) as connection, connection.cursor() as cursor:
            cursor.execute(text)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    def empty(self):
        self.sql("drop database if exists books; create database books character set utf8mb4", None)

    @contextmanager
    def logged_queries(self):
        self.sql("truncate mysql.general_log; set global log_output = 'TABLE', global general_log = 1")
        queries = []
        yield queries
        logged = self.sql("set global general_log = 0; select argument from mysql.general_log")
        queries += [" ".join(query.split()) for (query,) in logged]


@contextmanager
def running_mariadb():
    subprocess.run([ROOT / "scripts/setup-mariadb"], check=True)
    unpacked = ROOT / ".venv/mariadb"
    server = shutil.which("mariadbd", path=f"{unpacked}/usr/sbin:{os.environ['PATH']}:/usr/sbin")
    base = Path(server).resolve().parents[1]
    libraries = [*unpacked.glob("lib/*-linux-gnu"), *unpacked.glob("usr/lib/*-linux-gnu")]
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, libraries))}
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        database = MariaDb(f"{folder}/socket", probe.getsockname()[1])
        probe.close()
        options = ["--no-defaults", f"--basedir={base}", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        options += [f"--user={getpass.getuser()}"] * (os.geteuid() == 0)
        installing = [base / "bin/mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
        subprocess.run([*installing, "--skip-test-db"], check=True, env=environment, capture_output=True)
        listening = [
            f"--socket={database.socket_path}",
            f"--port={database.port}",
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
        ]
        with subprocess.Popen([server, *options, *listening, f"--log-error={folder}/log"], env=environment) as process:
            try:
                _prepare(database, process, Path(folder, "log"))
                yield database
            finally:
                process.kill()


def _prepare(database, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        if Path(database.socket_path).exists():  # PyMySQL leaves its socket open if it cannot connect
            # Root has no password, so it stays only on the socket, which is in a private folder.
            return database.sql(
                "delete from mysql.global_priv where user = 'root' and host <> 'localhost'; flush privileges;"
                f"grant select on books.* to reader@'127.0.0.1' identified by '{database.password}'",
                None,
            )
        time.sleep(0.05)
    raise AssertionError(f"MariaDB did not start: {log.read_text()}")
