from argparse import ArgumentParser, Namespace

from config.following import add_run_argument, follow, named_run, operator
from runs import control


def add_arguments(parser: ArgumentParser) -> None:
    add_run_argument(parser)


def run(options: Namespace) -> int:
    cancelled = named_run(options)
    control.cancel(cancelled.pk, operator())
    return follow(cancelled, options)
