"""Finds the values of many paths in one walk over an element, and never takes one of several matches by chance.

A walk costs no more CPU time than an XPath for each column or an XSLT, and unlike them it ignores namespaces for free.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeAlias

from engine.files.xml_parsing import Element, line_of, local_name
from engine.files.xml_paths import Step, ValuePath

Row: TypeAlias = list[Any]  # a slot for each path, None until its value is found
Place: TypeAlias = tuple[Element, int]  # with where its row starts among the cells
_MOST_REMEMBERED_TAGS = 10_000


class BadValueError(Exception):
    def __init__(self, slot: int, element: Element, reason: str) -> None:
        super().__init__(reason)
        self.slot, self.line = slot, line_of(element)


class Wanted:
    """What the paths want of an element."""

    def __init__(self) -> None:
        self.text: int | None = None
        self.attributes: list[tuple[str, int]] = []
        self.children: dict[str, Wanted] = {}
        self.picked: dict[Step, Wanted] = {}  # by steps with brackets
        self._by_tag: dict[str, Wanted | int | None] = {}  # just a slot where only a child's text is wanted

    def add(self, path: ValuePath, slot: int) -> None:
        for step in path.steps:
            is_plain = step == Step(step.name)
            self = self.children.setdefault(step.name, Wanted()) if is_plain else self.picked.setdefault(step, Wanted())
        if path.attribute:
            self.attributes.append((path.attribute, slot))
        else:
            self.text = slot

    def read(self, places: Sequence[Place], cells: Row, is_unfinished: bool = False) -> None:
        """Of an unfinished element, neither its text nor its last child is read."""
        if (slot := self.text) is not None and not is_unfinished:
            for element, row in places:
                if cells[row + slot] is not None:
                    raise _several(slot, element)
                cells[row + slot] = _mixed_text(element, slot) if len(element) else element.text or ""
        for name, slot in self.attributes:
            for element, row in places:
                if (value := element.get(name)) is None and (value := _in_a_namespace(element, name, slot)) is None:
                    continue
                if cells[row + slot] is not None:
                    raise _several(slot, element)
                cells[row + slot] = value
        finished = slice(-1 if is_unfinished else None)
        if self.children:
            # An ancestor's children are mostly records, which libxml2 passes over far quicker than Python.
            is_lone = len(places) == 1 and not is_unfinished
            self._read_children(places, cells, self._named_children if is_lone else itemgetter(finished))
        for step, wanted in self.picked.items():
            wanted.read([(it, row) for element, row in places for it in _matches(element[finished], step)], cells)

    def _read_children(
        self, places: Sequence[Place], cells: Row, children: Callable[[Element], Iterable[Element]]
    ) -> None:
        deeper: dict[Wanted, list[Place]] = {}
        by_tag = self._by_tag
        for element, row in places:
            for child in children(element):
                try:
                    found = by_tag[child.tag]
                except KeyError:
                    found = self._wanted_of(child.tag)
                if type(found) is int:
                    if cells[row + found] is not None:
                        raise _several(found, child)
                    cells[row + found] = _mixed_text(child, found) if len(child) else child.text or ""
                elif found in deeper:
                    deeper[found].append((child, row))
                elif isinstance(found, Wanted):
                    deeper[found] = [(child, row)]
        for wanted, found_places in deeper.items():
            wanted.read(found_places, cells)

    def _named_children(self, element: Element) -> Iterable[Element]:
        return element.iterchildren(*self._tags)  # type: ignore[no-any-return]

    @cached_property
    def _tags(self) -> list[str]:
        return [f"{{*}}{name}" for name in self.children]

    def _wanted_of(self, tag: str) -> "Wanted | int | None":
        child = self.children.get(local_name(tag))
        found = child if child is None or child.attributes or child.children or child.picked else child.text
        if len(self._by_tag) < _MOST_REMEMBERED_TAGS:
            self._by_tag[tag] = found
        return found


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


def _in_a_namespace(element: Element, name: str, slot: int) -> str | None:
    if len(values := _attributes(element, name)) > 1:
        raise BadValueError(slot, element, "matches attributes of several namespaces")
    return values[0] if values else None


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
