"""Loads a dimension's members from rows of parent and child."""

from collections.abc import Sequence
from datetime import date

from msgspec import structs

from console import definitions
from console.history.recording import touch
from engine.entries import Entries, Shape
from engine.errors import EntryError
from engine.hierarchy import Member
from engine.hierarchy_checks import MAX_MEMBERS, check_members
from integrations.dimensions.spec import DIMENSION
from integrations.dimensions.store import read_members, replace_members
from integrations.metadata.entry_load import Change, EntryLoad
from runs.actions import register

_DATES = ("valid_from", "valid_to")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "x"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", ""), False),
}
_STORAGES = {
    **dict.fromkeys(("", "store", "stored", "store data", "never share"), "stored"),
    **dict.fromkeys(("shared", "shared member"), "shared"),
    **dict.fromkeys(("calculated", "dynamic calc", "dynamic calc and store", "label only"), "calculated"),
}


@register
class LoadMembers(EntryLoad, frozen=True, kw_only=True):
    title = "Load members"
    shape = Shape(
        "members",
        {
            "name": ("child", "member"),
            "parent": (),
            "alias": ("alias: default",),
            "shared": (),
            "calculated": (),
            "storage": ("data storage",),
            "valid_from": (),
            "valid_to": (),
        },
        required=("name", "parent"),
        numbers=(),
        max_rows=MAX_MEMBERS,
        dates=_DATES,
    )

    def change(self, entries: Entries, *, is_stored: bool) -> Change:
        dimension = definitions.find(DIMENSION, self.load.target.table)
        if is_stored:
            touch(dimension.pk)
        stored = read_members(dimension.pk)
        before = {_key(each): each for each in stored}
        loaded = [_member(row, at) for at, row in enumerate(entries.rows)]
        kept: list[Member] = []
        if self.load.mode == "merge":
            loaded = [_completed(each, before.get(_key(each)), entries.columns) for each in loaded]
            keys = set(map(_key, loaded))
            kept = [each for each in stored if _key(each) not in keys]
        members = _under_no_title([*loaded, *kept], dimension.name)
        try:
            check_members(members)
        except EntryError as error:
            raise EntryError(str(error), *(at for at in error.at_fault if at < len(loaded))) from None
        after = {_key(each): each for each in members}
        ordered = tuple((before | after if self.load.mode == "merge" else after).values())
        if is_stored and ordered != stored:
            replace_members(dimension.pk, ordered)
        return Change.between(before, after)


def _key(member: Member) -> tuple[str, str | None]:
    """An original that comes with another parent has moved."""
    return member.name, member.parent if member.shared else None


def _member(row: dict[str, str | None], at: int) -> Member:
    cells = {name: (text or "").strip() for name, text in row.items()}
    if not (storage := _STORAGES.get(cells.get("storage", "").lower())):
        raise EntryError(f'"{cells["storage"][:60]}" is not a storage. Use stored, shared or calculated.', at)
    marks = {}
    for name in ("shared", "calculated"):
        if (is_marked := _TRUTHS.get(cells.get(name, "").lower())) is None:
            raise EntryError(f'In the column "{name}", "{cells[name][:60]}" is neither true nor false.', at)
        marks[name] = is_marked or storage == name
    valid_from, valid_to = (date.fromisoformat(cells[name]) if cells.get(name) else None for name in _DATES)
    place = cells["name"], cells["parent"] or None
    return Member(*place, cells.get("alias", ""), marks["shared"], marks["calculated"], valid_from, valid_to)


def _completed(member: Member, stored: Member | None, columns: Sequence[str]) -> Member:
    """Merge leaves alone what the source has no column for."""
    if stored:
        kept = {name: getattr(stored, name) for name in ("alias", *_DATES) if name not in columns}
        member = structs.replace(member, **kept)
    if stored and "calculated" not in columns and "storage" not in columns:
        member = structs.replace(member, calculated=stored.calculated)
    return member


def _under_no_title(members: list[Member], dimension: str) -> list[Member]:
    """An outline's export gives the dimension's own name as the parent of its top members."""
    if any(each.name == dimension for each in members):
        return members
    return [structs.replace(each, parent=None) if each.parent == dimension else each for each in members]
