"""Reads the address of the console's database."""

from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from console.errors import RefusedError

_DJANGO_NAMES = {"dbname": "NAME", "user": "USER", "password": "PASSWORD", "host": "HOST", "port": "PORT"}


def database_settings(url: str) -> dict[str, Any]:
    # libpq's own complaint would quote the URL, and with it the password.
    malformed = RefusedError(
        "DATABASE_URL must look like postgresql://user:password@host:5432/database, "
        "with any of @ / ? % in the password percent-encoded."
    )
    try:
        keywords = {"connect_timeout": "10"} | {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.ProgrammingError, UnicodeError):
        raise malformed from None
    if "dbname" not in keywords or "@" in keywords.get("host", "") + keywords["dbname"]:
        raise malformed
    address = {name: keywords.pop(keyword, "") for keyword, name in _DJANGO_NAMES.items()}
    return address | {"OPTIONS": keywords}
