"""Single and Group."""

from engine.plan import Split
from engine.split_methods.method import MAX_CHILDREN, Labelled, Member, Method, balanced, member_label


def _single(_: Split, rows: dict[Member, int]) -> Labelled:
    return [(member_label(member), [member]) for member in rows]


def _group(split: Split, rows: dict[Member, int]) -> Labelled:
    groups = balanced(list(rows), rows.__getitem__, split.groups or 1)
    return [(f"Group{number}", members) for number, members in enumerate(groups, 1)]


SINGLE = Method("Single", _single, max_members=MAX_CHILDREN)
GROUP = Method("Group", _group, ("groups",))
