from argparse import ArgumentParser, Namespace

from config.serving.apart import join
from config.serving.roles import play


def add_arguments(parser: ArgumentParser) -> None:
    """It is set up by the environment alone."""


def run(options: Namespace) -> int:
    join("worker")
    play("worker")
    return 0
