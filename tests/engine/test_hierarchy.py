import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import member_syntax
from engine.errors import EntryError, LoadError
from engine.hierarchy import Hierarchy, Member
from engine.hierarchy_checks import check_members

REGIONS = Hierarchy(
    "Regions",
    (
        Member("All", calculated=True),
        Member("Nordics", "All", "Northern Europe"),
        Member("Oslo", "Nordics"),
        Member("Turku", "Nordics"),
        Member("Cash (NOK), net", "All"),
        Member("Ports"),
        Member("Oslo", "Ports", shared=True),
        Member("Bilbao", "Ports"),
    ),
)


@pytest.mark.parametrize(
    ("expression", "members"),
    [
        ("Nordics", ["Oslo", "Turku"]),
        ("Member(Nordics)", ["Nordics"]),
        (' @ichildren( "Nordics" ) ', ["Nordics", "Oslo", "Turku"]),
        ("CHILDREN('nordics')", ["Oslo", "Turku"]),
        ("Children(\u201cNorthern Europe\u201d)", ["Oslo", "Turku"]),
        ("ILvl0Descendants(Nordics)", ["Oslo", "Turku"]),
        ("ILvl0Descendants(Oslo)", ["Oslo"]),
        ("Lvl0Descendants(Oslo)", []),
        ("Ancestors(Oslo)", ["Nordics", "All"]),
        ("IAncestors([Ports].[Oslo])", ["Oslo", "Ports"]),
        ('Siblings("[Ports].[Oslo]")', ["Bilbao"]),
        ("[Regions].[All].[Nordics].[Oslo]", ["Oslo"]),
        ("Nordics, Ports", ["Oslo", "Turku", "Bilbao"]),
        ("Cash (NOK), net", ["Cash (NOK), net"]),
        ('Turku,"Cash (NOK), net"', ["Turku", "Cash (NOK), net"]),
        ("Siblings(Cash (NOK), net)", ["Nordics"]),
    ],
)
def test_an_expression_names_its_members(expression, members):
    assert REGIONS.select(expression) == members


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("Children(Lima)", 'has no member "Lima"'),
        ("@Cousins(Oslo)", '"Cousins" is not a member function'),
        ("[Ports].[Turku]", '"Turku" is not a child of "Ports"'),
        ("Children()", "needs a member"),
        (" , ", "Name a member"),
        ("[" * 10_001, "at most 10,000 characters"),
    ],
)
def test_a_wrong_expression_says_why(expression, reason):
    with pytest.raises(LoadError, match=reason):
        REGIONS.select(expression)


def test_a_name_in_another_case_is_refused_if_it_could_be_two_members():
    hierarchy = Hierarchy("Codes", (Member("ab"), Member("AB")))
    assert hierarchy.select("AB") == ["AB"]
    with pytest.raises(LoadError, match='could be "ab" or "AB"'):
        hierarchy.select("Ab")


def test_the_extract_option_widens_a_bare_parent():
    assert REGIONS.select("All", "stored") == ["Nordics", "Oslo", "Turku", "Cash (NOK), net"]
    assert REGIONS.select("All", "all") == ["All", "Nordics", "Oslo", "Turku", "Cash (NOK), net"]


@pytest.mark.parametrize(
    ("members", "reason", "at_fault"),
    [
        ([Member("A"), Member("B", "C")], '"B" has the unknown parent "C"', (1,)),
        ([Member("A", "A")], 'cycle: "A" is under "A"', (0,)),
        ([Member("R"), Member("A", "C"), Member("B", "A"), Member("C", "B")], "cycle", (1, 2, 3)),
        ([Member("A"), Member("B", "A"), Member("A", "B", shared=True)], "cycle", (1, 2)),
        ([Member("A"), Member("B"), Member("B", "A")], '"B" is a duplicate', (1, 2)),
        ([Member("A"), Member("B", "A"), Member("B", "A", shared=True)], 'under "A" twice', (1, 2)),
        ([Member("A"), Member("B", "A", shared=True)], '"B" has no original', (1,)),
        ([Member("")], "needs a name", (0,)),
    ],
)
def test_what_is_no_hierarchy_is_named(members, reason, at_fault):
    with pytest.raises(EntryError, match=reason) as raised:
        check_members(members)
    assert raised.value.at_fault == at_fault


def test_a_chain_far_deeper_than_the_recursion_limit_works():
    chain = [Member(f"M{depth}", f"M{depth - 1}" if depth else None) for depth in range(5000)]
    check_members(chain[::-1])
    hierarchy = Hierarchy("Deep", tuple(chain))
    assert hierarchy.select("M0") == ["M4999"]
    assert len(hierarchy.select("Ancestors(M4999)")) == 4999
    with pytest.raises(EntryError, match="4,994 more"):
        check_members([Member("M0", "M4999"), *chain[1:]])


@st.composite
def hierarchies(draw):
    """A parent is always drawn before its children, so there is no cycle. The list is then shuffled."""
    name = st.text("aB1 ,.()[]\"'@", min_size=1, max_size=4).filter(lambda text: text == text.strip())
    names = draw(st.lists(name, min_size=1, max_size=9, unique=True))
    members = []
    for at, each in enumerate(names):
        parents = draw(st.lists(st.sampled_from([None, *names[:at]]), min_size=1, max_size=3, unique=True))
        members += [Member(each, parents[0]), *(Member(each, it, shared=True) for it in parents[1:] if it)]
    return tuple(draw(st.permutations(members)))


def plainly(members, function, place):
    def children(name):
        return {each.name for each in members if each.parent == name}

    def descendants(name):
        return children(name).union(*map(descendants, children(name)))

    def ancestors(member):
        above = [each for each in members if each.name == member.parent and not each.shared]
        return {member.parent} | ancestors(above[0]) if above else set()

    found = {
        "Member": {place.name},
        "Children": children(place.name),
        "Descendants": descendants(place.name),
        "Lvl0Descendants": descendants(place.name),
        "Ancestors": ancestors(place),
        "Siblings": children(place.parent) - {place.name},
    }[function.removeprefix("I")]
    found |= {place.name} if function.startswith("I") else set()
    return {name for name in found if not ("Lvl0" in function and children(name))}


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(hierarchies())
def test_every_function_agrees_with_a_plain_reference(members):
    check_members(members)
    hierarchy = Hierarchy("Drawn", members)
    for place in members:
        reference = member_syntax.qualified(*filter(None, [place.parent, place.name]))
        for function in member_syntax.FUNCTIONS:
            if reference not in hierarchy.originals:
                found = hierarchy.select(f"@{function}({reference})")
                assert sorted(found) == sorted(plainly(members, function, place))
