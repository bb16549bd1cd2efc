import csv
import io

import pytest

from integrations.members import BLANK, MISSING
from tests.support.consoles import wait_for


@pytest.fixture
def url(define):
    return f"{define(target={'connection': 'dw', 'table': 'facts', 'amounts': ['amount']}).get_absolute_url()}rows/"


@pytest.fixture
def facts(dw):
    dw.sql("create table facts (id int, entity text, amount numeric, note json)")
    dw.sql("insert into facts select n, 'E' || n % 2, n, '{}' from generate_series(1, 120) n")
    dw.sql("insert into facts values (121, null, 12345678901234567.89), (122, '', -0.01)")


def ids(response):
    return [int(row[0]) for row in response.context["sample"].rows]


def downloaded(client, url, **query):
    content = client.get(f"{url}download/", query).getvalue()
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_a_table_that_does_not_exist_yet_says_so(admin_client, url):
    assert "does not exist yet" in admin_client.get(url).text
    assert admin_client.get(f"{url}download/").url == url


def test_totals_are_exact_and_cover_all_pages(admin_client, url, facts):
    assert admin_client.get(url).context["totals"] == [("amount", "12,345,678,901,241,827.88")]


@pytest.mark.parametrize("sort", ["", "entity", "note"])
def test_pages_hold_each_row_once_however_many_tie(admin_client, url, facts, sort):
    pages = [ids(admin_client.get(url, {"sort": sort, "page": page})) for page in (1, 2, 3)]
    assert sorted(number for page in pages for number in page) == list(range(1, 123))


def test_numbers_sort_as_numbers(admin_client, url, facts):
    assert ids(admin_client.get(url, {"sort": "amount", "descending": 1}))[:3] == [121, 120, 119]


def test_values_of_one_column_are_alternatives_and_columns_all_apply(admin_client, url, facts):
    assert ids(admin_client.get(url, {"column": ["entity"] * 2, "value": [MISSING, BLANK]})) == [121, 122]
    response = admin_client.get(url, {"column": ["id", "id", "entity"], "value": ["7", "8", "E1"]})
    assert (ids(response), response.context["totals"]) == ([7], [("amount", "7")])


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"sort": "gone"}, "no column"),
        ({"column": "id", "value": "x"}, "integer"),
        ({"column": "id", "value": "\0"}, "NUL"),
    ],
)
def test_a_bad_filter_or_order_names_its_cause(admin_client, url, facts, query, cause):
    assert cause in admin_client.get(url, query).context["problem"]


def test_the_download_follows_the_filter_and_the_order(admin_client, url, facts):
    rows = downloaded(admin_client, url, column="entity", value="E1", sort="id", descending=1)
    assert rows[:2] == [["id", "entity", "amount", "note"], ["119", "E1", "119", "{}"]]
    assert len(rows) == 61


def test_text_cannot_become_a_formula_and_negative_numbers_stay(admin_client, url, dw):
    formulas = ["=1+1", "+1", "-1+1", "@A1", "\t1", "\r1", "  =1", "-1\n+1", "\uff1d1", "-"]
    harmless = ["-12.50", "-1e5", "a=b", 'two\nlines, "quoted"', "é"]
    dw.sql('create table facts ("=name%" text, amount numeric)')
    dw.sql("insert into facts select unnest(%s::text[]), -3.5", [formulas + harmless])
    expected = [f"'{text}" for text in formulas] + harmless
    assert downloaded(admin_client, url) == [["'=name%", "amount"], *([text, "-3.5"] for text in expected)]


@pytest.mark.django_db(transaction=True)
def test_a_download_is_streamed_and_lets_go_of_the_table_when_abandoned(admin_client, url, dw):
    dw.sql("create table facts as select repeat('x', 1000) from generate_series(1, 20000)")
    response = admin_client.get(f"{url}download/")
    assert len(next(response.streaming_content)) < 2**20
    assert dw.sql("select 1 from pg_locks where relation = 'facts'::regclass")
    response.close()
    wait_for(lambda: not dw.sql("select 1 from pg_locks where relation = 'facts'::regclass"), seconds=10)


def test_totals_by_a_column_cover_the_filtered_rows(admin_client, url, facts):
    def groups(**query):
        found = admin_client.get(url, {"by": "entity"} | query).context["groups"]
        return [(each["value"], each["rows"], str(*each["totals"])) for each in found]

    assert groups() == [("", 1, "-0.01"), ("E0", 60, "3660"), ("E1", 60, "3600"), (None, 1, "12345678901234567.89")]
    assert groups(column=["id"] * 3, value=["1", "2", "3"]) == [("E0", 1, "2"), ("E1", 2, "4")]
    assert "has no column" in admin_client.get(url, {"by": "gone"}).text
