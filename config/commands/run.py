from argparse import ArgumentParser, Namespace

from config.following import add_report_option, follow, follow_unless_detached, operator
from console.errors import RefusedError
from console.models import Definition
from integrations.children.alone import find_child, start_alone
from integrations.spec import INTEGRATION
from runs import control
from runs.queue import LEFT_TO_COORDINATOR
from runs.runnables import RUNNABLES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", help=" or ".join(sorted(RUNNABLES)))
    parser.add_argument("name", help="its name; for a pipeline, its code; for a child integration, BASE-LABEL")
    parser.add_argument("--var", action="append", default=[], metavar="NAME=VALUE", help="set a variable for this run")
    add_report_option(parser)


def run(options: Namespace) -> int:
    LEFT_TO_COORDINATOR.set()
    variables = {}
    for setting in options.var:
        name, equals, value = setting.partition("=")
        if not equals:
            raise RefusedError(f'--var takes NAME=VALUE, not "{setting}".')
        variables[name.upper()] = value
    is_defined = Definition.objects.filter(kind=options.kind, name=options.name).exists()
    if options.kind == INTEGRATION.name and not is_defined and (child := find_child(options.name)):
        return follow(start_alone(child, variables, operator()), options)
    return follow_unless_detached(control.start(options.kind, options.name, variables, operator()), options)
