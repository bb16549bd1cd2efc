import pytest

from console import definitions
from console.errors import RefusedError
from console.models import Definition
from engine.forecast import forecast
from integrations.plans import load_plan
from integrations.spec import INTEGRATION
from runs.models import Run

LINES = {
    "record": "Line",
    "columns": [
        {"name": "invoice", "from": "../ID"},
        {"name": "item", "from": "@item"},
        {"name": "amount", "from": ".", "type": "decimal"},
    ],
    "target": {"table": "lines", "key": ["invoice", "item"], "amounts": ["amount"], "clear_region": "all"},
}
KEYLESS = LINES | {"target": {"table": "lines"}}


def invoice(number, *amounts):
    lines = "".join(f'<Line item="{at}">{amount}</Line>\n' for at, amount in enumerate(amounts))
    return f'<Invoice xmlns="urn:{number}">\n{lines}<ID>{number}</ID></Invoice>'


@pytest.fixture
def define(deck):
    def save(files="in/*.xml", mode="append", related=(KEYLESS,), source=None, split=None, **more):
        target = {"table": "invoices", "clear_region": "all", "key": ["invoice"] if mode != "append" else []}
        source = {"files": files, "record": "Invoice"} | (source or {})
        columns = [{"name": "invoice", "from": "ID"}]
        deck.define(source, target, mode, split, columns=columns, related=list(related), **more)

    return save


def tables(dw):
    invoices = [number for (number,) in dw.sql("select invoice from invoices order by 1")]
    return invoices, dict(dw.sql("select invoice, sum(amount) from lines group by 1"))


def test_one_pass_fills_every_table_and_a_rejected_file_reaches_none(deck, dw, define):
    define(on_error="reject_files")
    for name, amounts in {"A": [1], "B": [2, 3], "C": [], "D": [4, "five"]}.items():
        deck.write(f"in/{name}.xml", invoice(name, *amounts))
    assert deck.run().status == "warning"
    assert tables(dw) == (["A", "B", "C"], {"A": 1, "B": 5})
    assert dw.sql("select count(*) from lines join invoices using (invoice, source_file_id)") == [(3,)]
    deck.write("in/D.xml", invoice("D", 4, 5))
    assert deck.run().status == "succeeded"
    assert tables(dw) == (["A", "B", "C", "D"], {"A": 1, "B": 5, "D": 9})


def test_a_corrected_file_replaces_its_rows_in_every_table(deck, dw, define):
    define(on_changed_file="replace")
    deck.write("in/1.xml", invoice("A", 1, 2))
    deck.write("in/2.xml", invoice("B", 4))
    deck.run()
    deck.write("in/1.xml", invoice("AA"))
    assert deck.run().status == "succeeded"
    assert tables(dw) == (["AA", "B"], {"B": 4})


def test_a_withdrawn_file_leaves_every_table(deck, dw, define, admin_client):
    define()
    deck.write("in/1.xml", invoice("A", 1, 2))
    deck.write("in/2.xml", invoice("B", 4))
    url = f"/integrations/{definitions.find(INTEGRATION, 'Load').pk}/files/"
    deck.run()
    [(file, *_)] = admin_client.get(url, {"q": "1.xml"}).context["files"]
    admin_client.post(f"{url}file/", query_params={"path": file.path, "id": file.id, "digest": file.digest})
    assert deck.finish(Run.objects.first()).status == "succeeded"
    assert tables(dw) == (["B"], {"B": 4})


def test_nothing_is_published_if_a_related_table_refuses_its_rows(deck, dw, define):
    dw.sql("create table invoices (invoice text primary key)")
    dw.sql("create table lines (invoice text references invoices, item text, amount numeric check (amount > 0))")
    define("one.xml")
    deck.write("one.xml", invoice("A", 1, -2))
    assert deck.run().status == "failed"
    assert tables(dw) == ([], {})
    deck.write("one.xml", invoice("A", 1, 2))
    assert deck.run().status == "succeeded"
    assert tables(dw) == (["A"], {"A": 3})


@pytest.mark.parametrize(
    ("mode", "expected"), [("merge", (["A", "B"], {"A": 1, "B": 7})), ("replace", (["B"], {"B": 7}))]
)
def test_the_export_mode_applies_to_every_table(deck, dw, define, mode, expected):
    define("one.xml", mode, [LINES])
    for content in invoice("A", 1), invoice("B", 2), invoice("B", 7):
        deck.write("one.xml", content)
        assert deck.run().status == "succeeded"
    assert tables(dw) == expected


@pytest.mark.parametrize("keys", [{"on_changed_file": "replace"}, {"mode": "replace", "related": [LINES]}])
def test_lines_that_refer_to_their_invoice_are_removed_before_it(deck, dw, define, keys):
    dw.sql("create table invoices (invoice text primary key, source_file_id bigint)")
    dw.sql("create table lines (invoice text references invoices, item text, amount numeric, source_file_id bigint)")
    define(**keys)
    for content in invoice("A", 1), invoice("BB", 2):
        deck.write("in/1.xml", content)
        run = deck.run()
        assert run.status == "succeeded", run.message
    assert tables(dw) == (["BB"], {"BB": 2})


def test_replace_by_columns_keeps_the_lines_of_other_invoices_and_those_of_other_integrations(deck, dw, define):
    by_invoice = LINES | {"target": {"table": "lines", "clear_region": ["invoice"]}}
    define("one.xml", "replace", [by_invoice])
    for content in invoice("A", 1), invoice("B", 2, 3), invoice("B", 7):
        deck.write("one.xml", content)
        assert deck.run().status == "succeeded"
    assert tables(dw)[1] == {"A": 1, "B": 7}
    assert forecast(load_plan("Load", {}), deck.inbox).notices == [
        "The related table lines gets 1 row.",
        'In lines, Replace first clears the rows that have the loaded values of "invoice".',
    ]
    deck.write("other.xml", invoice("C", 9))
    deck.define({"files": "other.xml", "record": "Line"}, "lines", "append", name="Other", columns=LINES["columns"])
    assert deck.run().status == "succeeded"
    deck.write("one.xml", invoice("C", 1))
    assert 'the integration "Other" loaded' in deck.run("integration", "Load").message
    assert tables(dw) == (["B"], {"A": 1, "B": 7, "C": 9})


def test_replace_by_columns_clears_the_lines_of_an_invoice_that_comes_back_with_none(deck, dw, define):
    define("one.xml", "replace", [LINES | {"target": {"table": "lines", "clear_region": ["invoice"]}}])
    for content in invoice("A", 1), invoice("B", 2, 3), invoice("B"):
        deck.write("one.xml", content)
        assert (run := deck.run()).status == "succeeded"
    assert tables(dw)[1] == {"A": 1}
    assert 'No "Line" element gave a row for lines.' in run.steps.get(load__isnull=False).message


def test_the_id_of_another_element_clears_no_invoices_lines(deck, dw, define):
    notes = {"record": "Note", "columns": [{"name": "note", "from": "ID"}], "target": {"table": "notes"}}
    notes["target"]["clear_region"] = "all"
    define("one.xml", "replace", [notes, LINES | {"target": {"table": "lines", "clear_region": ["invoice"]}}])
    for content in invoice("1", 5), "<Invoice><ID>2</ID><Note><ID>1</ID></Note></Invoice>":
        deck.write("one.xml", content)
        assert deck.run().status == "succeeded"
    assert tables(dw)[1] == {"1": 5}


@pytest.mark.parametrize(("at", "status"), [(1, "succeeded"), (2, "warning")])
def test_a_path_that_no_file_has_is_named_and_is_a_warning_for_an_amount(deck, define, at, status):
    columns = [
        column | {"from": "Mistyped"} if column is LINES["columns"][at] else column for column in LINES["columns"]
    ]
    define(related=[LINES | {"columns": columns, "target": {"table": "lines", "amounts": ["amount"]}}])
    deck.write("in/1.xml", invoice("A", 1))
    run = deck.run()
    assert (run.status, run.steps.get(load__isnull=False).message.count('No row has a value at "Mistyped"')) == (
        status,
        1,
    )


def test_a_large_file_fills_every_table_too(deck, dw, define):
    define(split={"dimension": "ID"})
    deck.write("in/large.xml", f"<All>{invoice('A', *[1] * 3000)}{' ' * (3 << 20)}{invoice('B', 2)}</All>")
    run = deck.run()
    assert run.status == "succeeded", run.message
    assert tables(dw) == (["A", "B"], {"A": 3000, "B": 2})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": {"record": None}}, "need an XML source"),
        ({"source": {"filters": [{"column": "ID", "op": "=", "value": "A"}]}}, "cannot be used with related tables"),
        ({"related": [KEYLESS, KEYLESS]}, r"related\[1\].target.table: This integration already loads lines"),
        ({"related": [KEYLESS | {"columns": []}]}, r"related\[0\].columns: .* needs chosen columns"),
        ({"related": [KEYLESS | {"record": ""}]}, "needs a repeating element"),
        ({"mode": "merge"}, "For the related table lines, Merge needs a key"),
    ],
)
def test_unsound_related_tables_are_refused(define, keys, cause):
    with pytest.raises(RefusedError, match=cause):
        define(**keys)


def test_a_run_cannot_choose_a_mode_or_publish_children_in_a_way_that_a_related_table_cannot_follow(deck, define):
    define("one.xml")
    with pytest.raises(RefusedError, match="For the related table lines, Replace needs a clear region"):
        deck.start("integration", "Load", EXPORTMODE="Replace")
    with pytest.raises(RefusedError, match="Related tables are published together"):
        define("one.xml", "merge", [LINES], split={"dimension": "ID", "publish_each": True})
        deck.start()


def test_a_related_tables_rows_can_be_browsed_and_no_other_tables(deck, dw, define, admin_client):
    define()
    deck.write("in/a.xml", invoice("A", 2, 3))
    deck.run()
    url = f"/integrations/{Definition.objects.get(kind='integration').pk}/rows/"
    dw.sql("create table other (secret text)")
    assert "?table=lines" in admin_client.get(url).text
    assert admin_client.get(url, {"table": "lines"}).context["page"].paginator.count == 2
    assert admin_client.get(url, {"table": "other"}).status_code == 404
