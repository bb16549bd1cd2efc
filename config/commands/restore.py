from argparse import ArgumentParser, Namespace
from pathlib import Path

import psycopg

from config.backups.restoring import restore
from config.home import Home
from config.serving.stopping import stop_in_order
from console.errors import RefusedError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a file that `splitdeck backup` wrote")
    parser.add_argument("--resume", action="store_true", help="do not hold schedules, watched folders and replications")
    parser.add_argument("--without-warehouse", action="store_true", help="leave the built-in warehouse's tables out")


def run(options: Namespace) -> int:
    stop_in_order()
    home = Home.from_environment()
    try:
        manifest = restore(home, options.file, options.resume, options.without_warehouse)
    except psycopg.Error as error:
        raise RefusedError(f"Nothing was restored. {error}") from None
    print(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC in {home.folder}. It can now be started.")
    if not options.resume:
        print("If it connects to other databases, nothing starts by itself until you resume on the Workers page.")
    return 0
