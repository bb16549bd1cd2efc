"""Definitions as YAML."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import yaml

from console import definitions
from console.errors import RefusedError
from console.kinds import KINDS, Kind
from console.models import Definition

Specs = dict[str, tuple[Kind[Any], Any]]  # by subject, such as `pipeline "CLOSE"`
MAX_BYTES = 50 * 2**20
MAX_VALUES = 2_000_000
MAX_DEPTH = 40
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.CSafeLoader):
    """Leaves scalars as text, since YAML would read the codes 0010 and NO as 8 and false. Specs convert them."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def apply(text: bytes) -> list[str]:
    """Creates or replaces every definition in the file, or none. Returns what it stored."""
    specs = read(text)
    definitions.save_all(list(specs.values()))
    return list(specs)


def read(text: bytes) -> Specs:
    by_section = {kind.section: kind for kind in KINDS.values()}
    specs: Specs = {}
    for section, entries in _sections(text).items():
        if section not in by_section:
            raise RefusedError(f'"{section}" is not a known section. Use {", ".join(sorted(by_section))}.')
        kind = by_section[section]
        if not isinstance(entries or [], list):
            raise RefusedError(f'"{section}" must be a list of definitions.')
        for number, entry in enumerate(entries or [], 1):
            name = entry.get(kind.identity) if isinstance(entry, dict) else None
            subject = f'{kind.name} "{name}"' if name else f"{kind.name} number {number}"
            if subject in specs:
                raise RefusedError(f"The file defines the {subject} twice.")
            with definitions.about(subject):
                specs[subject] = kind, definitions.parse(kind, entry)
    return specs


def export(chosen: Iterable[Definition] | None = None) -> str:
    sections: dict[str, list[object]] = {}
    for definition in Definition.objects.all() if chosen is None else chosen:
        if shown := definition.exported():
            sections.setdefault(KINDS[definition.kind].section, []).append(shown)
    return yaml.dump(sections, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120)


def _sections(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise RefusedError(f"A definitions file can be at most {MAX_BYTES // 2**20} MB.")
    try:
        _check_shape(text)
        sections = yaml.load(text, _TextLoader) or {}
    except yaml.MarkedYAMLError as error:
        # The parser's own message may quote the line, and with it a password.
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        is_tag = "the tag" in (error.problem or "")
        problem = "a value that starts with ! needs quotes" if is_tag else error.problem
        raise RefusedError(f"The file is not valid YAML{line}: {problem}.") from None
    except (KeyError, AttributeError):  # from a tag such as !!bool on a value that does not fit it
        raise RefusedError("The file is not valid YAML: a value that starts with ! needs quotes.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise RefusedError(f"The file is not valid YAML in UTF-8: {error}") from None
    if not isinstance(sections, dict):
        raise RefusedError("A definitions file holds sections such as connections, integrations and pipelines.")
    return sections


@dataclass
class _Collection:
    anchor: str | None
    values_before: int
    is_mapping: bool
    items: int = 0
    keys: set[str] = field(default_factory=set)

    def add(self, event: yaml.NodeEvent) -> None:
        if self.is_mapping and self.items % 2 == 0 and isinstance(event, yaml.ScalarEvent):
            if event.value in self.keys and event.start_mark:
                raise RefusedError(f'The key "{event.value}" is repeated at line {event.start_mark.line + 1}.')
            self.keys.add(event.value)
        self.items += 1


def _check_shape(text: bytes) -> None:
    """Refuses what YAML would take silently or slowly: a repeated key, deep nesting, and aliases that multiply."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened: list[_Collection] = []
    for event in yaml.parse(text, _TextLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            closed = opened.pop()
            sizes[closed.anchor] = values - closed.values_before
        elif isinstance(event, yaml.NodeEvent):
            if opened:
                opened[-1].add(event)
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append(_Collection(event.anchor, values, isinstance(event, yaml.MappingStartEvent)))
            values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if values > MAX_VALUES or len(opened) > MAX_DEPTH:
                raise RefusedError(f"A definitions file can hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep.")
