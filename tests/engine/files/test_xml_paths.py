from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from engine.errors import LoadError
from engine.files.xml_paths import record_path, value_path
from engine.files.xml_records import Records, XmlRecords

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
names = st.sampled_from("abr")
PIECES = ["a", "x:b", "é", "/", "..", ".", "@", "[", "]", "1", "0", "=", "'", '"', " ", "*", "(", ":", "\0", "\ud800"]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_is_a_path_that_can_be_read_or_is_refused_with_a_reason(text):
    for record, path in (text, "."), ("a", text):
        with suppress(LoadError):
            list(XmlRecords([Records(record, [path])]).stream([b"<d><a>1</a><a>", b"2</a></d>"], "a"))


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("", "a name is missing"),
        ("a//b", "a name is missing"),
        ("/Invoice/ID", "start at the repeating element"),
        ("a/../b", "only at the start"),
        ("@a/b", "nothing can follow an attribute"),
        ("a[0]", "a position from 1"),
        ("a[@b='c]", "not closed"),
        ("a[../b='c']", "cannot climb"),
        ("sum(a)", "not an element's name"),
        ("Net amount", "not an element's name"),
        ("a/" * 60 + "a", "more than 50 steps"),
        ("[" * 5000, "longer than 1,000 characters"),
    ],
    ids=range(12),
)
def test_an_unsound_path_is_refused_with_the_cause(path, cause):
    with pytest.raises(LoadError, match=cause):
        value_path(path)


@pytest.mark.parametrize("record", ["", "a/", "@a", "a[1]", "../a", "*"])
def test_a_repeating_element_is_a_name_after_those_of_its_parents(record):
    with pytest.raises(LoadError, match="does not name an element"):
        record_path(record)


def element(children):
    attribute = st.sampled_from(["", ' k="1"', ' k="2"'])
    return st.builds("<{0}{1}>{2}</{0}>\n".format, names, attribute, children)


documents = st.recursive(
    element(st.sampled_from("123")), lambda inner: element(st.lists(inner, min_size=1, max_size=4).map("".join))
).map("<d><e>{}</e></d>".format)
steps = st.builds("{}{}".format, names, st.sampled_from(["", "", "[1]", "[2]", "[@k='1']", "[a='1'][1]"]))
paths = st.builds(
    lambda up, down, last: "/".join([*[".."] * up, *down, last]),
    st.integers(0, 2),
    st.lists(steps, max_size=1),
    steps | st.just("@k"),
)


def by_xpath(document, path):
    """None if the file must be refused."""
    found = [record.xpath(path) for record in etree.fromstring(document).iter("r")]
    if any(len(each) > 1 or (each and not isinstance(each[0], str) and len(each[0])) for each in found):
        return None
    return [getattr(each[0], "text", each[0]) if each else None for each in found]


@seeded
@given(documents, st.lists(paths, min_size=1, max_size=2, unique=True), st.integers(5, 60))
def test_whole_and_streamed_documents_give_what_xpath_does(document, paths, size):
    raw, records = document.encode(), XmlRecords([Records("r", paths, required=False)])

    def whole():
        records.add(raw, "a")
        yield records.take()

    expected = [by_xpath(raw, path) for path in paths]
    for frames in whole(), records.stream((raw[at : at + size] for at in range(0, len(raw), size)), "a"):
        if None in expected:
            with pytest.raises(LoadError, match="the path"):
                list(frames)
        else:
            assert [row[:-1] for (frame,) in frames for row in frame.rows()] == list(zip(*expected, strict=True))
