import gzip
import io
import random
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from engine.errors import LoadError
from engine.files.proposal import proposed_types
from engine.sources import FixedField
from tests.engine.files.loading import field
from tests.support.workbooks import workbook, zipped


def as_parquet(**columns):
    file = io.BytesIO()
    parquet.write_table(pa.table(columns), file)
    return file.getvalue()


def test_parquet_values_are_exact_and_their_types_are_proposed(inbox):
    content = as_parquet(
        code=["0010", None],
        amount=pa.array([Decimal("12345678901234567.890"), None], pa.decimal128(20, 3)),
        tiny=pa.array([Decimal("1e-40"), None], pa.decimal256(50, 40)),
        rate=[1.5e-7, None],
        number=[7, None],
        day=[date(2026, 4, 3), None],
        moment=pa.array([datetime(2026, 4, 3, 10, tzinfo=UTC), None], pa.timestamp("ms", "Europe/Berlin")),
        is_open=[True, None],
        tags=[["a"], None],
    )
    assert inbox.load(content).rows == [
        (
            *("0010", "12345678901234567.890", f"0.{'0' * 39}1", "0.00000015", "7"),
            *("2026-04-03", "2026-04-03 10:00:00+00:00", "true", '["a"]'),
        ),
        (None,) * 9,
    ]
    with inbox.open(content) as reader:
        assert list(proposed_types(reader).values()) == [
            *("text", "decimal(20,3)", "decimal", "decimal", "integer", "date", "timestamptz", "boolean", "text")
        ]


def test_a_parquet_number_is_never_ambiguous_and_a_problem_names_its_row(inbox):
    content = as_parquet(Amount=[1.234, float("nan")])
    loaded = inbox.load(content, field("amount", "numeric"), decimal_mark="comma")
    assert loaded.values == ["1.234"]
    assert loaded.problem == 'ledger.csv, row 2, column "amount": "NaN" is not a number.'


def test_one_large_row_group_is_read_in_bounded_packages(inbox):
    memos = ["x" * 1000] * 100_000
    with inbox.open(as_parquet(id=range(100_000), memo=memos)) as reader:
        heights = [package.height for package in reader.packages(["id", "memo"])]
    assert sum(heights) == 100_000
    assert max(heights) < 15_000


FORMS = {
    "csv": (b"id,amount\na,1.5\nb,2\n", {}),
    "fixed": (b"a  1.5\nb    2\n", {"fixed_width": (FixedField("id", 1, 2), FixedField("amount", 3))}),
    "workbook": (workbook([["id", "amount"], ["a", 1.5], ["b", 2]]), {}),
    "parquet": (as_parquet(id=["a", "b"], amount=[1.5, 2]), {}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda content: zipped({"d/x": content, "__MACOSX/d/._x": "", ".DS_Store": ""})]
)
def test_every_kind_of_file_can_be_gzipped_or_zipped(inbox, form, pack):
    content, settings = FORMS[form]
    assert inbox.load(pack(content), "id", field("amount", "numeric"), **settings).rows == [("a", "1.5"), ("b", "2")]


def test_an_archive_is_unpacked_only_as_far_as_it_is_read_and_damage_at_its_end_stops_a_load(inbox):
    noise = random.Random(1).randbytes(2 << 20).hex("\n", 16)
    packed = gzip.compress(f"id\n{noise}".encode(), 1)
    with inbox.open(packed[:-20]) as reader:
        packages = reader.packages(["id"])
        assert next(packages).height
        assert 0 < reader.progress < 0.1
        with pytest.raises(LoadError, match="damaged or incomplete"):
            list(packages)


BOMB = b"a,1\n" * (20 << 20)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: zipped({"a.csv": "a", "b.csv": "b"}), r'holds 2 files \("a.csv", "b.csv"\), and a load reads one'),
        (lambda: zipped({}), "holds no file"),
        (lambda: gzip.compress(zipped({"a.csv": "a"})), "holds another archive"),
        (lambda: zipped({"a.csv": "a"}, zipfile.ZIP_BZIP2), "unusual method"),
        (lambda: zipped({"mimetype": "", "content.xml": ""}), "Save it as .xlsx"),
        (lambda: zipped({"a.csv": BOMB}), "more than 300 times its size"),
        (lambda: gzip.compress(FORMS["parquet"][0] + BOMB), "more than 300 times its size"),
        (lambda: FORMS["parquet"][0][:-10], "damaged or incomplete"),
        (lambda: as_parquet(memo=["x" * (2 << 20)]), "row 1: the row is longer than 1 MB"),
        (lambda: b"SQLite format 3\0" + bytes(100), "Add it as a connection"),
    ],
)
def test_what_cannot_be_unpacked_is_refused_with_its_cause(inbox, content, message):
    with pytest.raises(LoadError, match=message):
        inbox.load(content())
