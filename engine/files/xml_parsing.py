"""Parses XML with entities and external references off, and refuses a document that would lose text by that."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias

from lxml import etree

from engine.errors import LoadError

Element: TypeAlias = Any  # lxml's stubs lack slices, lines and error logs

MAX_DEPTH = 256  # these two are libxml2's
MAX_TEXT_MB = 10
MAX_PROLOG_BYTES = 1 << 20
_MOST_WARNINGS = 100  # after which libxml2 keeps quiet
_LAST_EXACT_LINE = 65534
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"
_ARE_OFF = "Entities and external references are off, so have the file written without them"
_SETTINGS = {  # never collect_ids=False, with which libxml2 loads external DTDs after all
    **dict.fromkeys(("resolve_entities", "load_dtd", "huge_tree"), False),
    **dict.fromkeys(("no_network", "remove_comments", "remove_pis"), True),
}
_lxml: Any = etree


class Parser:
    """For one thread."""

    def __init__(self, encoding: str | None = None) -> None:
        self._settings = {**_SETTINGS, "encoding": encoding}
        try:
            self._whole = _lxml.XMLParser(**self._settings)
        except LookupError:
            raise LoadError(f'XML cannot be read as "{encoding}". Try utf-8, utf-16 or cp1252.') from None

    def whole(self, raw: bytes, label: str) -> Element:
        try:
            root = _lxml.fromstring(raw, self._whole)
        except etree.XMLSyntaxError:
            raise _malformed(label, self._whole.error_log) from None
        _check_complete(root, label, lambda: self._whole.error_log)
        return root

    def growing(self, chunks: Iterable[bytes], label: str) -> Iterator[tuple[Element, list[Element]]]:
        """The root after each chunk, and the elements that may be unfinished: its last child, that one's, and so on.

        The caller may remove any other element. At the end none is unfinished.
        """
        chunks = iter(chunks)
        head, tag = self._head(chunks, label)
        # Events cost more than parsing does, so only the root's is asked for.
        parser, root = _lxml.XMLPullParser(("start",), tag=tag, **self._settings), None
        try:
            for chunk in chain([head], chunks):
                parser.feed(chunk)
                for _, element in parser.read_events():
                    root = element if root is None else root
                if errors := parser.feed_error_log.filter_from_fatals():  # which lxml does not always raise
                    raise _malformed(label, errors)
                if root is not None:
                    _check_complete(root, label, lambda: parser.feed_error_log)
                    unfinished = [root]
                    while len(last := unfinished[-1]):
                        unfinished.append(last[-1])
                    yield root, unfinished
            root = parser.close()
        except etree.XMLSyntaxError:
            raise _malformed(label, parser.feed_error_log) from None
        _check_complete(root, label, lambda: parser.feed_error_log)
        yield root, []

    def _head(self, chunks: Iterator[bytes], label: str) -> tuple[bytes, str]:
        """Enough to hold the root's start, and the root's tag."""
        head, scout = b"", _lxml.XMLPullParser(("start",), **self._settings)
        with suppress(etree.XMLSyntaxError):
            for chunk in chunks:
                head += chunk
                scout.feed(chunk)
                for _, element in scout.read_events():
                    return head, element.tag
                if len(head) > MAX_PROLOG_BYTES:
                    raise LoadError(f"{label} has no element in its first {MAX_PROLOG_BYTES >> 20} MB.")
        return head, self.whole(head, label).tag


def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def line_of(element: Element) -> int:
    line: int = element.sourceline
    if line <= _LAST_EXACT_LINE:
        return line
    # Further down, libxml2 knows only where texts end.
    while element.text is None and len(element):
        element = element[0]
    return line - str(element.text or element.tail or "").count("\n")


def lines_of(elements: Sequence[Element]) -> list[int]:
    """Of elements in the document's order."""
    lines = [element.sourceline for element in elements]
    return list(map(line_of, elements)) if lines and lines[-1] > _LAST_EXACT_LINE else lines


def _check_complete(root: Element, label: str, read_log: Callable[[], Any]) -> None:
    if (doctype := root.getroottree().docinfo.internalDTD) is not None:
        for entity in doctype.iterentities():
            raise LoadError(f'{label} declares the entity "{entity.name}". {_ARE_OFF}.')
        _check_entities(log := read_log(), label)
        if len(log) >= _MOST_WARNINGS:
            raise LoadError(f"{label}, line {log[0].line}: too much is amiss to tell what it leaves to its DTD.")
    for element in root.iter(_INCLUDE):
        raise LoadError(f"{label}, line {line_of(element)}: it includes another file. {_ARE_OFF}.")


def _check_entities(log: Any, label: str) -> None:
    """An entity that an external DTD might declare is no error to libxml2, which just leaves it out."""
    for entry in log:
        if "UNDECLARED_ENTITY" in entry.type_name:
            name = re.search("'(.*)'", entry.message)
            raise LoadError(f'{label}, line {entry.line}: it uses the entity "{name and name[1]}". {_ARE_OFF}.')


def _malformed(label: str, log: Any) -> LoadError:
    _check_entities(log, label)
    first = next(iter(log.filter_from_errors()), None)
    if first is None or (kind := first.type_name) == "ERR_DOCUMENT_EMPTY":
        return LoadError(f"{label} is not XML: it is empty, or does not start with an element.")
    line, message = first.line, " ".join(first.message.split()).rstrip(".")[:200]
    if "depth" in message and "entity" not in message:
        reason = f"elements are nested more than {MAX_DEPTH} deep, the most that a load reads"
    elif "entity" in message.lower() and kind in ("ERR_RESOURCE_LIMIT", "ERR_ENTITY_LOOP", "ERR_ENTITY_IS_EXTERNAL"):
        reason = f"it relies on entities. {_ARE_OFF}"
    elif kind == "ERR_RESOURCE_LIMIT" or "too big" in message or "too long" in message:
        reason = f"a text or a tag is longer than {MAX_TEXT_MB} MB, the most that a load reads"
    elif kind in ("ERR_INVALID_ENCODING", "IO_ENCODER", "ERR_UNSUPPORTED_ENCODING"):
        reason = "the text is not in the encoding that the file declares, or else in UTF-8. Set the source's encoding"
    else:
        reason = f"this is not well-formed XML, or the file is cut short ({message})"
    return LoadError(f"{label}, line {line}: {reason}.")
