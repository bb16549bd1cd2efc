"""The tree of a sample XML file, from which the repeating element and the paths are picked."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.files.content import Content
from engine.files.xml_parsing import Element, Parser, local_name
from engine.files.xml_paths import MAX_PATH_CHARACTERS, MAX_STEPS, record_path

SAMPLE_BYTES = 512 << 10
MAX_BRANCHES = 2000
MAX_PATHS = 600
_CHUNK_BYTES = 256 << 10
_MAX_DEPTH = MAX_STEPS // 2  # so that a path can climb all the way up, and down again


class Chunks:
    def __init__(self, content: Content) -> None:
        self._content, self.offset = content, 0

    def __iter__(self) -> Iterator[bytes]:
        while chunk := self._content.read(self.offset, _CHUNK_BYTES):
            self.offset += len(chunk)
            yield chunk

    @property
    def share(self) -> float:
        return self._content.share(self.offset)


class Offered(NamedTuple):
    path: str
    example: str
    is_first_of_several: bool = False


@dataclass(eq=False)
class Branch:
    """All elements that have the same names from the root down."""

    names: tuple[str, ...]
    count: int = 0
    repeats: bool = False  # within one parent
    text: str = ""  # an example
    attributes: dict[str, str] = field(default_factory=dict)  # with an example each
    children: dict[str, "Branch"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def value_names(self) -> list[str]:
        values = (name for name, child in self.children.items() if not child.children)
        return [*(f"@{name}" for name in self.attributes), *values]

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def offers(self, start: str, without: "Branch | None" = None) -> Iterator[Offered]:
        """`start` leads to this branch. An element that repeats is offered by its first."""
        is_first = "[1]" in start
        if not self.children and (self.text or not self.attributes):
            yield Offered(start.rstrip("/") or ".", self.text, is_first)
        for name, example in self.attributes.items():
            yield Offered(f"{start}@{name}", example, is_first)
        for child in self.children.values():
            if child is not without:
                yield from child.offers(f"{start}{child.name}{'[1]' * child.repeats}/")


@dataclass
class Tree:
    root: Branch
    is_whole: bool = True  # or else only the file's start

    def branches(self, record: str) -> list[Branch]:
        names, from_root = record_path(record)
        return [each for each in self.root.walk() if (each.names if from_root else each.names[-len(names) :]) == names]

    def record_names(self) -> dict[Branch, str]:
        """For each branch, the shortest name that means only it."""
        branches = list(self.root.walk())
        uses = Counter(each.names[at:] for each in branches for at in range(len(each.names)))
        return {
            each: next(
                ("/".join(each.names[at:]) for at in reversed(range(len(each.names))) if uses[each.names[at:]] == 1),
                "/" + "/".join(each.names),
            )
            for each in branches
        }

    def likeliest_record(self) -> str:
        """The one that holds the most values, of those that repeat."""

        def weight(branch: Branch) -> tuple[bool, int]:
            values = sum(1 for each in branch.offers("") if not each.is_first_of_several)
            return branch.repeats and values > 1, branch.count * values

        return self.record_names()[max(self.root.walk(), key=weight)]

    def paths(self, record: str) -> list[Offered]:
        """The record's own values, then those of each ancestor, from the nearest."""
        found: dict[str, Offered] = {}
        if not (branches := self.branches(record)):
            return []
        least_depth = min(len(each.names) for each in branches)
        for branch in branches:
            line = [self.root]
            for name in branch.names[1:]:
                line.append(line[-1].children[name])
            for up in range(least_depth):
                for offered in line[-1 - up].offers("../" * up, line[-up] if up else None):
                    if len(found) < MAX_PATHS and len(offered.path) <= MAX_PATH_CHARACTERS:
                        found.setdefault(offered.path, offered)
        return list(found.values())


def looks_like_xml(content: Content) -> bool:
    """UTF-16 has a NUL beside each letter, and any encoding may start with a byte order mark."""
    start = content.read(0, 4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    return bool(re.match(rb"<\?xml|<!--|<!DOCTYPE|<[^\s<>,;]+(?:\s[^<>]*)?>\s*<", start))


def sample_tree(content: Content, encoding: str | None) -> Tree:
    chunks = Chunks(content)
    for root, unfinished in Parser(encoding).growing(chunks, content.label):  # noqa: B007
        if chunks.offset >= SAMPLE_BYTES and content.read(chunks.offset, 1):
            break
    tree, room = Tree(Branch((local_name(root.tag),)), is_whole=not unfinished), MAX_BRANCHES

    def add(element: Element, branch: Branch) -> None:
        nonlocal room
        branch.count += 1
        branch.text = branch.text or (element.text or "").strip()
        for key, value in element.items()[:MAX_PATHS]:
            if "XMLSchema-instance}" not in key and len(branch.attributes) < MAX_PATHS:
                branch.attributes.setdefault(local_name(key), value)
        seen = set()
        for child in element if len(branch.names) < _MAX_DEPTH else ():
            if (name := local_name(child.tag)) not in branch.children:
                if not room:
                    continue
                branch.children[name], room = Branch((*branch.names, name)), room - 1
            branch.children[name].repeats |= name in seen
            seen.add(name)
            add(child, branch.children[name])

    add(root, tree.root)
    return tree
