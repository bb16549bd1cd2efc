import gzip
import tracemalloc

import pytest

from engine.errors import LoadError
from engine.files import xml_stream
from engine.files.xml_parsing import Parser
from engine.files.xml_records import Records, XmlRecords
from engine.slices import Members
from tests.engine.files.loading import field

ORDER = """<?xml version="1.0" encoding="UTF-8"?>
<o:Order xmlns:o="urn:order:2" xmlns="urn:parts:2" xml:lang="en">
  <ID>0042</ID>
  <Line no="1">
    <Amount currency="EUR"> 1.250 </Amount>
    <Item><Name>Nuts &amp; <![CDATA[<bolts>]]><!-- M8 --></Name></Item>
    <Tax code="VAT"><Sum>3</Sum></Tax>
    <Tax code="ECO"><Kind>levy</Kind><Sum>4</Sum></Tax>
  </Line>
  <Line no="2"><Amount currency="CHF">-7</Amount><Item><Name/></Item></Line>
  <Total>late</Total>
</o:Order>
"""


@pytest.fixture(params=["whole", "streamed"])
def read(request):
    """Rows, each ending with its line."""

    def rows(document, record, *paths):
        raw = document if isinstance(document, bytes) else document.encode()
        records = XmlRecords([Records(record, paths)])
        if request.param == "whole":
            records.add(raw, "a.xml")
            return records.take()[0].rows()
        size = max(23, len(raw) // 30)
        chunks = (raw[at : at + size] for at in range(0, len(raw), size))
        return [row for (frame,) in records.stream(chunks, "a.xml") for row in frame.rows()]

    return rows


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("Amount", ["1.250", "-7"]),
        ("Amount/@currency", ["EUR", "CHF"]),
        ("@no", ["1", "2"]),
        ("./x:Item/y:Name", ["Nuts & <bolts>", None]),
        ("../ID", ["0042", "0042"]),
        ("../@lang", ["en", "en"]),
        ("../Total", ["late", "late"]),
        ("../Missing", [None, None]),
        ("../Line[1]/@no", ["1", "1"]),
        ("Tax[2]/Sum", ["4", None]),
        ("Tax[@code='VAT']/Sum", ["3", None]),
        ('Tax[Kind = "levy"][1]/@code', ["ECO", None]),
        ("Tax/Kind", ["levy", None]),
    ],
)
def test_a_path_finds_its_value_whatever_the_namespaces(read, path, values):
    assert read(ORDER, "Line", path) == list(zip(values, [4, 10], strict=True))


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("Tax/Sum", 'a.xml, line 8: the path "Tax/Sum" matches more than one element'),
        ("Tax/@code", "line 8: .* more than one"),
        ("../Line/Amount", "line 10: .* more than one"),
        ("Item", "line 6: .* leads to other elements, not to a value. Add one, such as /Name"),
        ("../../ID", "line 4: .* climbs above the outermost element"),
    ],
)
def test_a_path_without_one_clear_value_refuses_the_file(read, path, cause):
    with pytest.raises(LoadError, match=cause):
        read(ORDER, "Line", path)


def test_a_second_match_far_behind_the_records_still_refuses_the_file(read):
    with pytest.raises(LoadError, match="more than one"):
        read(f"<d><ID>1</ID>{'<r/>' * 200}<ID>2</ID></d>", "r", "../ID")


def test_the_repeating_element_is_told_from_namesakes_by_its_parents(read):
    document = "<a><b><x>1</x></b><x>2</x><a><x>3</x></a></a>"
    found = {record: [row[0] for row in read(document, record, ".")] for record in ("x", "//b/x", "a/x", "/a/x")}
    assert found == {"x": ["1", "2", "3"], "//b/x": ["1"], "a/x": ["2", "3"], "/a/x": ["2"]}


def test_words_with_markup_are_one_text(read):
    assert read("<r><n>Pay <b>now</b>, please</n></r>", "r", "n") == [("Pay now, please", 1)]


@pytest.mark.parametrize("line", ["<r>\n<v>1</v>\n</r>\n", "<r><v>1</v></r>\n", "<r v='1'/>\n"])
def test_lines_stay_true_far_down_a_file(read, line):
    rows = read("<d>" + "\n" * 70_000 + line * 2 + "</d>", "r", "v")
    assert [row[-1] for row in rows] == [70_001, 70_001 + line.count("\n")]


LAUGHS = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(10))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("", "a.xml is not XML"),
        ("id,amount\n1,2\n", "a.xml is not XML"),
        ("<d>\n<r>1</r>\n<r>2", "a.xml, line 3: this is not well-formed XML, or the file is cut short"),
        ("<d><r>1</r></d>\n<d><r>2</r></d>", "line 2: .*Extra content"),
        ("<d><q/></d>", 'a.xml has no element "r". Its outermost element is "d"'),
        (b"<d>\n<r>K\xf6ln</r></d>", "line 2: the text is not in the encoding"),
        ("<d>\n<r>a&nbsp;b</r></d>", 'line 2: it uses the entity "nbsp"'),
        ('<!DOCTYPE d [<!ENTITY co "ACME">]><d><r>&co;</r></d>', 'declares the entity "co"'),
        ('<!DOCTYPE d SYSTEM "d.dtd"><d><r a="&co;"/></d>', 'uses the entity "co"'),
        (f'<!DOCTYPE d SYSTEM "d.dtd"><d>{"<e xmlns=%r/>" % "x" * 150}<r a="&co;"/></d>', "leaves to its DTD"),  # noqa: UP031
        (f'<!DOCTYPE d [<!ENTITY e0 "ha">{LAUGHS}]><d><r>&e10;</r></d>', "Entities and external references are off"),
        ('<d xmlns:i="http://www.w3.org/2001/XInclude"><r/><i:include href="b.xml"/></d>', "includes another file"),
        ("<d>" * 300 + "<r/>" + "</d>" * 300, "nested more than 256 deep"),
        (f"<d><r>{'x' * 10_000_001}</r></d>", "longer than 10 MB"),
    ],
    ids=range(14),
)
def test_a_document_that_cannot_be_read_in_full_is_refused_with_the_cause(read, document, cause):
    with pytest.raises(LoadError, match=cause):
        read(document, "r", ".", "@a")


def test_other_files_are_never_opened(read, tmp_path):
    (dtd := tmp_path / "d.dtd").write_text('<!ATTLIST r a CDATA "from the DTD">')
    assert read(f'<!DOCTYPE d SYSTEM "{dtd}"><d><r/></d>', "r", "@a") == [(None, 1)]
    dtd.write_text("reading this would be an <error")
    assert read(f'<!DOCTYPE d SYSTEM "{dtd}"><d><r/></d>', "r", "@a") == [(None, 1)]
    for subset, text in (f'<!ENTITY x SYSTEM "{dtd}">', "&x;"), (f'<!ENTITY % x SYSTEM "{dtd}">%x;', ""):
        with pytest.raises(LoadError, match='declares the entity "x"'):
            read(f"<!DOCTYPE d [{subset}]><d><r>{text}</r></d>", "r", ".")


def test_files_with_one_line_and_with_two_give_one_shape_and_a_refused_file_adds_nothing():
    records = XmlRecords([Records("Bill", ["ID"]), Records("Line", ["../ID", "N"], required=False)])
    assert records.add(b"<Bill><ID>A</ID><Line><N>1</N></Line></Bill>", "a") == [1, 1]
    with pytest.raises(LoadError):
        records.add(b"<Bill><ID>X</ID><Line><N>1</N></Line><Line><N>1</N><N>2</N></Line></Bill>", "x")
    assert records.add(b"<Bill><Line><N>2</N></Line><Line/><ID>B</ID></Bill>", "b") == [1, 2]
    assert records.add(b"<Bill><ID>C</ID></Bill>", "c") == [1, 0]
    bills, lines = records.take()
    assert bills["ID"].to_list() == ["A", "B", "C"]
    assert lines["../ID", "N"].rows() == [("A", "1"), ("B", "2"), ("B", None)]


def test_memory_stays_flat_while_rows_wait_for_a_value_at_the_end(monkeypatch):
    sizes, growing = [], Parser.growing

    def watched(*arguments):
        for root, unfinished in growing(*arguments):
            sizes.append(root.xpath("count(//*)"))
            yield root, unfinished

    def peak(chunks):
        document = [b"<d><g><ID>1</ID>", *[b"<r><v>12345</v></r><other/>" * 200] * chunks, b"</g><End>x</End></d>"]
        tracemalloc.start()
        frames = XmlRecords([Records("r", ["v", "../ID", "../../End"])]).stream(document, "a")
        assert sum((frame["../../End"] == "x").sum() for (frame,) in frames) == 200 * chunks
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(Parser, "growing", watched)
    assert peak(60) < 2 * peak(6)
    assert max(sizes) < 700


def test_paths_that_need_a_whole_large_element_are_refused(monkeypatch):
    monkeypatch.setattr(xml_stream, "MAX_HELD_BYTES", 1000)
    with pytest.raises(LoadError, match="the most that a load holds at a time"):
        list(XmlRecords([Records("r", ["../r[@a='x']"])]).stream([b"<d>", *[b"<r/>" * 100] * 9, b"</d>"], "a"))


def column(inbox, values, sql, **settings):
    document = "<d>\n" + "".join(f"<r><v>{value}</v></r>\n" for value in values) + "</d>"
    return inbox.load(document, field("v", sql), record="r", **settings)


def test_numbers_have_a_decimal_point_unless_the_source_says_otherwise(inbox):
    assert column(inbox, ["1.250", "+3", ".5", "1E2"], "numeric").values == ["1.250", "3", "0.5", "100"]
    assert 'line 3, column "v": "1,250" has a comma' in column(inbox, ["1", "1,250"], "numeric").problem
    assert column(inbox, ["1,250"], "numeric", decimal_mark="comma").values == ["1.250"]
    assert column(inbox, ["1,250"], "numeric", decimal_mark="point").values == ["1250"]


def test_dates_are_iso_with_or_without_a_zone_unless_the_source_says_otherwise(inbox):
    assert column(inbox, ["2026-03-31+02:00", "2026-03-31Z", "2026-03-31"], "date").values == ["2026-03-31"] * 3
    moments = column(inbox, ["2026-03-31T10:00:00-05:00", "2026-03-31+02:00"], "timestamp with time zone")
    assert moments.values == ["2026-03-31 10:00:00-05:00", "2026-03-31 00:00:00+02:00"]
    assert "date order" in column(inbox, ["31/03/2026", "01/02/2026"], "date").problem
    assert column(inbox, ["01/02/2026"], "date", date_order="day_first").values == ["2026-02-01"]
    assert "is not a date" in column(inbox, ["46000"], "date").problem


def test_an_element_named_total_is_a_row_like_any_other(inbox):
    document = "<d><r><n>A</n><v>1</v></r><r><n>B</n><v>2</v></r><r><n>Total</n><v>3</v></r></d>"
    assert inbox.load(document, "n", field("v", "numeric"), amounts=["v"], record="r").values == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("<r><v>Köln €</v></r>".encode("utf-8-sig"), {}),
        ("<r><v>Köln €</v></r>".encode("utf-16"), {}),
        ('<?xml version="1.0" encoding="windows-1252"?><r><v>Köln €</v></r>'.encode("cp1252"), {}),
        ('<?xml version="1.0" encoding="utf-8"?><r><v>Köln €</v></r>'.encode("cp1252"), {"encoding": "cp1252"}),
        ('<?xml version="1.0" encoding="utf-16"?><r><v>Köln €</v></r>'.encode(), {"encoding": "utf-8"}),
        ("<r><v>Ko\u0308ln &#8364;</v></r>", {}),
        (gzip.compress("<r><v>Köln €</v></r>".encode(), mtime=0), {}),
    ],
)
def test_a_file_reads_alike_however_it_is_saved(inbox, content, keys):
    assert inbox.load(content, "v", record="r", **keys).values == ["Köln €"]


def test_a_filter_may_use_a_path_that_is_not_loaded_and_a_path_without_values_is_noted(inbox):
    loaded = inbox.load(ORDER, "Amont", "@no", filter=Members("Amount/@currency", ("CHF",)), record="Line")
    assert loaded.rows == [(None, "2")]
    assert 'No row has a value at "Amont".' in loaded.notes


def test_xml_is_not_read_as_delimited_text(inbox):
    with pytest.raises(LoadError, match=r"is XML\. Choose the source's repeating element"):
        inbox.load(ORDER)
