"""The paths that name an XML file's repeating element and its values: a small part of XPath, by local name."""

import re
from typing import NamedTuple

from engine.errors import LoadError

MAX_PATH_CHARACTERS = 1000
MAX_STEPS = 50

_LETTERS = (  # those with which XML lets a name start
    "A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u200c\u200d\u2070-\u218f\u2c00-\u2fef"
    "\u3001-\ud7ff\uf900-\ufdcf\ufdf0-\ufffd\U00010000-\U000effff"
)
_WORD = f"[{_LETTERS}][-.0-9\xb7\u0300-\u036f\u203f\u2040{_LETTERS}]*"
# These stay uncompiled until a path is read, since every command imports this module.
_NAME = f"(?:{_WORD}:)?({_WORD})"  # a prefix is allowed, and means nothing
_POSITION = r"\[\s*([1-9][0-9]{0,8})\s*\]"
_CONDITION = r"""\[\s*([^][='"\s]+)\s*=\s*(?:'([^']*)'|"([^"]*)")\s*\]"""
_PIECE = r"""(?:[^/'"\[]|\[(?:[^]'"]|'[^']*'|"[^"]*")*\])*"""  # up to the next slash outside brackets


class Condition(NamedTuple):
    path: "ValuePath"
    text: str


class Step(NamedTuple):
    name: str
    conditions: tuple[Condition, ...] = ()
    position: int | None = None  # among those that meet the conditions, from 1


class ValuePath(NamedTuple):
    up: int  # ancestors to climb from the record
    steps: tuple[Step, ...]
    attribute: str | None


class RecordPath(NamedTuple):
    names: tuple[str, ...]  # the repeating element comes last, after as many of its ancestors as tell it from others
    from_root: bool


def record_path(text: str) -> RecordPath:
    path = text.strip()
    found = [re.fullmatch(_NAME, name) for name in re.sub("^//?", "", path).split("/", MAX_STEPS)]
    if len(text) > MAX_PATH_CHARACTERS or not all(found):
        raise LoadError(f"{text[:100]!r} does not name an element. Write it as Line, or as Invoice/Line.")
    return RecordPath(tuple(name[1] for name in found if name), path.startswith("/") and not path.startswith("//"))


def value_path(text: str) -> ValuePath:
    try:
        if len(text) > MAX_PATH_CHARACTERS:
            raise ValueError(f"it is longer than {MAX_PATH_CHARACTERS:,} characters")
        return _path(text.strip())
    except ValueError as error:
        raise LoadError(
            f"{text[:100]!r} is not a path: {error}. Paths look like Item/Name, Amount/@currency, ../ID or Note[1]."
        ) from None


def _path(text: str) -> ValuePath:
    if text.startswith("/"):
        raise ValueError("paths start at the repeating element, and climb from there with ../")
    up, attribute = 0, None
    steps: list[Step] = []
    for piece in _pieces(text):
        if attribute:
            raise ValueError("nothing can follow an attribute")
        if piece == "..":
            if steps:
                raise ValueError("../ can stand only at the start")
            up += 1
        elif found := re.fullmatch(f"@{_NAME}", piece):
            attribute = found[1]
        elif piece != ".":
            steps.append(_step(piece))
    return ValuePath(up, tuple(steps), attribute)


def _pieces(text: str) -> list[str]:
    pieces = []
    while found := re.match(f"({_PIECE})(/|\\Z)", text):
        pieces.append(found[1])
        if len(pieces) > MAX_STEPS:
            raise ValueError(f"it has more than {MAX_STEPS} steps")
        if not found[2]:
            return pieces
        text = text[found.end() :]
    raise ValueError("a bracket or a quote is not closed, or is out of place")


def _step(piece: str) -> Step:
    if not (name := re.match(_NAME, piece)):
        raise ValueError(f"{piece!r} is not an element's name" if piece else "a name is missing")
    rest, conditions = piece[name.end() :], []
    while found := re.match(_CONDITION, rest):
        conditions.append(Condition(_path(found[1]), (found[2] or found[3] or "").strip()))
        if conditions[-1].path.up:
            raise ValueError("a condition cannot climb with ../")
        rest = rest[found.end() :]
    if position := re.fullmatch(_POSITION, rest):
        return Step(name[1], tuple(conditions), int(position[1]))
    if rest.startswith("["):
        raise ValueError("brackets hold a condition such as [@code='VAT'], or last of all a position from 1")
    if rest:
        raise ValueError(f"{piece!r} is not an element's name")
    return Step(name[1], tuple(conditions))
