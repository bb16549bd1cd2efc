"""Scratch databases on the session's embedded server."""

import secrets

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from engine.sources import Database, Secret


def query(url, text, params=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(text, params)
        return cursor.fetchall() if cursor.description is not None else []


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

    def empty(self):
        name = sql.Identifier(self.name)
        with psycopg.connect(self.superuser_url, autocommit=True) as connection:
            connection.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", [self.name])
            schemas = connection.execute(
                "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'"
            )
            for (schema,) in schemas.fetchall():
                connection.execute(sql.SQL("DROP SCHEMA {} CASCADE").format(sql.Identifier(schema)))
            reset = "CREATE SCHEMA public AUTHORIZATION {0}; ALTER DATABASE {0} RESET ALL; ALTER ROLE {0} RESET ALL"
            connection.execute(sql.SQL(reset).format(name))
