from argparse import ArgumentParser, Namespace

import msgspec
import yaml

from console import definitions
from runs.runnables import RUNNABLES, runnable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", help=" or ".join(sorted(RUNNABLES)))
    parser.add_argument("name", help="its name; for a pipeline, its code")
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(options: Namespace) -> int:
    what = runnable(options.kind)
    definition = definitions.find(what.kind, options.name)
    last_run = definition.runs.values("id", "status").first()
    state = msgspec.json.encode({"name": definition.name, "last_run": last_run, **what.state(definition.name)})
    print(state.decode() if options.json else yaml.safe_dump(msgspec.json.decode(state), sort_keys=False).rstrip())
    return 0
