"""Scratch databases on the session's embedded server."""

import secrets
import threading

import psycopg
from django.db import connection
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from config.serving.postgres import ROLES
from engine.sources import Database, Secret

# Dropping a table goes through all buffers, and each new session maps those that it touches.
SMALL_SERVER = {"shared_buffers": "48MB", "wal_buffers": "2MB", "wal_init_zero": "off", "io_method": "sync"}


def query(url, text, params=None):
    with psycopg.connect(url, autocommit=True) as session:
        return _rows(session.execute(text, params))


def _rows(cursor):
    return cursor.fetchall() if cursor.description is not None else []


def hurry(addresses):
    """For a server that no test crashes: waiting for the disk and hashing passwords would be most of a small test."""
    with psycopg.connect(addresses.postgres_url("postgres", "postgres"), autocommit=True) as server:
        for setting in ("fsync = off", "full_page_writes = off", "scram_iterations = 1"):
            server.execute(f"ALTER SYSTEM SET {setting}")
        server.execute("SELECT pg_reload_conf(); SET scram_iterations = 1")
        for role in ROLES:
            server.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(role), addresses.passwords[role]))


def empty_console_database():
    """Deleting a few rows is far cheaper than TRUNCATE, which makes new files for every table and index."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT oid::regclass::text, pg_relation_size(oid) FROM pg_class"
            " WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> 'django_migrations'"
        )
        sizes = dict(cursor.fetchall())
        if max(sizes.values()) > 2**18:
            cursor.execute(f"TRUNCATE {', '.join(sizes)}")
        elif used := [table for table, size in sizes.items() if size]:
            cursor.execute(";".join(f"DELETE FROM {table}" for table in used))  # foreign keys are checked at the end
        cursor.execute("DISCARD ALL")


class ScratchDatabase:
    """Its owner is no superuser, like the roles that real connections use."""

    def __init__(self, name, addresses):
        self.name = name
        password = secrets.token_hex(12)
        self.url = f"postgresql://{name}:{password}@127.0.0.1:{addresses.postgres_port}/{name}"
        self.superuser_url = addresses.postgres_url("postgres", name)
        address = conninfo_to_dict(self.url)
        self.database = Database(name, address, Secret(address.pop("password")))
        server = addresses.postgres_url("postgres", "postgres")
        query(server, sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(sql.Identifier(name), password))
        query(server, sql.SQL("CREATE DATABASE {0} OWNER {0}").format(sql.Identifier(name)))

    def sql(self, text, params=None):
        return query(self.url, text, params)


class SharedDatabase(ScratchDatabase):
    """Serves one test after another. Opening a session costs more than most statements, so it keeps one."""

    def __init__(self, name, addresses):
        super().__init__(name, addresses)
        self._session = psycopg.connect(self.superuser_url, autocommit=True, prepare_threshold=None)
        self._turn = threading.Lock()

    def sql(self, text, params=None):
        if not self._turn.acquire(blocking=False):  # another thread has it, and may be waiting for this one
            return super().sql(text, params)
        try:
            self._session.execute(sql.SQL("SET SESSION AUTHORIZATION {}").format(sql.Identifier(self.name)))
            return _rows(self._session.execute(text, params))
        finally:
            self._session.rollback()
            self._session.execute("DISCARD ALL")
            self._turn.release()

    def empty(self):
        run = self._session.execute
        run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", [self.name])
        schemas = run("SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'")
        for (schema,) in schemas.fetchall():
            run(sql.SQL("DROP SCHEMA {} CASCADE").format(sql.Identifier(schema)))
        reset = "CREATE SCHEMA public AUTHORIZATION {0}; ALTER DATABASE {0} RESET ALL; ALTER ROLE {0} RESET ALL"
        run(sql.SQL(reset).format(sql.Identifier(self.name)))

    def close(self):
        self._session.close()
