import pytest

from engine.files.proposal import proposed_types


@pytest.mark.parametrize(
    ("name", "values", "proposed"),
    [
        ("id", ["1", "2"], "integer"),
        ("unit", ["0010", "20"], "text"),
        ("GL_Account", ["4000", "4100"], "text"),
        ("VendorID", ["10005804"], "text"),
        ("card", ["4111111111111111"], "text"),
        ("Account balance", ["1", "2"], "decimal"),
        ("net", ["1.234,50", "(3,00)", ""], "decimal"),
        ("net", ["1,234"], "decimal"),
        ("net", ["12", "NA"], "text"),
        ("paid", ["03/04/2026", "03-Oct-13"], "date"),
        ("Posting date", ["20260331"], "date"),
        ("at", ["2026-03-31 14:30"], "timestamp"),
        ("at", ["2026-03-31T14:30:00+02:00"], "timestamptz"),
        ("open", ["TRUE", "false"], "boolean"),
        ("country", ["NO"], "text"),
        ("period", ["Jan-26"], "text"),
        ("memo", [""], "text"),
    ],
)
def test_a_type_is_proposed_from_the_values_and_the_name(inbox, name, values, proposed):
    with inbox.open(f"row;{name}\n" + "".join(f"x;{value}\n" for value in values)) as reader:
        assert proposed_types(reader) == {"row": "text", name: proposed}


def test_a_total_row_does_not_turn_a_column_into_text(inbox):
    with inbox.open("paid,amount\n2026-03-31,1\n2026-04-01,2\nTotal,3\n") as reader:
        assert proposed_types(reader) == {"paid": "date", "amount": "decimal"}


def test_a_file_without_rows_is_all_text(inbox):
    with inbox.open("id,amount\n") as reader:
        assert proposed_types(reader) == {"id": "text", "amount": "text"}
