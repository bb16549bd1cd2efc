"""The `splitdeck` command. Each subcommand is a module in `commands` with `add_arguments` and `run`."""

import os
import signal
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module

from config.garbage import importing
from config.handing_over import hand_over
from config.home import Home, NotRunningError
from console.authors import changed_by
from console.errors import RefusedError

COMMANDS = {
    "serve": "start the console, its workers and its embedded servers",
    "web": "start only the web server, against external servers",
    "worker": "start one worker, likewise",
    "coordinator": "start one coordinator, likewise",
    "migrate": "ready an external database, and print the link that creates the administrator",
    "backup": "write the database, the warehouse, the inbox and the secret key to one file",
    "restore": "fill a new home from a backup",
    "status": "say whether the console can run loads",
    "apply": "create or replace definitions from a YAML file",
    "export": "print every definition as YAML",
    "show": "print the present state of something that runs",
    "run": "run an integration, pipeline, batch, object or replication, and wait for it",
    "retry": "run the unfinished part of a run again, and wait for it",
    "cancel": "stop a run",
    "release": "make the held requests of a run visible to reports",
    "undo": "take back the Standard loads and the requests of a run",
    "password": "set a user's password, such as that of an administrator who has lost it",
}
# These set Django up themselves, if at all, once the home is ready.
SELF_STARTING = ("serve", "web", "worker", "coordinator", "migrate", "backup", "restore")
REFUSED = 2


def main(words: Sequence[str] | None = None, *, may_hand_over: bool = True) -> int:
    words = sys.argv[1:] if words is None else words
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        if not may_hand_over or (code := hand_over(words)) is None:
            code = _dispatch(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on its way out
        return 128 + signal.SIGPIPE
    except RefusedError as error:
        print(error, file=sys.stderr)
        return REFUSED
    except OSError as error:
        if not error.filename:
            raise
        print(f"{error.filename}: {error.strerror}.", file=sys.stderr)
        return REFUSED
    return code


def _dispatch(words: Sequence[str]) -> int:
    name = _overview().parse_args(words[:1] or ["--help"]).command
    with importing():
        if name not in SELF_STARTING:
            import django

            django.setup()
        command = import_module(f"config.commands.{name}")
    parser = ArgumentParser(prog=f"splitdeck {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    options = parser.parse_args(words[1:])
    if name in SELF_STARTING:
        return int(command.run(options))

    from django.db import OperationalError

    from config.following import operator

    _connect()
    try:
        with changed_by(operator):
            return int(command.run(options))
    except OperationalError as error:
        # Not a refusal: a run may have started, and it goes on when the database is back.
        print(_with_full_disks(f"The console's database stopped answering: {error}"), file=sys.stderr)
        return 1


def _connect() -> None:
    from django.conf import settings
    from django.db import OperationalError

    from config.preparing import check_membership

    if not ((settings.IS_SHARED and os.environ.get("REDIS_URL")) or Home(settings.HOME).url()):
        raise NotRunningError(settings.HOME)
    try:
        check_membership()
    except OperationalError as error:
        raise RefusedError(_with_full_disks(f"The console's database does not answer: {error}")) from error


def _with_full_disks(problem: str) -> str:
    from runs.disks import full_disks

    return "\n".join([*full_disks(), problem])


def _overview() -> ArgumentParser:
    parser = ArgumentParser(
        prog="splitdeck",
        description="commands:\n" + "\n".join(f"  {name:<12} {summary}" for name, summary in COMMANDS.items()),
        epilog="A console's data is in $SPLITDECK_HOME (default: ~/.splitdeck).",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="add --help to see its options")
    return parser
