"""YAML to plain data and back, on libyaml's events. PyYAML's tree of nodes would take most of a large file's time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from io import StringIO
from typing import Any

import yaml

from console.errors import RefusedError

MAX_VALUES = 2_000_000
MAX_DEPTH = 40
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class _TextLoader(yaml.CSafeLoader):
    """Leaves scalars as text, since YAML would read the codes 0010 and NO as 8 and false. Specs convert them."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def read(text: bytes) -> object:
    try:
        documents, is_plain = _walked(text)
        return documents[0] if is_plain and len(documents) == 1 else yaml.load(text, _TextLoader)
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


def written(data: object) -> str:
    """Of what JSON can hold, in block style."""
    dumper: Any = yaml.CSafeDumper(text := StringIO(), allow_unicode=True, width=120)
    emit: Callable[[yaml.Event], None] = dumper.emit
    mapping = yaml.MappingStartEvent(None, None, True, flow_style=False), yaml.MappingEndEvent()
    sequence = yaml.SequenceStartEvent(None, None, True, flow_style=False), yaml.SequenceEndEvent()

    @lru_cache(maxsize=1000, typed=True)
    def scalar(value: object) -> yaml.ScalarEvent:
        node = dumper.represent_data(value)
        needs_no_quotes = dumper.resolve(yaml.ScalarNode, node.value, (True, False)) == node.tag
        return yaml.ScalarEvent(None, node.tag, (needs_no_quotes, isinstance(value, str)), node.value)

    def write(value: object) -> None:
        if isinstance(value, dict):
            emit(mapping[0])
            for key, item in value.items():
                emit(scalar(key))
                write(item)
            emit(mapping[1])
        elif isinstance(value, list):
            emit(sequence[0])
            for item in value:
                write(item)
            emit(sequence[1])
        else:
            emit(scalar(value))

    emit(yaml.StreamStartEvent())
    emit(yaml.DocumentStartEvent())
    write(data)
    emit(yaml.DocumentEndEvent())
    emit(yaml.StreamEndEvent())
    return text.getvalue()


@dataclass(slots=True)
class _Collection:
    anchor: str | None
    values_before: int
    is_mapping: bool
    items: list[Any] = field(default_factory=list)  # of a mapping, its keys and values in turn
    keys: set[str] = field(default_factory=set)


def _walked(text: bytes) -> tuple[list[object], bool]:
    """Refuses what YAML would take silently or slowly: a repeated key, deep nesting, and aliases that multiply.

    Returns the documents, which are right only if the file is plain: without anchors, tags, merges or complex keys.
    """
    values, is_plain = 0, True
    sizes: dict[str | None, int] = {}
    opened = [inner := _Collection(None, 0, is_mapping=False)]
    event: Any
    for event in iter(_TextLoader(text).get_event, None):
        is_key = inner.is_mapping and len(inner.items) % 2 == 0
        if (kind := type(event)) is yaml.ScalarEvent:
            value = event.value
            if is_key:
                if value in inner.keys:
                    raise RefusedError(f'The key "{value}" is repeated at line {event.start_mark.line + 1}.')
                inner.keys.add(value)
            inner.items.append(None if value in _NULLS and event.implicit[0] else value)
            is_plain = is_plain and not (event.anchor or event.tag or value == "<<")
            values += 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            opened.append(inner := _Collection(event.anchor, values, kind is yaml.MappingStartEvent))
            is_plain = is_plain and not (event.anchor or event.tag or is_key)
            values += 1
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            closed, inner = opened.pop(), opened[-1]
            sizes[closed.anchor], items = values - closed.values_before, closed.items
            is_built = closed.is_mapping and is_plain
            inner.items.append(dict(zip(items[::2], items[1::2], strict=True)) if is_built else items)
        elif kind is yaml.AliasEvent:
            inner.items.append(None)
            values, is_plain = values + sizes.get(event.anchor, 1), False
        if values > MAX_VALUES or len(opened) > MAX_DEPTH + 1:
            raise RefusedError(f"A definitions file can hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep.")
    return inner.items, is_plain
