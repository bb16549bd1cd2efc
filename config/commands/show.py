import json
from argparse import ArgumentParser, Namespace

import yaml

from console import definitions
from runs.report import state_of
from runs.runnables import RUNNABLES, runnable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", help=" or ".join(sorted(RUNNABLES)))
    parser.add_argument("name", help="its name; for a pipeline, its code")
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(options: Namespace) -> int:
    state = state_of(definitions.find(runnable(options.kind).kind, options.name))
    print(json.dumps(state) if options.json else yaml.safe_dump(state, sort_keys=False).rstrip())
    return 0
