"""The definitions reference, from the specs' types."""

import json
import re
from collections import deque
from pathlib import Path

import msgspec
from msgspec import inspect

from console.kinds import KINDS
from integrations.filters import Filter

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "definitions.md"

_HEAD = """# Definitions reference

Every key of a [definitions file](command-line.md#definitions-files). `scripts/reference` writes this page from the
code. Where a text has only a few allowed values, the page that explains it lists them.
"""
# The page that explains each section, in the reference's order, and each part that its section's page does not.
_SECTIONS = {
    "connections": "connections",
    "integrations": "integrations",
    "locations": "mappings",
    "dimensions": "dimensions",
    "rate_tables": "currency",
    **dict.fromkeys(("periods", "categories", "applications", "defaults"), "point-of-view"),
    "pipelines": "pipelines",
    **dict.fromkeys(("batches", "batch_groups"), "batches"),
    "partitioned_objects": "partitioned-objects",
    "dtp_templates": "dtps",
    **dict.fromkeys(("replications", "replication_groups"), "replication"),
    "schedules": "schedules",
    "retention": "retention",
    **dict.fromkeys(("mail_servers", "webhooks"), "notifications"),
}
_PARTS = {
    "filters": "integrations",
    **dict.fromkeys(("integrations.source.fixed_width", "integrations.source.unpivot"), "files"),
    "integrations.columns": "columns",
    **dict.fromkeys(("integrations.target", "integrations.checks"), "targets"),
    "integrations.related": "xml",
    "integrations.currency": "currency",
    "pipelines.variables": "variables",
    "pipelines.stages.jobs": "job-types",
    "pipelines.stages.jobs integration": "pipelines",
    "pipelines.stages.jobs smart_split": "smart-split",
    "batches.expected": "open-batches",
    "batches.expected.by": "schedules",
    "partitioned_objects.dtps": "dtps",
}
_TITLES = {Filter: "filters"}  # which many keys take
_SET_BY_SPLITDECK = re.compile("id|revision|variable_order|sealed_.*")
_WORDS = {
    inspect.StrType: "text",
    inspect.IntType: "whole number",
    **dict.fromkeys((inspect.FloatType, inspect.DecimalType), "number"),
    inspect.BoolType: "true or false",
    inspect.DateType: "date",
    inspect.TimeType: "time of day",
    inspect.DateTimeType: "date and time",
    inspect.AnyType: "any value",
}


def reference():
    kinds = {kind.section: kind for kind in KINDS.values()}
    assert kinds.keys() == _SECTIONS.keys()
    writer = _Writer()
    contents = " · ".join(f"[`{section}`](#{section})" for section in _SECTIONS)
    return "\n".join([_HEAD, contents, "", *(writer.section(name, kinds[name].spec) for name in _SECTIONS)])


class _Writer:
    """A part that several sections share is listed once, under the first."""

    def __init__(self):
        self._titles = {}
        self._pending = deque()

    def section(self, name, spec):
        tables = [self._table(f"## {name}", name, inspect.type_info(spec))]
        while self._pending:
            title, struct = self._pending.popleft()
            tables.append(self._table(f"### {title}", title, struct))
        return "\n".join(tables)

    def _table(self, heading, path, struct):
        rows = [f"| `{struct.tag_field}` | `{struct.tag}` | required |"] if struct.tag else []
        for field in struct.fields:
            if not _SET_BY_SPLITDECK.fullmatch(key := field.encode_name):
                value = self._value(field.type, f"{path.partition(' ')[0]}.{key}")
                rows.append(f"| `{key}` | {value} | {_default(field)} |")
        return "\n".join(
            [heading, "", _explained_in(path), "", "| Key | Value | Default |", "|---|---|---|", *rows, ""]
        )

    def _value(self, type_, path):
        match type_:
            case inspect.Metadata(extra={"refers_to": kind}):
                return f"name from [`{KINDS[kind].section}`](#{KINDS[kind].section})"
            case inspect.Metadata():
                return self._value(type_.type, path)
            case inspect.UnionType():
                parts = [self._value(each, path) for each in type_.types if not isinstance(each, inspect.NoneType)]
                return " or ".join(dict.fromkeys(parts))
            case inspect.LiteralType():
                return " or ".join(f"`{each}`" for each in type_.values)
            case inspect.VarTupleType() | inspect.ListType():
                most = f" (at most {type_.max_length:,})" if type_.max_length else ""
                return f"list{most} of: {self._value(type_.item_type, path)}"
            case inspect.DictType():
                return f"mapping of names to: {self._value(type_.value_type, path)}"
            case inspect.StructType():
                if type_.cls not in self._titles:
                    self._titles[type_.cls] = title = _TITLES.get(type_.cls) or f"{path} {type_.tag or ''}".strip()
                    self._pending.append((title, type_))
                title = self._titles[type_.cls]
                return f"[{type_.tag or title}](#{anchor(title)})"
        return _WORDS[type(type_)] + _limits(type_)


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _explained_in(title):
    pages = _SECTIONS | _PARTS
    page = DOCS / f"{pages[max(filter(title.startswith, pages), key=len)]}.md"
    return f"See [{page.read_text().splitlines()[0].removeprefix('# ')}]({page.name})."


def _limits(type_):
    least, most = getattr(type_, "ge", None), getattr(type_, "le", None)
    if length := getattr(type_, "max_length", None):
        return f", up to {length:,} characters"
    return f", from {least:,}" * (least is not None) + f" to {most:,}" * (most < 2**31 - 1) if most else ""


def _default(field):
    if field.required:
        return "required"
    is_empty = field.default in (None, "", (), msgspec.NODEFAULT, msgspec.UNSET)
    shown = "" if is_empty else json.dumps(msgspec.to_builtins(field.default)).strip('"')
    return f"`{shown}`" if shown not in ("", "{}") else ""
