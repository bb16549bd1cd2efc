"""PostgreSQL's own pg_dump and pg_restore."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from config.serving.programs import installed_programs
from console.errors import RefusedError


def run_tool(name: str, url: str, *words: str | Path) -> None:
    address = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    password = {"PGPASSWORD": address.pop("password")} if "password" in address else {}  # a command line is public
    done = subprocess.run(
        [_program(name, url), "--no-password", f"--dbname={make_conninfo(**address)}", *words],
        env=os.environ | password,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise RefusedError(f"{name} failed:\n{done.stderr.strip()}")


def _program(name: str, url: str) -> str | Path:
    """The machine's own, if it is of the server's version."""
    if own := shutil.which(name):
        found = re.search(r"\d+", subprocess.run([own, "--version"], capture_output=True, text=True).stdout)
        with psycopg.connect(url) as session:
            if found and int(found[0]) == session.info.server_version // 10_000:
                return own
    return installed_programs() / name
