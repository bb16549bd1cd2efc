"""Whatever is typed or dropped gives a result or a refusal in words. Pieces also come repeated up to the limits,
at which a parser that backtracks would not return."""

import re
from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from batches.open.names import NameReader
from console.errors import EXPLAINED, RefusedError
from engine import inbox, member_syntax
from engine.errors import LoadError
from engine.hierarchy import Hierarchy, Member
from engine.matching import Like
from engine.split_methods.custom import parse_pattern
from integrations.locations import rule_files
from integrations.locations.checks import check_together
from integrations.locations.uploads import lines_of
from tests.support.workbooks import workbook

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)


def texts(*pieces, longest=9000):
    piece = st.sampled_from([*pieces, *" \n\\1é"]) | st.characters(codec="utf-8")
    repeated = st.tuples(piece, st.sampled_from([1] * 12 + [2, longest])).map(lambda drawn: drawn[0] * drawn[1])
    return st.lists(repeated, max_size=8).map(
        lambda parts: parts[0][:longest] + "".join(parts[1:])[-longest:] if parts else ""
    )


@seeded
@given(st.text("ab*?\\.", max_size=7), st.text("ab*?\\.\n", max_size=7))
def test_a_wildcard_pattern_means_what_its_regex_does(pattern, value):
    wild = {"*": "(.*?)", "?": "."}
    regex = re.sub(r"\\([\\*?])|.", lambda it: wild.get(it[0]) or re.escape(it[1] or it[0]), pattern)
    expected, found = re.fullmatch(regex, value, re.DOTALL), Like(pattern).matched(value)
    assert (found and tuple(found[0])) == (expected and expected.groups())


def test_many_stars_are_not_tried_in_every_place():
    assert not Like("*a" * 2000 + "*b*").matches("a" * 5000)
    assert not inbox.matches("*a" * 100 + "*b", "a" * 250)


@seeded
@given(st.sampled_from(["Like ", "Between ", "list - ", ""]), texts(*'*?-,>".', " to ", "10", longest=140_000))
def test_a_split_pattern_is_read_or_refused(word, rest):
    try:
        assert parse_pattern(word + rest)
    except ValueError as refusal:
        assert str(refusal).startswith(("must be", "needs two", "has "))


@seeded
@given(texts(*"*?/.[]\0", "..", "in", "A.CSV", longest=300))
def test_a_file_pattern_finds_only_files_of_the_inbox_or_is_refused(tmp_path, pattern):
    (tmp_path / "inbox/in").mkdir(parents=True, exist_ok=True)
    for name in "inbox/in/a.csv", "inbox/[1]", "inbox/.hidden", "a.csv":
        (tmp_path / name).touch()
    with suppress(LoadError):
        found = set(inbox.find_paths(tmp_path / "inbox", pattern))
        assert {each.casefold() for each in found} == {it for it in ("in/a.csv", "[1]") if inbox.matches(pattern, it)}


@seeded
@given(texts(*"()[].,\"'@\u201c", "Top", "Leaf", "Children(", "@IAncestors (", "[Top].[Leaf]", longest=5000))
def test_a_member_function_names_members_or_is_refused(expression):
    with suppress(LoadError):
        assert set(Hierarchy("D", (Member("Top"), Member("Leaf", "Top"))).select(expression)) <= {"Top", "Leaf"}


@seeded
@given(texts(*"()[].,\"'@", "Children(", longest=20).filter(lambda name: name and name == name.strip()))
def test_any_member_can_be_written_in_a_function(name):
    hierarchy = Hierarchy("D", (Member(name),))
    assert hierarchy.select(f"Member({member_syntax.written(name)})") == [name]


@seeded
@given(st.booleans(), texts("_", "a_", "_a", "RR", ".csv", "\u200b", longest=125))
def test_a_file_name_that_can_be_cut_anywhere_is_read_or_refused(multi_period, name):
    known = ["_".join("a" * count) for count in range(1, 9)]
    with suppress(RefusedError):
        reading = NameReader("_", multi_period, known, known, known, {"a": ("a", "a")}).read(name)
        assert {reading.place.location, *reading.periods} <= set(known)


CELLS = texts(*'*?>,-[]()$"<=', "#MULTIDIM ", "a=[", " AND ", "<BLANK>", "2026-01-31", "$1", "yes", longest=4500)
TYPED = st.tuples(st.just("a"), st.sampled_from(["Like", "In", "Between", "Regex", "Multi", "Explicit"]), CELLS, CELLS)
RULES = st.tuples(TYPED, st.lists(st.just("") | CELLS, max_size=5)).map(lambda drawn: [*drawn[0], *drawn[1]])
OWN_LAYOUT = st.lists(RULES, max_size=2).map(lambda rows: [list(rule_files.HEADER), *rows])


@seeded
@given(OWN_LAYOUT | st.lists(st.lists(CELLS, min_size=2, max_size=4), max_size=2))
def test_the_rows_of_a_mapping_file_are_refused_or_give_rules_that_export_and_read_alike(rows):
    try:
        entries = rule_files.from_rows(list(enumerate(rows, 1)), "a")
        check_together(entries)
    except EXPLAINED:
        return
    exported = [["" if cell is None else str(cell) for cell in row] for row in rule_files.as_rows(entries)]
    again = rule_files.from_rows(list(enumerate([list(rule_files.HEADER), *exported], 1)), "")
    assert [each.rule for each in again] == [each.rule for each in entries]


TEXT = 'Source,Target,Rule\r\n"10,20",Cash,R1\r\n4*,-Costs,R2\r\n'


@pytest.mark.parametrize(
    "sound",
    [TEXT.encode(), TEXT.encode("utf-16"), workbook([["Source", "Target"], [10, "Cash"]])],
    ids=["csv", "utf-16", "xlsx"],
)
@settings(seeded, max_examples=seeded.max_examples // 4)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3), st.binary(max_size=3)), max_size=3))
def test_a_damaged_mapping_file_is_read_or_refused(sound, damages):
    content = bytearray(sound)
    for percent, length, put in damages:
        start = len(content) * percent // 100
        content[start : start + length] = put
    try:
        entries = rule_files.from_rows(lines_of(SimpleUploadedFile("rules", bytes(content))), "a")
    except EXPLAINED:
        assert content != sound
    else:
        assert entries
