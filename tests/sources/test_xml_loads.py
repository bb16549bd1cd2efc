"""One XML file, wherever another file can be a source."""

from decimal import Decimal

import pytest

from console.errors import RefusedError
from integrations.dimensions.store import members_of

JOURNAL = """<Journal xmlns="urn:journal:1">
  <Entry entity="FR"><Line><Account>100</Account><Sum>1.250</Sum></Line><Line><Account>200</Account><Sum>2</Sum></Line></Entry>
  <Entry entity="DE"><Line><Account>110</Account><Sum>4</Sum></Line></Entry>
  <Entry entity="US"><Line><Account>100</Account><Sum>8</Sum></Line></Entry>
  <Book>main</Book>
</Journal>"""  # noqa: E501
SOURCE = {"files": "journal.xml", "record": "Line"}
COLUMNS = [
    {"name": "book", "from": "../../Book"},
    {"name": "entity", "from": "../@entity"},
    {"name": "account", "from": "Account"},
    {"name": "amount", "from": "Sum", "type": "decimal"},
]


def test_a_file_is_filtered_and_split_by_paths(deck, dw):
    deck.write("journal.xml", JOURNAL)
    source = SOURCE | {"filters": [{"column": "../@entity", "op": "in", "value": ["FR", "DE"]}]}
    deck.define(source, "facts", "append", {"dimension": "../@entity"}, columns=COLUMNS)
    run = deck.run()
    assert run.status == "succeeded", run.message
    assert [name[-2:] for name in deck.children(run)] == ["DE", "FR"]
    assert dw.sql("select book, entity, sum(amount) from facts group by 1, 2 order by 2") == [
        ("main", "DE", 4),
        ("main", "FR", Decimal("3.25")),
    ]


def test_standard_mode_keeps_and_maps_its_rows(deck, dw):
    rules = {
        "account": [
            {"type": "like", "source": "1*", "target": "Bank"},
            {"type": "like", "source": "*", "target": "Rest"},
        ]
    }
    deck.apply(
        periods=[{"name": "Apr", "start": "2026-04-01", "end": "2026-04-30", "year": "FY26"}],
        categories=[{"name": "Actual"}],
        locations=[{"name": "Lyon", "mappings": rules}],
    )
    deck.write("journal.xml", JOURNAL)
    target = {"table": "cells", "key": ["account"], "amounts": ["amount"]}
    deck.define(SOURCE, target, "merge", columns=COLUMNS[2:], mode="standard", location="Lyon", category="Actual")
    for importing in ("replace", "recalculate"):
        run = deck.run(STARTPERIOD="Apr", IMPORTMODE=importing)
        assert run.status == "succeeded", run.message
        assert dw.sql("select account, amount from cells order by 1") == [("Bank", Decimal("13.25")), ("Rest", 2)]
        deck.write("journal.xml", "gone")


def test_a_dimension_is_loaded_from_nested_elements(deck):
    deck.write("units.xml", '<Units><Unit id="All"><Unit id="North"><Unit id="10"/></Unit></Unit></Units>')
    integration = {
        "name": "Units",
        "source": {"files": "units.xml", "record": "Unit"},
        "columns": [{"name": "member", "from": "@id"}, {"name": "parent", "from": "../@id"}],
        "target": {"dimension": "Units"},
        "export_mode": "replace",
    }
    deck.apply(dimensions=[{"name": "Units"}], integrations=[integration])
    run = deck.run("integration", "Units")
    assert run.status == "succeeded", run.message
    assert list(members_of("Units", "Children(North)")) == ["10"]


def test_a_bad_value_fails_the_load_and_names_file_line_and_path(deck, dw):
    deck.write("journal.xml", JOURNAL.replace(">4<", ">four<"))
    deck.define(SOURCE, "facts", "append", columns=COLUMNS)
    assert 'journal.xml, line 3, column "Sum": "four" is not a number' in deck.run().message
    assert dw.sql("select to_regclass('facts')") == [(None,)]


def test_rows_of_one_key_on_one_line_must_agree_since_neither_line_is_later(deck, dw):
    deck.define(SOURCE, {"table": "facts", "key": ["entity"], "amounts": ["amount"]}, "merge", columns=COLUMNS)
    deck.write("journal.xml", JOURNAL.replace("</Line><Line>", "</Line>\n<Line>"))
    assert deck.run().status == "succeeded"
    assert dw.sql("select account, amount from facts where entity = 'FR'") == [("200", Decimal("3.25"))]
    deck.write("journal.xml", JOURNAL)
    assert 'Rows with the key entity = "FR" disagree' in deck.run().message


@pytest.mark.parametrize(
    ("source", "columns", "cause"),
    [
        ({}, [], "needs chosen columns"),
        ({"record": "Line[1]"}, COLUMNS, "does not name an element"),
        ({"separator": ";"}, COLUMNS, "does not apply to an XML file"),
        ({}, [{"name": "net amount"}], "is not a path"),
        ({"filters": [{"column": "/Journal", "op": "=", "value": "x"}]}, COLUMNS, "is not a path"),
    ],
)
def test_an_unsound_xml_source_is_refused(deck, source, columns, cause):
    with pytest.raises(RefusedError, match=cause):
        deck.define(SOURCE | source, "facts", "append", columns=columns)
