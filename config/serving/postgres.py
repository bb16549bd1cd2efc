"""The embedded PostgreSQL server, with the console's database and the warehouse."""

import os
import pwd
import shutil
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import psycopg
from psycopg import sql

from config.home import LOOPBACK, Addresses, Home
from config.serving.programs import POSTGRES_VERSION
from config.serving.supervisor import Service, Supervisor
from console.errors import RefusedError

_LOWEST_OID = 20_000  # above those of the roles and databases below
ROLES = ("postgres", "splitdeck", "warehouse", "reporting")

# One statement a line, as single-user mode reads them. The fields are the roles' passwords.
_FIRST_STATEMENTS = {
    "postgres": """
        ALTER ROLE postgres PASSWORD {postgres}
        CREATE ROLE splitdeck LOGIN PASSWORD {splitdeck}
        CREATE ROLE warehouse LOGIN PASSWORD {warehouse}
        CREATE ROLE reporting LOGIN PASSWORD {reporting} CONNECTION LIMIT 50
        CREATE DATABASE splitdeck OWNER splitdeck
        CREATE DATABASE warehouse OWNER warehouse
        REVOKE ALL ON DATABASE postgres, template1, splitdeck, warehouse FROM PUBLIC
        GRANT CONNECT ON DATABASE warehouse TO reporting
    """,
    "warehouse": """
        ALTER DEFAULT PRIVILEGES FOR ROLE warehouse GRANT USAGE ON SCHEMAS TO reporting
        ALTER DEFAULT PRIVILEGES FOR ROLE warehouse GRANT SELECT ON TABLES TO reporting
    """,
}


def start(
    home: Home,
    addresses: Addresses,
    programs: Path,
    account: pwd.struct_passwd | None,
    supervisor: Supervisor,
    first_oid: int | None = None,
) -> None:
    options = ["-h", LOOPBACK, "-p", str(addresses.postgres_port), "-k", ""]
    service = Service(
        "postgres",
        [programs / "postgres", *options],
        _environment(home.postgres, account),
        home.postgres,
        account,
        stop_signal=signal.SIGINT,  # a fast shutdown: SIGTERM would wait for every client to leave
        stop_seconds=60,
    )
    if not home.postgres.exists():
        _create(home.postgres, addresses, programs, service, supervisor, first_oid)
    _check_version(home.postgres)
    _remove_stale_lock(home.postgres)
    (child,) = supervisor.start(service)
    child.wait_until(lambda: _answers(addresses))


def _environment(folder: Path, account: pwd.struct_passwd | None) -> dict[str, str]:
    # The process enters its folder while it is still root. This link leads back there without passing through
    # the home and its parents, which can therefore stay closed to the unprivileged account.
    return {"PGDATA": "/proc/self/cwd" if account else str(folder), "LC_ALL": "C"}


def _create(
    folder: Path, addresses: Addresses, programs: Path, server: Service, supervisor: Supervisor, first_oid: int | None
) -> None:
    """Builds the data folder under another name, so that an interrupted first start leaves no half of one."""
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    if server.account:
        os.chown(draft, server.account.pw_uid, server.account.pw_gid)

    def run(program: str, *words: str, statements: str = "") -> None:
        environment = _environment(draft, server.account)
        tool = replace(server, command=[programs / program, *words], folder=draft, environment=environment)
        done = supervisor.run_to_end(replace(tool, secret_input=statements))
        if done.returncode:
            raise RefusedError(f"PostgreSQL could not create {folder}:\n{done.stderr.strip()}")

    run(
        "initdb",
        *("--username=postgres", "--auth-host=scram-sha-256", "--auth-local=reject"),
        *("--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
        *(f"--set={name}={value}" for name, value in _tuning().items()),
    )
    passwords = {role: sql.Literal(addresses.passwords[role]) for role in ROLES}
    for database, statements in _FIRST_STATEMENTS.items():
        run(
            "postgres",
            *("--single", "--exit_on_error=on", "--log_min_error_statement=panic", database),
            statements=sql.SQL(statements).format(**passwords).as_string(),
        )
    if first_oid:
        run("pg_resetwal", f"--next-oid={max(first_oid, _LOWEST_OID)}", ".")
    draft.rename(folder)


def _tuning() -> dict[str, str]:
    """Settings for bulk loads. None of them weakens durability."""
    megabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20
    return {
        "shared_buffers": f"{min(max(megabytes // 8, 128), 1024)}MB",
        "maintenance_work_mem": f"{min(max(megabytes // 32, 64), 512)}MB",
        "work_mem": "32MB",
        "max_connections": "300",
        "max_locks_per_transaction": "256",
        "wal_level": "minimal",  # a table that is created and filled in one transaction is then written only once
        "max_wal_senders": "0",
        "wal_buffers": "64MB",
        "max_wal_size": "8GB",
        "checkpoint_timeout": "15min",
        "random_page_cost": "1.1",
        "jit": "off",
        "timezone": "UTC",
        "log_timezone": "UTC",
        # The default lives in /dev/shm, which a container limits to 64 MB: too little for a parallel join.
        "dynamic_shared_memory_type": "sysv" if sys.platform == "linux" else "posix",
    }


def _check_version(folder: Path) -> None:
    found, expected = (folder / "PG_VERSION").read_text().strip(), POSTGRES_VERSION.partition(".")[0]
    if found != expected:
        raise RefusedError(
            f"{folder} was made by PostgreSQL {found}, and this Splitdeck runs PostgreSQL {expected}. "
            "Convert it with pg_upgrade, or start the Splitdeck version that made it."
        )


def _remove_stale_lock(folder: Path) -> None:
    """After a crash, PostgreSQL takes any process with its old id for itself: a zombie, or another program."""
    lock = folder / "postmaster.pid"
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
        if holder.status() == psutil.STATUS_ZOMBIE or holder.name() != "postgres":
            lock.unlink()


def _answers(addresses: Addresses) -> bool:
    url = addresses.postgres_url("splitdeck", "splitdeck")
    return psycopg.pq.PGconn.ping(f"{url}?connect_timeout=2".encode()) == psycopg.pq.Ping.OK
