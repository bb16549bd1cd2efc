"""The start of a process that runs by itself, against servers that others look after."""

import os

import django

from config.home import Home
from config.serving import valkey
from config.version import refuse_newer_home
from console.errors import RefusedError


def join(role: str, adopt_key: bool = False, adopt_inbox: bool = False) -> str | None:
    """Returns the path at which to create the first user, while there is none."""
    home = Home.from_environment()
    refuse_newer_home(home)
    home.refuse_half_restored()
    needed = ["DATABASE_URL"] if role == "migrate" else ["DATABASE_URL", "REDIS_URL"]
    missing = [name for name in needed if not os.environ.get(name)]
    if not (os.environ.get("SPLITDECK_SECRET_KEY") or home.secret_key()):
        missing.append("SPLITDECK_SECRET_KEY")
    if missing:
        raise RefusedError(
            f"`splitdeck {role}` needs {', '.join(missing)}, the same on every machine. "
            "On one machine, `splitdeck serve` needs no settings."
        )
    home.create_inbox()
    if role != "migrate":
        valkey.check_external(os.environ["REDIS_URL"])
        os.environ["SPLITDECK_ROLE"] = role
        os.environ.setdefault("SPLITDECK_LOG_FORMAT", "json")
    django.setup()
    from config.preparing import prepare

    return prepare(adopt_key, adopt_inbox)
