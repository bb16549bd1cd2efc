import gzip
import os
import time

import pytest
import yaml

from connections.addresses import parse_url
from connections.spec import database
from console import definitions_file
from console.errors import RefusedError
from console.models import Definition
from tests.support.forms import fields_of
from tests.support.workbooks import workbook

UNPIVOT = {"columns": ["Feb", "Jan"], "name": "month", "value": "amount"}
SKIP = [
    {"column": "a", "op": "like", "value": "Page*"},
    {"column": "b", "any": [{"op": "is null"}, {"op": "=", "value": "x"}]},
]


@pytest.mark.parametrize(
    "source",
    [
        {
            "connection": "erp",
            "query": "\nselect 1 as a\n  from t -- <b>\n",
            "max_rows_per_query": 5,
            "unpivot": UNPIVOT,
        },
        {"files": "a.xlsx", "sheet": "Q1 ", "total_rows": False, "skip": SKIP, "unpivot": UNPIVOT},
        {"files": "a.txt", "fixed_width": [{"name": "b", "start": 9}, {"name": "a", "start": 1, "width": 4}]},
    ],
)
def test_opening_and_saving_keeps_every_key_of_a_source(deck, admin_client, source):
    deck.define(source, "facts", "append")
    stored = Definition.objects.get(kind="integration")
    assert stored.body["source"] == source
    url = f"/integrations/{stored.pk}/edit/"
    assert admin_client.post(url, fields_of(admin_client.get(url)) | {"description": "Changed"}).status_code == 302
    stored.refresh_from_db()
    assert (stored.body["description"], stored.body["source"]) == ("Changed", source)
    assert "<b>" not in admin_client.get(f"/integrations/{stored.pk}/").text


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (workbook([["Title"], [], ["Account", "Amount"], ["0010", 5]]), "header is on row 3"),
        (gzip.compress(b"Account   Amount\n0010        5.00\n0020       15.00\n", mtime=0), "fixed widths"),
    ],
    ids=["workbook", "fixed"],
)
def test_the_inbox_previews_a_file_by_its_content(deck, admin_client, content, note):
    deck.write("ledger.dat", content)
    page = admin_client.get("/inbox/file/?path=ledger.dat")
    assert note in page.text
    assert (page.context["sample"].columns, page.context["sample"].rows[0][0]) == (["Account", "Amount"], "0010")


def test_the_inbox_removes_the_part_of_an_upload_that_was_killed_but_not_of_one_under_way(deck, admin_client):
    names = [f"q1/.upload-{'a' * 32}", f".upload-{'b' * 32}", ".upload-notes"]
    for name, age in zip(names, (7200, 60, 7200), strict=True):
        deck.write(name, "x")
        os.utime(deck.inbox / name, (time.time() - age,) * 2)
    admin_client.get("/inbox/")
    assert [(deck.inbox / name).exists() for name in names] == [False, True, True]


def test_another_systems_password_is_sealed_and_is_not_handed_to_a_different_system(deck, admin_client):
    deck.apply(connections=[{"name": "other", "url": "mariadb://me:p%40ss-word@db:3306/books?connect_timeout=5"}])
    stored = Definition.objects.get(name="other")
    assert "ss-word" not in str(stored.body)
    url = f"/connections/{stored.pk}/edit/"
    fields = fields_of(admin_client.get(url))
    assert "Enter the password again" in admin_client.post(url, fields | {"system": "postgresql"}).text
    assert admin_client.post(url, fields | {"sslmode": "require"}).status_code == 302
    assert (database("other").system, database("other").password.text) == ("mysql", "p@ss-word")
    exported = {each["name"]: each for each in yaml.safe_load(definitions_file.export())["connections"]}
    assert exported["other"] == {"name": "other", "url": "mysql://me@db:3306/books?sslmode=require&connect_timeout=5"}


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("mysql://me:secret@db/books?local_infile=1", "option local_infile is not supported"),
        ("mysql://me:secret@db/books?init_command=x", "option init_command is not supported"),
        ("mysql://me:secret#1@db/books", "percent-encoded"),
        ("mysql://me:secret/1@db/books", "percent-encoded"),
        ("mysql://me:1?secret@db/books", "percent-encoded"),
        ("mysql://me:secret@db/books?connect_timeout=soon", "number of seconds"),
        ("mssql://me:secret@db/books?sslmode=prefer", "takes the SSL modes"),
        ("oracle://me:secret@db", "has no database"),
        ("db2://me:secret@db/books", "or start with mysql://"),
        ("sqlite:///../books.db", "must be a file in the inbox"),
        ("sqlite:////var/books.db", "must be a file in the inbox"),
        ("sqlite:///books.db?mode=rw", "with no options"),
    ],
)
def test_an_address_that_is_not_allowed_is_refused_without_quoting_it(url, reason):
    with pytest.raises(RefusedError, match=reason) as refusal:
        parse_url(url)
    assert "secret" not in str(refusal.value)
