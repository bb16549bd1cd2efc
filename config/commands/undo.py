from argparse import ArgumentParser, Namespace

from config.following import add_run_argument, follow, named_run, operator
from runs.undoing import undo_run


def add_arguments(parser: ArgumentParser) -> None:
    add_run_argument(parser)


def run(options: Namespace) -> int:
    return follow(undo_run(named_run(options), operator()), options)
