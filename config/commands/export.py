import sys
from argparse import ArgumentParser, Namespace

from config.garbage import collect_seldom
from console import definitions_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Passwords are left out. Applying the file to this home again keeps the stored ones."


def run(options: Namespace) -> int:
    collect_seldom()
    sys.stdout.buffer.write(definitions_file.export().encode())
    return 0
