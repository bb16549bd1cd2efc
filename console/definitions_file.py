"""Definitions as YAML."""

from collections.abc import Iterable
from typing import Any

from console import definitions, yaml_text
from console.errors import RefusedError
from console.kinds import KINDS, Kind
from console.models import Definition

Specs = dict[str, tuple[Kind[Any], Any]]  # by subject, such as `pipeline "CLOSE"`
MAX_BYTES = 50 * 2**20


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
    return yaml_text.written(sections)


def _sections(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise RefusedError(f"A definitions file can be at most {MAX_BYTES // 2**20} MB.")
    if not isinstance(sections := yaml_text.read(text) or {}, dict):
        raise RefusedError("A definitions file holds sections such as connections, integrations and pipelines.")
    return sections
