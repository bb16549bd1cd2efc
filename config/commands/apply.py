import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from config.garbage import collect_seldom
from console import definitions_file
from console.errors import RefusedError
from console.shell import from_the_shell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a YAML definitions file, or - for standard input")


def run(options: Namespace) -> int:
    try:
        with sys.stdin.buffer if options.file == "-" else Path(options.file).open("rb") as file:
            text = file.read(definitions_file.MAX_BYTES + 1)
    except OSError as error:
        raise RefusedError(f"Cannot read {options.file}: {error.strerror}.") from None
    collect_seldom()
    with from_the_shell():
        stored = definitions_file.apply(text)
    print("\n".join(f"Applied {subject}" for subject in stored) or "The file holds no definitions.")
    return 0
