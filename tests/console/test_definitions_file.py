import pytest
import yaml

from connections.spec import CONNECTION, database
from console import definitions
from console.definitions_file import apply, export
from console.errors import RefusedError
from console.models import Definition
from console.shell import from_the_shell
from integrations.spec import INTEGRATION

pytestmark = pytest.mark.django_db

FILE = b"""
pipelines:
  - {code: P, stages: [{name: load, jobs: [{type: integration, integration: Ledger}]}]}
integrations:
  - name: Ledger
    source: {connection: erp, table: lines, filters: [{column: country, op: in, value: [NO, 0010, 1.10]}]}
    target: {connection: erp, table: ledger, key: [id]}
    export_mode: Store Data
connections:
  - {name: erp, url: "postgresql://reader:p%40ss-word@127.0.0.1:5433/erp"}
"""


def test_order_does_not_matter_and_codes_keep_their_spelling():
    apply(FILE)
    assert definitions.get(INTEGRATION, "Ledger").source.filters[0].value == ("NO", "0010", "1.10")


def test_an_export_has_no_password_and_applies_to_the_same_text():
    apply(FILE)
    exported = export()
    assert "ss-word" not in exported + str(list(Definition.objects.values()))
    apply(exported.encode())
    assert (export(), database("erp").password.text) == (exported, "p@ss-word")
    Definition.objects.all().delete()
    apply(exported.encode())
    assert export() == exported


def test_a_stored_password_is_never_handed_to_another_server():
    apply(FILE)
    apply(b"connections: [{name: erp, url: 'postgresql://reader@127.0.0.2:5433/erp'}]")
    assert database("erp").password.text == ""


@from_the_shell()
def test_a_url_can_come_from_the_environment(monkeypatch):
    text = b"connections: [{name: erp, url: '${BOOKS_URL}'}]"
    with pytest.raises(RefusedError, match="BOOKS_URL is not set"):
        apply(text)
    monkeypatch.setenv("BOOKS_URL", "postgresql://me:secret@127.0.0.1/books")
    apply(text)
    assert database("erp").address["dbname"] == "books"


def test_a_renaming_reaches_its_users_and_what_is_used_cannot_be_deleted():
    apply(FILE)
    stored = definitions.find(CONNECTION, "erp")
    renamed = definitions.parse(CONNECTION, {"name": "books", "url": stored.body["url"]})
    stored = definitions.save(CONNECTION, renamed, stored)
    assert yaml.safe_load(export())["integrations"][0]["target"]["connection"] == "books"
    with pytest.raises(RefusedError, match='used by integration "Ledger"'):
        definitions.delete(stored)


BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join(['*' + last] * 10)}]\n" for last, name in zip("abcdefg", "bcdefgh", strict=True)
)


@pytest.mark.parametrize(
    "text, named",
    [
        (FILE.replace(b"table: lines", b"tabel: lines"), 'integration "Ledger", source: "tabel" is not a known key'),
        (FILE.replace(b"integration: Ledger", b"integration: Other"), 'no integration named "Other"'),
        (FILE.replace(b", key: [id]", b""), "Merge needs a key"),
        (FILE.replace(b"    export_mode: Store Data\n", b""), "export_mode"),
        (FILE + b"  - {name: erp, url: 'postgresql://a@b/c'}", "twice"),
        (FILE + b"connections: []", 'key "connections" is repeated at line 11'),
        (FILE + b"pipes: []", '"pipes" is not a known section'),
        (FILE.replace(b"p%40ss", b"p@s/s"), "percent-encoded"),
        (FILE.replace(b'erp"}', b"erp}"), "not valid YAML"),
        (FILE.replace(b" lines", b' "li\\0nes"'), "NUL"),
        (b"- just\n- a list", "holds sections"),
        (b"a: " + b"[" * 50 + b"]" * 50, "nested 40 deep"),
        (BOMB.encode(), "2,000,000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_file_names_the_cause_changes_nothing_and_quotes_no_password(text, named):
    with pytest.raises(RefusedError) as refusal:
        apply(text)
    assert named in str(refusal.value) and "s-word" not in str(refusal.value)
    assert not Definition.objects.exists()
