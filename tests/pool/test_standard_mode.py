import pytest
from django.urls import reverse

from console.models import Definition
from engine.forecast import forecast
from integrations.plans import load_plan
from runs.report import report
from runs.undoing import undo_run
from tests.pool.conftest import JAN, TARGET, WITH_PERIOD

AS_FIRST_RELEASED = """
    update splitdeck_dw.imports set description = description - 'is_pooled' where description->>'label' = 'one.csv';
    update splitdeck_dw.kept_versions set parts = parts #- '{0,ledger}' #- '{0,without}'
    where parts->0->>'ledger' is null"""


def page(client, name, **query):
    return client.get(reverse(f"integrations:{name}", args=[Definition.objects.get(name="Load").pk]), query)


def places(client, **query):
    lines = page(client, "workbench", tab="rows", **query).context["table"].lines
    return [f"{each.row.source}:{each.row.line}" for each in lines]


def listed(client, **query):
    return sorted(f"{file.path} {file.state}" for file, *_ in page(client, "files", **query).context["files"])


def undo(pool, run):
    done = pool.deck.finish(undo_run(run, "a test"))
    assert done.status == "succeeded", done.message


def map_entities(pool, **targets):
    rules = [{"type": "explicit", "source": source, "target": target} for source, target in targets.items()]
    pool.deck.apply(locations=[{"name": "Lyon", "mappings": {"entity": rules}}])


@pytest.mark.parametrize("mode", ["merge", "replace", "accumulate", "subtract", "append", "no_export"])
def test_totals_are_those_of_the_same_rows_in_one_file(pool, define, bundled, mode):
    target = {} if mode == "append" else TARGET
    define(mode, target=target)
    define(mode, {"files": "one.csv"}, target | {"table": "single"}, name="One")
    for importing, new, rows in [
        ("replace", {"a": ["A,1", "B,2"], "b": ["A,3"], "c": ["C,4"], "d": ["B,5"]}, "A,1 B,2 A,3 C,4 B,5"),
        ("append", {"e": ["A,6"], "f": ["D,7"]}, "A,6 D,7"),
        ("append", {}, ""),
        ("map_and_validate", {}, ""),
        ("replace", {}, "A,1 B,2 A,3 C,4 B,5 A,6 D,7"),
        ("no_import", {}, ""),
    ]:
        pool.write(**new)
        pool.deck.write("one.csv", "\n".join(["entity,amount", *rows.split(), ""]))
        modes = (
            JAN | {"IMPORTMODE": importing} | ({"EXPORTMODE": "merge"} if importing == "no_import" and target else {})
        )
        runs = [pool.deck.run("integration", name, **modes) for name in ("Load", "One")]
        assert [run.status for run in runs] == ["succeeded"] * 2, runs[0].message
        assert report(runs[0])["rows"] == report(runs[1])["rows"]
        if mode != "no_export" or importing == "no_import":
            pooled = pool.dw.sql("select entity, amount, period from lines where source_file_id is not null")
            assert sorted(pooled) == sorted(pool.dw.sql("table single")) != []
    assert not pool.leftovers()


def test_each_point_of_view_skips_its_own_files_and_undo_takes_them_back(pool, define, admin_client):
    define("accumulate")
    pool.write(a=["A,1", "B,2"])
    assert pool.fates(**JAN) == (1, 0, 0)
    pool.write(b=["A,10"], copy=["A,1", "B,2"])
    assert pool.fates(**JAN) == (1, 1, 1)
    assert places(admin_client, period="Jan") == ["in/a.csv:2", "in/a.csv:3", "in/b.csv:2"]
    assert listed(admin_client) == ["in/a.csv loaded", "in/b.csv loaded", "in/copy.csv rejected"]
    undo(pool, pool.last)
    assert (pool.rows(), pool.ledger()) == (["A,1", "B,2"], [("in/a.csv", "loaded")])
    assert pool.fates(**JAN) == (1, 1, 1)
    january = page(admin_client, "files").context["pov"]
    assert pool.fates(STARTPERIOD="Feb") == (2, 1, 0)
    [(copy, *_)] = page(admin_client, "files", pov=january, state="rejected").context["files"]
    asked = {"path": copy.path, "id": copy.id, "digest": copy.digest, "answer": "load"}
    admin_client.post(page(admin_client, "files").request["PATH_INFO"] + f"answer/?pov={january}", asked)
    assert pool.fates(STARTPERIOD="Feb") == (0, 1, 2)
    assert pool.fates(**JAN) == (1, 0, 2)
    assert pool.rows() == ["A,11", "A,12", "B,2", "B,4"]


def test_a_correction_replaces_kept_rows_unless_it_would_leave_what_they_sent(pool, define):
    define()
    pool.write(a=["A,1", "C,9"], b=["A,2"])
    pool.run(**JAN)
    pool.run(**JAN, IMPORTMODE="map_and_validate")
    pool.write(a=["A,5"])
    assert pool.fates(**JAN) == (0, 1, 1)
    define(on_changed_file="replace")
    assert pool.fates(**JAN, EXPORTMODE="no_export") == (0, 1, 1)
    assert "its rows have been exported" in pool.message
    foreseen = forecast(load_plan("Load", JAN), pool.deck.inbox)
    assert (foreseen.files.loaded, foreseen.kept_sent, foreseen.problems) == (1, 1, [])
    assert (pool.fates(**JAN), pool.rows()) == ((1, 0, 1), ["A,7"])
    undo(pool, pool.last)
    assert pool.rows() == ["A,3", "C,9"]
    assert pool.fates(**JAN) == (1, 0, 1)
    pool.run(**JAN, IMPORTMODE="map_and_validate")
    assert (pool.fates(**JAN), pool.rows()) == ((0, 0, 2), ["A,7"])


@pytest.mark.parametrize("is_gathered", [True, False])
def test_map_and_validate_reads_each_files_rows_in_its_own_formats(
    pool, define, admin_client, monkeypatch, is_gathered
):
    if not is_gathered:
        monkeypatch.setattr("engine.pool.arrivals.SMALL_BYTES", -1)
    columns = [*WITH_PERIOD, {"name": "file", "value": "$FILE"}]
    define("append", target={}, columns=columns, on_error="reject_rows")
    map_entities(pool, A="A")
    pool.write(a="entity;amount\nA;1,5\nB;1,250\n", b="entity;amount\nA;2.5\nB;1,250\n", c="entity;amount\nX;1\n")
    pool.run(**JAN)
    for file in (pool.deck.inbox / "in").iterdir():
        file.unlink()
    map_entities(pool, A="A", B="B")
    pool.run(**JAN, IMPORTMODE="map_and_validate")
    assert "Rejected in/c.csv, line 2" in pool.message
    sent = pool.dw.sql("select file, amount::float from lines where entity = 'B' order by 1")
    assert sent == [("in/a.csv", 1.25), ("in/b.csv", 1250)]
    assert places(admin_client, period="Jan")[2:] == ["in/b.csv:2", "in/b.csv:3", "in/c.csv:2"]


def test_no_row_of_a_rejected_file_is_held_until_it_is_imported_whole(pool, define, admin_client):
    pool.dw.sql("create table lines(entity text, amount numeric check (amount < 50), period text)")
    define(on_error="reject_files")
    map_entities(pool, A="A", C="C")
    pool.write(a=["A,1"])
    pool.run(**JAN)
    pool.write(b=["A,2", "B,3"], c=["C,99"], d=["A,4"])
    assert pool.fates(**JAN) == (1, 2, 1)
    assert "in/c.csv, line 2: amount" in pool.message
    assert (places(admin_client), places(admin_client, period="Jan")) == (
        ["in/b.csv:3", "in/d.csv:2"],
        ["in/a.csv:2", "in/d.csv:2"],
    )
    assert "import mode Append reads the rejected files" in page(admin_client, "workbench").text
    map_entities(pool, A="A", B="B", C="C")
    pool.run(**JAN, IMPORTMODE="map_and_validate")
    assert pool.rows() == ["A,5"]
    assert (pool.fates(**JAN), pool.rows()) == ((1, 1, 2), ["A,7", "B,3"])


def test_append_over_periods_that_hold_different_files_is_refused(pool, define):
    define("accumulate", {"period_code_column": "month"})
    pool.write(a="entity,amount,month\nA,1,Jan\nA,2,Feb\n")
    assert pool.fates(**JAN) == (1, 0, 0)
    assert "only some of the periods Jan, Feb" in pool.run(**JAN, ENDPERIOD="Feb")["message"]
    assert pool.fates(STARTPERIOD="Feb") == (1, 0, 0)
    assert pool.fates(**JAN, ENDPERIOD="Feb") == (0, 0, 1)
    assert pool.rows() == ["A,1", "A,2"]


def test_rows_that_were_not_pooled_join_those_that_are_and_replace_their_ledger(pool, define, admin_client):
    define()
    pool.deck.write("one.csv", "entity,amount\nA,1\n")
    pool.write(a=["A,2"])
    for _ in range(2):
        define(source={"files": "one.csv"})
        pool.run(**JAN, IMPORTMODE="replace")
        pool.dw.sql(AS_FIRST_RELEASED)
        define()
        assert (pool.fates(**JAN), pool.rows()) == ((1, 0, 0), ["A,3"])
    assert places(admin_client, period="Jan") == ["one.csv:2", "in/a.csv:2"]
    for _ in range(4):
        pool.run(**JAN, IMPORTMODE="replace")
    assert len(pool.ledger()) == len(pool.dw.sql("table splitdeck_dw.kept_files")) == 3


def test_a_smart_split_imports_the_pool_in_its_usual_children(pool, define):
    define(split={"dimension": "entity"})
    pool.write(a=["A,1", "B,2"])
    pool.run(**JAN)
    pool.write(b=["A,3", "C,4"], copy=["A,1", "B,2"])
    assert pool.run(**JAN)["rows"] == {"read": 4, "loaded": 2, "rejected": 2, "ignored": 0}
    assert pool.rows() == ["A,4", "B,2", "C,4"]


def test_two_runs_that_have_both_staged_the_files_import_each_once(pool, define, bundled):
    define("accumulate")
    pool.write(**{name: [f"{name},1"] for name in "abcdefg"})
    runs = [pool.deck.start(**JAN), pool.deck.start(**JAN)]
    assert sorted(report(pool.deck.finish(run))["files"]["loaded"] for run in runs) == [0, 7]
    assert pool.rows() == [f"{name},1" for name in "abcdefg"]


def test_a_failed_import_of_xml_names_its_files_in_the_workbench_and_enters_no_ledger(pool, define, admin_client):
    define(source={"files": "in/*.xml", "record": "r"})
    row = "<d>\n<r><entity>{}</entity><amount>1.5</amount></r></d>"
    pool.write(**{"a.xml": row.format("A"), "b.xml": row.format("B")})
    map_entities(pool, A="A")
    assert "in/b.xml, line 2" in pool.run(**JAN)["message"]
    assert (places(admin_client), pool.ledger()) == (["in/a.xml:2", "in/b.xml:2"], [])
    map_entities(pool, A="A", B="B")
    assert pool.fates(**JAN) == (2, 0, 0)
    map_entities(pool, A="C", B="C")
    pool.run(**JAN, IMPORTMODE="map_and_validate")
    assert pool.rows() == ["C,3.0"]
