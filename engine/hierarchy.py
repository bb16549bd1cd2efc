"""A dimension's members, and the member functions over them.

A name stands for one member. A shared member is a further place for it in the tree, and brings its whole branch.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Literal

from msgspec import Struct, structs

from engine import member_syntax
from engine.errors import LoadError

Extract = Literal["level0", "stored", "all"]


class Member(Struct, frozen=True, array_like=True, gc=False):
    name: str
    parent: str | None = None
    alias: str = ""
    shared: bool = False
    calculated: bool = False  # its value is worked out from others, not stored
    valid_from: date | None = None  # of this place in the tree
    valid_to: date | None = None

    def is_valid_on(self, day: date) -> bool:
        return (self.valid_from or day) <= day <= (self.valid_to or day)


class Hierarchy(Struct, frozen=True, dict=True):
    """Its members have passed `engine.hierarchy_checks`."""

    name: str
    members: tuple[Member, ...] = ()
    emptied: tuple[str, ...] = ()  # parents whose children are all of other days

    @cached_property
    def originals(self) -> dict[str, Member]:
        return {member.name: member for member in self.members if not member.shared}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each name, by what it is without regard to letter case."""
        return {name.casefold(): name for name in self.originals}

    @cached_property
    def children(self) -> dict[str | None, list[str]]:
        """Of each parent; those of None are the top members."""
        found: defaultdict[str | None, list[str]] = defaultdict(list, {name: [] for name in self.emptied})
        for member in self.members:
            found[member.parent].append(member.name)
        return dict(found)

    def on(self, day: date) -> "Hierarchy":
        """The places that are valid on that day, under parents that are. A member that has left its original
        place stands in the first of its shared ones."""
        valid = Hierarchy(self.name, tuple(each for each in self.members if each.is_valid_on(day)))
        if len(valid.members) == len(self.members):
            return self
        present = dict.fromkeys(valid.children.get(None, ()))
        pending = list(present)
        while pending:
            found = [name for name in valid.children.get(pending.pop(), ()) if name not in present]
            present |= dict.fromkeys(found)
            pending += found
        places = [each for each in valid.members if each.parent is None or each.parent in present]
        settled = {each.name for each in places if not each.shared}
        for at, each in enumerate(places):
            if each.name not in settled:
                places[at] = structs.replace(self.originals[each.name], parent=each.parent)
                settled.add(each.name)
        parents = {each.parent for each in places}
        emptied = tuple(name for name in present if name in self.children and name not in parents)
        return Hierarchy(self.name, tuple(places), emptied)

    def is_level0(self, name: str) -> bool:
        return name not in self.children

    def extracted(self, extract: Extract = "level0", among: Iterable[str] | None = None) -> list[str]:
        """Each option widens the one before it: Stored adds the parents that are not calculated."""
        return [
            name
            for name in (self.originals if among is None else among)
            if extract == "all" or self.is_level0(name) or (extract == "stored" and not self.originals[name].calculated)
        ]

    def select(self, expression: str, extract: Extract = "level0") -> list[str]:
        """The members that an expression names, each once. A bare parent means what `extract` takes of its branch."""
        chosen: dict[str, None] = {}
        for term in [expression] if expression in self.originals else member_syntax.terms(expression):
            function, reference = (None, term) if term in self.originals else member_syntax.call(term)
            chosen |= dict.fromkeys(self._applied(function, self.find(reference), extract))
        return list(chosen)

    def find(self, reference: str) -> Member:
        """A member in its original place, or in the place that a qualified name gives."""
        if reference in self.originals:
            return self.originals[reference]
        written = member_syntax.path(reference)
        if len(written) > 1 and written[0] == self.name and self.name not in self.originals:
            del written[0]
        names = [self._name_for(each) for each in written]
        for parent, child in pairwise(names):
            if child not in self.children.get(parent, ()):
                raise LoadError(f'In the dimension "{self.name}", "{child}" is not a child of "{parent}".')
        original = self.originals[names[-1]]
        if len(names) == 1 or original.parent == names[-2]:
            return original
        return Member(original.name, names[-2], original.alias, shared=True)

    def qualified_name(self, name: str) -> str:
        """With its parent, which is enough to tell it from the places that share it."""
        parent = self.originals[name].parent
        return member_syntax.qualified(*([] if parent is None else [parent]), name)

    def branch(self, name: str) -> list[str]:
        """The member and its descendants, in the order of the tree."""
        seen: dict[str, None] = {}
        pending = [name]
        while pending:
            if (each := pending.pop()) not in seen:
                seen[each] = None
                pending += reversed(self.children.get(each, ()))
        return list(seen)

    def ancestors(self, member: Member) -> list[str]:
        """From its parent upwards."""
        found = []
        while member.parent is not None:
            found.append(member.parent)
            member = self.originals[member.parent]
        return found

    def _applied(self, function: str | None, member: Member, extract: Extract) -> list[str]:
        name = member.name
        if function is None:
            return self.extracted(extract, self.branch(name))
        includes_itself = function.startswith("I")
        match function.removeprefix("I"):
            case "Children":
                found = [name, *self.children.get(name, ())]
            case "Descendants":
                found = self.branch(name)
            case "Lvl0Descendants":
                found = self.extracted("level0", self.branch(name))
            case "Ancestors":
                found = [name, *self.ancestors(member)]
            case "Siblings":
                found = self.children[member.parent]
            case _:
                return [name]
        return [each for each in found if includes_itself or each != name]

    def _name_for(self, written: str) -> str:
        if written in self.originals:
            return written
        match self._loosely.get(written.casefold(), []):
            case [name]:
                return name
            case [first, second, *_]:
                raise LoadError(f'In the dimension "{self.name}", "{written}" could be "{first}" or "{second}".')
        raise LoadError(f'The dimension "{self.name}" has no member "{written}".')

    @cached_property
    def _loosely(self) -> dict[str, list[str]]:
        """Names by their spelling in any case, or failing that by their alias."""
        by_name, by_alias = defaultdict(list), defaultdict(list)
        for member in self.originals.values():
            by_name[member.name.casefold()].append(member.name)
            if member.alias:
                by_alias[member.alias.casefold()].append(member.name)
        return {**by_alias, **by_name}
