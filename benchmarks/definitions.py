"""Files of mapping rules and of members, and YAML through each interface that offers it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import yaml

from benchmarks import full_console
from benchmarks.bench import API, COMMAND, PAGE, Bench, Contender
from benchmarks.bench import bench as another_bench
from benchmarks.full_console import INTEGRATIONS, MEMBERS, RULES
from benchmarks.goals import Goal
from engine.spreadsheets import FORMATS, as_csv
from tests.support.databases import query
from tests.support.forms import fields_of

_CHECKS_ITSELF: dict[str, Any] = {"table": "", "empties_target": False}
_TIMES_THE_LIBRARY = 1.5


def definitions(bench: Bench) -> None:
    with another_bench(bench.rows, bench.repeats, bench.interfaces) as own:  # other works' would be exported too
        own.gaps = bench.gaps
        time_definitions(own)


def time_definitions(bench: Bench) -> None:
    _yaml(bench, "10 integrations", {"integrations": full_console.integrations(10)}, [])
    large = {
        "integrations": full_console.integrations(INTEGRATIONS),
        "locations": [{"name": "Chart", "mappings": {"account": full_console.rules(RULES)}}],
        "dimensions": [{"name": "Entity", "members": full_console.members(MEMBERS)}],
    }
    pairs = (("Apply, new", "PyYAML, reading"), ("Apply, unchanged", "PyYAML, reading"), ("Export", "PyYAML, writing"))
    goals = [Goal(*pair, _TIMES_THE_LIBRARY) for pair in pairs]
    _yaml(bench, f"{INTEGRATIONS:,} integrations, {RULES:,} rules and {MEMBERS:,} members", large, goals)
    _files(bench)


def _yaml(bench: Bench, title: str, sections: dict[str, Any], goals: list[Goal]) -> None:
    visitor, path, last = bench.visitor, bench.console.folder / "timed.yaml", sections["integrations"][-1]["name"]
    dump = partial(yaml.dump, sections, Dumper=yaml.CSafeDumper, sort_keys=False)
    path.write_text(text := dump())

    def by_page() -> str:
        """Both steps: the look at what would change, and the import."""
        send = partial(visitor.post, "/promotion/import/", files={"file": (path.name, text)})
        shown = fields_of(send())
        return send(shown | {"confirmed": ""}).text if "chosen" in shown else "Imported the file"

    apply = {
        COMMAND: _holding(lambda: bench.console.cli("apply", path).stdout, last),
        PAGE: _holding(by_page, "Imported the file"),
        API: _holding(lambda: visitor.api("POST", "/definitions", data=text).text, last),
    }
    export = {
        COMMAND: _holding(lambda: bench.console.cli("export").stdout, last),
        PAGE: _holding(lambda: visitor.get("/promotion/export/").text, last),
        API: _holding(lambda: visitor.api("GET", "/export").text, last),
    }
    contenders = [
        Contender("PyYAML, reading", partial(yaml.load, text, yaml.CSafeLoader), **_CHECKS_ITSELF),
        Contender("PyYAML, writing", dump, **_CHECKS_ITSELF),
        Contender("Apply, new", apply, partial(_remove_definitions, bench), **_CHECKS_ITSELF),
        Contender("Apply, unchanged", apply, **_CHECKS_ITSELF),
        Contender("Export", export, **_CHECKS_ITSELF),
    ]
    bench.compare(f"YAML: {title}", contenders, goals)


def _files(bench: Bench) -> None:
    visitor, rules = bench.visitor, f"/locations/{bench.definition_id('location', 'Chart')}/rules"
    files: dict[str, bytes] = {}

    def export(ending: str) -> None:
        files[ending] = visitor.get(f"{rules}.{ending}").content

    def imported(ending: str) -> str:
        send = partial(visitor.post, f"{rules}/import/", files={"file": (f"rules.{ending}", files[ending])})
        send({"mode": "merge"})
        send({"mode": "merge", "confirmed": ""})
        return visitor.get(rules.removesuffix("rules")).text

    def emptied(table: str) -> Callable[[], object]:
        return partial(query, bench.own_database, f"truncate integrations_{table}")

    contenders = []
    for ending in FORMATS:
        imports = {PAGE: _holding(partial(imported, ending), f"{RULES:,} added")}
        contenders += [
            Contender(f"Export the rules, {ending}", {PAGE: partial(export, ending)}, **_CHECKS_ITSELF),
            Contender(f"Import the rules, {ending}", imports, emptied("mappingrule"), **_CHECKS_ITSELF),
        ]
    listed = [[each.get(key) for key in ("name", "parent", "alias")] for each in full_console.members(MEMBERS)]
    (bench.console.inbox / "members.csv").write_bytes(as_csv(("name", "parent", "alias"), listed))
    load = {"name": "Members", "source": {"files": "members.csv"}, "target": {"dimension": "Entity"}}
    bench.console.apply({"integrations": [load | {"export_mode": "replace"}]})
    loads = bench.splitdeck(
        "Load the members, csv", "integration", "Members", before=emptied("dimensionmember"), **_CHECKS_ITSELF
    )
    chosen = f"/promotion/export/?chosen={bench.definition_id('dimension', 'Entity')}"
    exports = {PAGE: _holding(lambda: visitor.get(chosen).text, f"name: M{MEMBERS - 1}\n")}
    contenders += [loads, Contender("Export the members, YAML", exports, **_CHECKS_ITSELF)]
    bench.compare(f"Files of {RULES:,} rules and {MEMBERS:,} members", contenders)


def _holding(answer: Callable[[], str], text: str) -> Callable[[], None]:
    def act() -> None:
        if text not in (answered := answer()):
            raise SystemExit(f'An answer lacks "{text}": {answered[-2000:]}')

    return act


def _remove_definitions(bench: Bench) -> None:
    own = "(select id from console_definition where kind in ('integration', 'location', 'dimension'))"
    query(
        bench.own_database,
        f"""truncate integrations_mappingrule, integrations_dimensionmember, console_version;
            delete from console_definition_uses where from_definition_id in {own};
            delete from console_definition where id in {own}""",
    )
