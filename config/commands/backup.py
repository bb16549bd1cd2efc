from argparse import ArgumentParser, Namespace
from pathlib import Path

import psycopg

from config.backups.making import back_up
from config.home import Home
from config.serving.stopping import stop_in_order
from console.errors import RefusedError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the file to write, such as splitdeck.tar.gz")


def run(options: Namespace) -> int:
    stop_in_order()
    try:
        missed = back_up(Home.from_environment(), options.file)
    except psycopg.Error as error:
        raise RefusedError(f"No backup was written. {error}") from None
    for line in missed:
        print(f"Left out of the inbox: {line}")
    print(f"Wrote {options.file}. It holds the secret key, so keep it as private as the home.")
    return 0
