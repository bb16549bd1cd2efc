"""Finds the values of many paths in one walk over an element, and never takes one of several matches by chance.

A walk costs no more CPU time than an XPath for each column or an XSLT, and unlike them it ignores namespaces for free.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from engine.files.xml_parsing import Element, line_of, local_name
from engine.files.xml_paths import Step, ValuePath

Row: TypeAlias = list[Any]  # a slot for each path, None until its value is found
_MOST_REMEMBERED_TAGS = 10_000


class BadValueError(Exception):
    def __init__(self, slot: int, element: Element, reason: str) -> None:
        super().__init__(reason)
        self.slot, self.line = slot, line_of(element)


class Wanted(dict[str, "Wanted | int | None"]):
    """What the paths want of an element. By a child's full tag it gives the same, or a slot if only its text is."""

    def __init__(self) -> None:
        self.text: int | None = None
        self.attributes: list[tuple[str, int]] = []
        self.children: dict[str, Wanted] = {}
        self.picked: dict[Step, Wanted] = {}  # by steps with brackets

    def __missing__(self, tag: str) -> "Wanted | int | None":
        child = self.children.get(local_name(tag))
        found = child if child is None or child.attributes or child.children or child.picked else child.text
        if len(self) < _MOST_REMEMBERED_TAGS:
            self[tag] = found
        return found

    def add(self, path: ValuePath, slot: int) -> None:
        for step in path.steps:
            is_plain = step == Step(step.name)
            self = self.children.setdefault(step.name, Wanted()) if is_plain else self.picked.setdefault(step, Wanted())
        if path.attribute:
            self.attributes.append((path.attribute, slot))
        else:
            self.text = slot

    def read(self, element: Element, row: Row, children: list[Element] | None = None) -> None:
        """`children` are the finished ones of an unfinished element."""
        if self.text is not None and children is None:
            if row[self.text] is not None:
                raise _several(self.text, element)
            row[self.text] = _mixed_text(element, self.text) if len(element) else element.text or ""
        for name, slot in self.attributes:
            if (value := element.get(name)) is None:
                if not (values := _attributes(element, name)):
                    continue
                if len(values) > 1:
                    raise BadValueError(slot, element, "matches attributes of several namespaces")
                value = values[0]
            if row[slot] is not None:
                raise _several(slot, element)
            row[slot] = value
        if not (self.children or self.picked):
            return
        children = element[:] if children is None else children
        for child in children:
            found = self[child.tag]
            if type(found) is int:
                if row[found] is not None:
                    raise _several(found, child)
                row[found] = _mixed_text(child, found) if len(child) else child.text or ""
            elif found is not None:
                found.read(child, row)  # type: ignore[union-attr]
        if self.picked:
            for step, wanted in self.picked.items():
                for child in _matches(children, step):
                    wanted.read(child, row)


def _several(slot: int, element: Element) -> BadValueError:
    return BadValueError(
        slot,
        element,
        "matches more than one element. Say which by a position or a condition, as in Tax[1]/Amount or "
        "Tax[@code='VAT']/Amount, or load them all into a related table",
    )


def _mixed_text(element: Element, slot: int) -> str:
    """Words with markup in them are one text. The values of a group would run together."""
    if not any(text and not text.isspace() for text in (element.text, *(child.tail for child in element))):
        child = local_name(element[0].tag)
        raise BadValueError(slot, element, f"leads to other elements, not to a value. Add one, such as /{child}")
    return "".join(element.itertext())


def _attributes(element: Element, name: str) -> list[str]:
    return [value for key, value in element.items() if local_name(key) == name]


def _matches(children: Iterable[Element], step: Step) -> list[Element]:
    found = [
        child
        for child in children
        if local_name(child.tag) == step.name
        and all(text in map(str.strip, _texts(child, path)) for path, text in step.conditions)
    ]
    return found[step.position - 1 : step.position] if step.position else found


def _texts(element: Element, path: ValuePath) -> Iterator[str]:
    found = [element]
    for step in path.steps:
        found = [child for parent in found for child in _matches(parent, step)]
    for each in found:
        yield from _attributes(each, path.attribute) if path.attribute else ["".join(each.itertext())]
