import pytest

from console.errors import RefusedError
from console.models import Definition
from tests.support.forms import fields_of

EXPRESSIONS = [
    {"op": "default", "value": " 0"},
    {"op": "trim", "characters": "0", "side": "left"},
    {"op": "pad", "length": 6, "character": " ", "side": "right"},
    {"op": "substring", "start": -3, "length": 2},
    {"op": "split", "separator": " ", "part": -1},
    {"op": "concatenate", "text": "<", "column": "period", "side": "left"},
    {"op": "replace", "find": '"', "with": " "},
    {"op": "scale", "by": "0.0010"},
    {"op": "round", "decimals": 2},
    {"op": "date", "to": "year"},
]


def test_opening_and_saving_keeps_every_kind_of_column(admin_client, define, ledger):
    columns = [
        {"name": "entity", "expressions": [*EXPRESSIONS, {"op": "trim"}, {"op": "date"}]},
        {"name": "again", "from": "entity"},
        {"name": "tag", "value": "$PERIOD $$", "type": "text(20)"},
        {"name": "net", "debit": "amount", "credit": "gone", "expressions": [{"op": "round"}]},
    ]
    definition = define(columns=columns, on_error="reject_rows")
    url = f"/integrations/{definition.pk}/edit/"
    fields = fields_of(admin_client.get(url))
    fields |= fields_of(admin_client.post("/integrations/editor/columns/", fields))
    assert admin_client.post(url, fields).status_code == 302
    saved = Definition.objects.get(pk=definition.pk).body
    assert (saved["columns"], saved["on_error"]) == (columns, "reject_rows")


def test_the_preview_of_a_table_computes_its_rows(admin_client, define, ledger):
    columns = [{"name": "tag", "value": "$PERIOD"}, {"name": "amount", "expressions": [{"op": "scale", "by": "-10"}]}]
    fields = fields_of(admin_client.get(f"/integrations/{define(columns=columns).pk}/edit/"))
    assert admin_client.post("/integrations/editor/sample/", fields).context["sample"].rows[0] == ("$PERIOD", "-105")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"value": "x", "from": "y"}, "one of these"),
        ({"debit": "x"}, "a source column each"),
        ({"value": "$PERIODS"}, "not a variable"),
        ({"value": "$FILE"}, "not a file"),
        ({"expressions": [{"op": "eval"}]}, "not one of the allowed"),
        ({"expressions": [{"op": "scale", "by": "1,5"}]}, "not a factor"),
        ({"expressions": [{"op": "split", "separator": "-", "part": 0}]}, "count from 1"),
        ({"expressions": [{"op": "pad", "length": 10**9}]}, "at most 1000"),
    ],
)
def test_an_unsound_column_is_refused(define, column, cause):
    with pytest.raises(RefusedError, match=cause):
        define(columns=[{"name": "entity"}, {"name": "x", **column}])
