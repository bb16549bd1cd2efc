from argparse import ArgumentParser, Namespace

from config.following import add_run_argument, follow, named_run, operator, wait_for
from runs.releasing import release_run


def add_arguments(parser: ArgumentParser) -> None:
    add_run_argument(parser)


def run(options: Namespace) -> int:
    """Reports the run that was held, as it now stands, unless the release itself has failed."""
    held = named_run(options)
    wait_for(releasing := release_run(held, operator()))
    return follow(releasing if releasing.can_retry else held, options)
