import re
from decimal import Decimal
from html import unescape

import pytest
import yaml
from django.urls import reverse

from console import definitions, definitions_file
from console.errors import RefusedError
from integrations.currency.spec import RATE_TABLE
from integrations.currency.store import read_rates
from runs.models import ChildLoad
from runs.report import report

RATES = [
    {"period": "Apr-25", "from": "SEK", "to": "EUR", "average": "0.085", "ending": "0.09"},
    {"period": "May-25", "from": "SEK", "to": "EUR", "average": "0.1"},
]
CONVERSION = {"rates": "Actual", "column": "currency", "to": "EUR"}


@pytest.fixture
def books(deck, erp):
    deck.apply(
        periods=[
            {"name": "Apr-25", "start": "2025-04-01", "end": "2025-04-30", "year": "FY25"},
            {"name": "May-25", "start": "2025-05-01", "end": "2025-05-31", "year": "FY25"},
        ],
        rate_tables=[{"name": "Actual", "rates": RATES}],
        dimensions=[{"name": "Accounts", "members": [{"name": "Assets"}, {"name": "Stock", "parent": "Assets"}]}],
    )
    erp.sql("create table books (id int, day date, account text, currency text, amount numeric(18,3))")

    def define(rows, conversion=None, split=None, **more):
        erp.sql(f"insert into books values {rows}")
        source, target = {"table": "books", "period_column": "day"}, {"table": "facts", "amounts": ["amount"]}
        deck.define(source, target, "append", split, currency=CONVERSION | (conversion or {}), **more)

    return define


def amounts(dw):
    return [str(amount) for (amount,) in dw.sql("select amount from facts order by id")]


def stored_rates():
    return [
        (*rate.key, str(rate.average), str(rate.ending))
        for rate in read_rates(definitions.find(RATE_TABLE, "Actual").pk)
    ]


def rates_from(deck, text, mode="merge"):
    deck.write("rates.csv", text)
    integration = {
        "name": "Rates",
        "source": {"files": "rates.csv"},
        "target": {"rates": "Actual"},
        "export_mode": mode,
    }
    deck.apply(integrations=[integration])


def test_amounts_are_converted_by_period_and_account_and_rounded_once(deck, dw, books):
    dw.sql("create table facts (id int, day date, account text, currency character(3), amount numeric(18,2))")
    overrides = [{"like": "1*", "rate_type": "ending"}, {"members": "Assets", "rate_type": "ending"}]
    books(
        """(1, '2025-04-09', 'Sales', 'SEK', 1), (2, '2025-04-09', 'Sales', 'sek', -1),
           (3, '2025-04-09', '1000', 'SEK', 100), (4, '2025-04-09', 'Stock', 'SEK', 100),
           (5, '2025-05-09', 'Sales', 'SEK', 0.049), (6, '2031-01-01', 'Sales', 'EUR', 2.005)""",
        {"account_column": "account", "account_dimension": "Accounts", "overrides": overrides},
    )
    assert deck.run().status == "succeeded"
    assert amounts(dw) == ["0.09", "-0.09", "9.00", "9.00", "0.00", "2.01"]
    assert dw.sql("select distinct currency from facts") == [("EUR",)]


def test_a_missing_rate_names_the_pair_the_period_and_the_type(deck, books):
    books("(1, '2025-05-09', 'Sales', 'SEK', 1)", {"rate_type": "ending"})
    run = deck.run()
    assert run.status == "failed"
    assert 'has no ending rate from SEK to EUR for May-25 in the rate table "Actual"' in run.message


def test_the_currency_column_need_not_be_loaded(deck, dw, books):
    rows = "(1, '2025-05-09', 'Sales', 'SEK', 30), (2, '2025-05-09', 'Sales', 'NOK', 1), (3, '2025-05-09', '', null, 1)"
    books(rows, columns=[{"name": "id"}, {"name": "amount"}], on_error="reject_rows")
    assert report(deck.run())["rows"] == {"read": 3, "loaded": 1, "rejected": 2, "ignored": 0}
    assert [*map(Decimal, amounts(dw))] == [3]


def test_a_source_without_periods_takes_the_runs(deck, dw, books):
    deck.write("sales.csv", 'id;currency;amount\n1;SEK;"1.000,50"\n')
    deck.define({"files": "sales.csv"}, {"table": "facts", "amounts": ["amount"]}, "append", currency=CONVERSION)
    assert "the row has no period" in deck.run().message
    assert deck.run(STARTPERIOD="May-25").status == "succeeded"
    assert amounts(dw) == ["100.05"]


def test_a_retry_extracts_the_rates_again_and_keeps_no_child_of_the_old_ones(deck, dw, books):
    rates_from(deck, "period,from,to,average\nMay-25,SEK,EUR,0.2\n")
    rows = "(1, '2025-05-09', 'Sales', 'SEK', 10), (2, '2025-05-09', 'Sales', 'NOK', 10)"
    books(rows, split={"dimension": "currency"}, extract_rates="Rates")
    run = deck.run()
    assert deck.children(run) == {"Rates": "succeeded", "Load-NOK": "failed", "Load-SEK": "staged"}
    deck.write("rates.csv", "period,from,to,average\nMay-25,SEK,EUR,0.3\nMay-25,NOK,EUR,0.4\n")
    assert deck.retry(run).status == "succeeded"
    assert [*map(Decimal, amounts(dw))] == [3, 4]


def test_merge_keeps_the_other_rate_type_and_replace_clears_only_its_periods(deck, books):
    rates_from(deck, "Period;From;To;Rate Type;Rate\n2025-05-31;sek;eur;Closing;0,11\n")
    assert deck.run("integration", "Rates").status == "succeeded"
    assert stored_rates()[1] == ("May-25", "SEK", "EUR", "0.1", "0.11")
    rates_from(deck, "period,from,to,average\nmay-25,JPY,EUR,0.0061234567\n", "replace")
    assert deck.run("integration", "Rates").status == "succeeded"
    assert stored_rates() == [
        ("Apr-25", "SEK", "EUR", "0.085", "0.09"),
        ("May-25", "JPY", "EUR", "0.0061234567", "None"),
    ]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("May-25,NOK,EUR,0.1\nMay-25,NOK,EUR,0.2", "lines 2 and 3: There are two average rates from NOK to EUR"),
        ("Jun-25,NOK,EUR,0.1", 'line 2: "Jun-25" is neither the name of one period'),
        ("May-25,NOK,EUR,0", "must be a number above zero"),
        ("May-25,NOK,EUR,high", '"high" is not a number'),
        ("May-25,,EUR,0.1", "is not a currency code"),
    ],
)
def test_faulty_rates_change_nothing(deck, books, rows, reason):
    before = stored_rates()
    rates_from(deck, f"period,from,to,average\n{rows}\n")
    assert reason in deck.run("integration", "Rates").message
    assert stored_rates() == before


def test_rates_round_trip_through_yaml(books):
    exported = definitions_file.export()
    assert yaml.safe_load(exported)["rate_tables"] == [{"name": "Actual", "rates": RATES}]


def test_only_a_load_of_rates_can_be_extracted(deck, books):
    deck.define("books", "copy", "append", name="Other")
    with pytest.raises(RefusedError, match="does not load exchange rates"):
        books("(1, null, null, null, null)", extract_rates="Other")


def test_the_pages_of_a_run_cope_with_its_step_of_rates(deck, books, admin_client):
    rates_from(deck, "period,from,to,average\nMay-25,SEK,EUR,0.2\n")
    books("(1, '2025-05-09', 'Sales', 'SEK', 10)", extract_rates="Rates")
    run = deck.run()
    child = ChildLoad.objects.get(name="Rates")
    tabs = [
        f"{run.get_absolute_url()}?tab={tab}" for tab in ("children", "totals", "timeline", "attempts", "log", "plan")
    ]
    for page in (*tabs, run.definition.get_absolute_url(), "/"):
        assert admin_client.get(page).status_code == 200
    panel = admin_client.get(reverse("runs:child", args=[run.pk, child.pk]), headers={"HX-Request": "true"})
    assert "Rates" in panel.text
    dialog = admin_client.get(reverse("runs:start", args=[run.definition_id])).text
    previews = [admin_client.get(unescape(url)).text for url in re.findall(r'data-preview="(.*?)"', dialog)]
    assert "2 unchanged" in previews[0] and "Total of amount" in previews[1]


def test_a_renamed_currency_column_cannot_keep_the_old_currency_unnoticed(books):
    with pytest.raises(RefusedError, match='is loaded as "unit"'):
        books("(1, null, null, null, null)", columns=[{"name": "unit", "from": "currency"}, {"name": "amount"}])


def test_kept_rows_are_converted_again_at_the_present_rates(deck, dw, books):
    deck.apply(locations=[{"name": "Nordics"}], categories=[{"name": "Actual"}])
    books("(1, '2025-05-09', 'Stock', 'SEK', 10), (2, '2025-05-09', 'Assets', 'SEK', 10)")
    source = {"table": "books", "period_column": "day", "dimensions": {"account": "Accounts"}}
    target = {"table": "facts", "key": ["id"], "amounts": ["amount"]}
    standard = {"location": "Nordics", "category": "Actual", "currency": CONVERSION}
    integration = {"name": "Kept", "mode": "standard", "export_mode": "merge", **standard}
    deck.apply(
        integrations=[integration | {"source": source | {"connection": "erp"}, "target": target | {"connection": "dw"}}]
    )
    assert deck.run("integration", "Kept", STARTPERIOD="May-25").status == "succeeded"
    deck.apply(rate_tables=[{"name": "Actual", "rates": [RATES[1] | {"average": "0.5"}]}])
    assert deck.run("integration", "Kept", STARTPERIOD="May-25", IMPORTMODE="map_and_validate").status == "succeeded"
    assert [*map(Decimal, amounts(dw))] == [5]
