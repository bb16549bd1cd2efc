from argparse import ArgumentParser, Namespace

from config.following import add_run_argument, follow_unless_detached, named_run, operator
from console.errors import RefusedError
from runs import control
from runs.models import ChildLoad


def add_arguments(parser: ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument("--child", metavar="NAME", help="retry only this child load")


def run(options: Namespace) -> int:
    retried, child = named_run(options), None
    if options.child:
        named = ChildLoad.objects.filter(load__step__run=retried, name=options.child)
        child = next((each for each in named if each.can_retry), None)
        if not child:
            raise RefusedError(f'Run {retried.pk} has no failed or cancelled child named "{options.child}".')
    control.retry(retried.pk, operator(), child)
    return follow_unless_detached(retried, options)
