"""An edit reads only the places that it can affect, and is judged as if it had read them all."""

import random

import pytest
from django.db import transaction
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from engine.errors import EntryError
from engine.hierarchy import Hierarchy, Member
from engine.hierarchy_checks import check_members
from integrations.dimensions import editing, store
from integrations.dimensions.spec import DIMENSION, Dimension
from integrations.models import DimensionMember

MEMBERS = [
    Member("A"),
    *(Member(name, parent) for name, parent in ("BA", "CB", "DC", "EA", "FE", "GF")),
    *(Member(name, parent, shared=True) for name, parent in ("EC", "GB", "DE")),
    Member("H", calculated=True),
    Member("H", "D", shared=True, calculated=True),
]


@pytest.fixture
def dimension(db):
    pk = definitions.save(DIMENSION, Dimension(name="Units")).pk
    with transaction.atomic():
        store.replace_members(pk, MEMBERS)
    return pk


def after_edit(old, new):
    names = {old.name: new.name} if old and not old.shared else {}
    others = [structs.replace(it, name=names.get(it.name, it.name)) for it in MEMBERS if it != old]
    return [structs.replace(it, parent=names.get(it.parent, it.parent)) for it in (*others, new)]


def test_an_edit_is_refused_just_when_the_whole_hierarchy_would_be(dimension):
    chance, rows, outcomes = random.Random(1), list(DimensionMember.objects.all()), set()
    for _ in range(150):
        old, row = chance.choice([*zip(MEMBERS, rows, strict=True), *[(None, None)] * 4])
        name = old.name if old and chance.random() < 0.6 else chance.choice("ABCDEFGHXY")
        new = Member(name, chance.choice([None, *"ABCDEFGHX"]), "", chance.random() < 0.3, chance.random() < 0.3)
        try:
            check_members(after_edit(old, new))
            is_sound = True
        except EntryError:
            is_sound = False
        with transaction.atomic():
            try:
                is_saved = bool(editing.save_member(dimension, new, row))
            except RefusedError:
                is_saved = False
            transaction.set_rollback(True)
        assert is_saved == is_sound, (old, new)
        outcomes.add(is_saved)
    assert outcomes == {True, False}


def test_an_edit_checks_its_own_line_of_ancestors_and_no_other_branch(dimension, monkeypatch):
    checked = []
    monkeypatch.setattr(editing, "check_members", checked.extend)
    editing.save_member(dimension, Member("X", "C"))
    assert {each.name for each in checked} == set("ABCX")


def test_a_branch_goes_with_its_member_and_so_does_every_place_that_shares_any_of_it(dimension):
    rows, tree = list(DimensionMember.objects.all()), Hierarchy("", tuple(it for it in MEMBERS if not it.shared))
    for row in (each for each in rows if not each.shared):
        branch = set(tree.branch(row.name))
        expected = {it.pk: it.shared for it in rows if it != row and branch & {it.name, it.parent}}
        assert editing.going_with(row) == expected
