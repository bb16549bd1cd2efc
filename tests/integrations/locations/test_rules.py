import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from console.errors import RefusedError
from integrations.locations.rule_files import from_rows
from integrations.locations.store import add_explicit_rules
from tests.support.forms import fields_of

RULES = {
    "account": [
        {"type": "explicit", "source": "0010", "target": "=SUM(A1)", "description": '\'=quoted, "twice"\nand on'},
        {"type": "explicit", "source": "<BLANK>", "target": "IGNORE"},
        {"type": "explicit", "source": "1>2", "target": "-Cash", "valid_to": "2026-01-31"},
        {"type": "explicit", "source": "1>2", "target": "<r>&</r>", "valid_from": "2026-02-01"},
        {"type": "between", "source": ["-5", "a>\\"], "target": "1E5", "order": -3},
        {"type": "in", "source": ["a,b", "2026-01-31", "é"], "target": "TRUE", "flip_sign": True},
        {"type": "multi", "source": {"account": "4*", "Cost centre": "1>9,x"}, "target": "'a"},
        {"type": "like", "source": "5*", "target": "+*", "order": 2},
        {"type": "like", "source": "*", "target": "<BLANK>", "order": 2},
        {"type": "regex", "source": r"(\d+);x", "target": "$1"},
    ],
    "entity": [{"type": "explicit", "source": "0010", "target": "1.50"}],
}


def explicit(source, target, **more):
    return {"type": "explicit", "source": source, "target": target, **more}


def imported(client, location, content, **fields):
    file = SimpleUploadedFile("rules.csv", content if isinstance(content, bytes) else content.encode())
    return client.post(f"/locations/{location.pk}/rules/import/", {"file": file, "mode": "merge", **fields})


def test_rules_come_back_from_yaml_as_they_went_in(location, exported):
    location(**RULES)
    assert exported() == RULES


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([explicit("1", "A"), explicit(" 1", "B")], 'Rule 2 of account: "1" in account already has an explicit rule'),
        (
            [explicit("1", "A", valid_to="2026-02-01"), explicit("1", "A", valid_from="2026-02-01")],
            "some of these days",
        ),
        ([explicit("1", "A", valid_from="2026-02-01", valid_to="2026-01-01")], "end before it starts"),
        ([explicit("1", "")], "target is empty"),
        ([explicit(["1"], "A")], "must be one value"),
        ([{"type": "between", "source": ["100", "99"], "target": "A"}], "comes after its end"),
        ([{"type": "in", "source": "1,", "target": "A"}], "empty value"),
        ([{"type": "multi", "source": "a=[1] OR b=[2]", "target": "A"}], "Write a Multi-dimension source"),
        ([{"type": "like", "source": "*-*", "target": "***"}], "more stars"),
        ([{"type": "regex", "source": "a)|(b", "target": "A"}], "cannot be used: unopened group"),
        ([{"type": "regex", "source": r"(a)\1", "target": "A"}], "backreferences are not supported"),
        ([{"type": "regex", "source": "(a)", "target": "$2"}], "group 2"),
    ],
)
def test_an_unsound_rule_is_refused_and_the_stored_ones_stay(location, exported, rules, cause):
    location(**RULES)
    with pytest.raises(RefusedError, match=cause):
        location(account=rules)
    assert exported() == RULES


def test_explicit_rules_are_added_all_or_none(location, exported):
    lyon = location(account=[explicit("1", "A")])
    with pytest.raises(RefusedError, match='"1" in account already has'):
        add_explicit_rules(lyon, "account", {"2": "B", "1": "C"})
    add_explicit_rules(lyon, "ACCOUNT", {"2*": "B", None: "ignore"})
    assert exported() == {"account": [explicit("1", "A"), explicit("2*", "B"), explicit("<BLANK>", "IGNORE")]}


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_an_export_imports_as_the_same_rules(admin_client, location, exported, ending):
    content = admin_client.get(f"/locations/{location(**RULES).pk}/rules.{ending}").content
    assert imported(admin_client, location(**RULES), content).context["plan"].unchanged == 11
    imported(admin_client, location(), content, confirmed=1)
    assert exported() == RULES


def test_exported_text_is_neither_number_nor_formula(admin_client, location):
    url = f"/locations/{location(**RULES).pk}/rules"
    row = openpyxl.load_workbook(io.BytesIO(admin_client.get(f"{url}.xlsx").content)).active[2]
    assert [(cell.value, cell.data_type) for cell in row[2:4]] == [("0010", "s"), ("=SUM(A1)", "s")]
    assert ",0010,'=SUM(A1)," in admin_client.get(f"{url}.csv").text


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("|", "utf-16")])
def test_an_oracle_file_is_read_by_the_spelling_of_its_sources(admin_client, location, exported, separator, encoding):
    lines = [
        "0010|-Cash|R1|Trésor",
        "100>199|Range|R2|",
        '"10,20"|Listed|R3|',
        "#MULTIDIM ACCOUNT=[4*] AND UD3=[000]|Sales|R4|",
        "",
        "*|ignore|W10|",
        "1*|A*|W9|",
    ]
    content = "\r\n".join(lines).replace("|", separator).encode(encoding)
    assert "Please choose it" in imported(admin_client, location(), content).text
    imported(admin_client, location(), content, column="account", confirmed=1)
    assert [(it["type"], it["source"], it["target"], it.get("flip_sign")) for it in exported()["account"]] == [
        ("explicit", "0010", "Cash", True),
        ("between", ["100", "199"], "Range", None),
        ("in", ["10", "20"], "Listed", None),
        ("multi", {"ACCOUNT": "4*", "UD3": "000"}, "Sales", None),
        ("like", "1*", "A*", None),
        ("like", "*", "IGNORE", None),
    ]
    assert exported()["account"][0]["description"] == "Trésor"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,A,r,\n\n9>1,B,r,\n", "Line 3: The range starts"),
        ("1,A,r,\n1,B,r,\n", 'Line 2: "1" in account already has an explicit rule, which maps it to "A" (line 1).'),
        ("1,A,r,\n10,20,B,r,list\n", "Line 2: It has more cells"),
        ("1,A,r,\n*,#SQL,r,\n", "Line 2: Splitdeck runs no scripts"),
        ('1,A,r,\n"2,B,r,\n3,C,r,\n', "Line 2: its quotes"),
        ("Source,Target,Valid from\n1,A,03/04/2026\n", 'Line 2: "03/04/2026" can be read as two dates'),
        ("Source,Target,Valid to\n0,A,2026-01-31\n", 'Line 2: "0" in account already has'),
        ("Source,Target,Flipp\n1,A,yes\n", 'the heading "Flipp"'),
        ("Source,Target\n", "no rules"),
        (b"PK\x03\x04broken", "damaged"),
    ],
)
def test_an_import_is_all_or_nothing_and_names_the_line(admin_client, location, exported, content, cause):
    lyon = location(account=[explicit("0", "Kept")])
    assert cause in imported(admin_client, lyon, content, column="account", confirmed=1).context["problem"]
    assert exported() == {"account": [explicit("0", "Kept")]}


def test_an_import_says_what_it_will_do_before_it_does_it(admin_client, location, exported):
    before = {"account": [explicit("1", "A"), explicit("2", "B"), explicit("3", "C")], "entity": [explicit("1", "E")]}
    lyon, content = location(**before), "Column;Source;Target\nAccount;1;A\naccount;2;New\naccount;4;D\n"
    assert "add 1, replace 1 and remove 0" in imported(admin_client, lyon, content).text
    assert "add 1, replace 1 and remove 1" in imported(admin_client, lyon, content, mode="replace").text
    assert exported() == before
    imported(admin_client, lyon, content, mode="replace", confirmed=1)
    assert exported() == before | {"account": [explicit("1", "A"), explicit("2", "New"), explicit("4", "D")]}


def test_opening_and_saving_a_rule_or_its_location_changes_nothing(admin_client, location, exported):
    rules = {"account": RULES["account"][1:]}
    url = f"/locations/{location(**rules).pk}/"
    for path in ["edit/", *(f"rules/{rule.pk}/edit/" for rule in admin_client.get(url).context["page"])]:
        response = admin_client.post(url + path, fields_of(admin_client.get(url + path)))
        assert response.status_code == 302 or response["HX-Refresh"]
    assert exported() == rules


def test_the_list_is_paged_filtered_and_deleted_in_sql(admin_client, location, django_assert_max_num_queries):
    url = f"/locations/{location(account=[explicit(f'A{n}', 'T') for n in range(120)], entity=RULES['entity']).pk}/"
    with django_assert_max_num_queries(8):
        assert len(admin_client.get(url + "?page=3").context["page"]) == 21
    assert admin_client.get(url + "?q=a11&column=account&type=explicit").context["page"].paginator.count == 11
    admin_client.post(url + "rules/delete/?column=gone")
    admin_client.post(url + "rules/delete/?q=a11")
    assert admin_client.get(url).context["page"].paginator.count == 110


def test_trying_a_value_shows_the_rule_that_wins(admin_client, location):
    url = f"/locations/{location(**RULES).pk}/try/"

    def trial(**fields):
        return admin_client.get(url, fields).context["trial"]

    (other,) = (name for name in fields_of(admin_client.get(url)) if name.startswith("with-"))
    assert trial(value="").is_ignored
    assert trial(value="1>2").needs_day
    assert trial(value="1>2", day="2026-01-31").target == "-Cash"
    assert trial(value="b", **{other: "5"}).rule.label == "Like * → <BLANK>"
    assert trial(column="entity", value="10").rule is None


@pytest.mark.parametrize(
    "head",
    ["GL Account;Group Account", "Mapping for 2026;\n;\nLocal code;Maps to;Comment", "NOMINAL;HFM", "From;To"],
)
def test_headings_in_the_accountants_own_words_do_not_become_a_rule(head):
    lines = [(at, line.split(";")) for at, line in enumerate(f"{head}\n01000;Cash\n4*;Sales".splitlines(), 1)]
    assert [entry.rule.source for entry in from_rows(lines, "nominal")] == ["01000", "4*"]


@pytest.mark.parametrize("first", [["Suspense", "Other"], ["Bank account", "Cash account"]])
def test_a_first_rule_without_digits_is_still_a_rule(first):
    assert len(from_rows([(1, first), (2, ["Till", "Cash"])], "account")) == 2


def test_a_name_beside_the_source_is_not_taken_for_the_target():
    lines = [(1, ["GL Account", "Account name", "Group Account"]), (2, ["01000", "Bank", "Cash"])]
    with pytest.raises(RefusedError, match="Line 1: its headings do not say"):
        from_rows(lines, "account")


@pytest.mark.parametrize("head", [["Group Account", "GL Account"], ["Account", "Source account"], ["To", "From"]])
def test_headings_that_put_the_target_first_do_not_map_backwards(head):
    with pytest.raises(RefusedError, match="Line 1: its headings do not say"):
        from_rows([(1, head), (2, ["1100", "01000"])], "account")
