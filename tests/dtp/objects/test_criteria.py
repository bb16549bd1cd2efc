import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console import definitions, definitions_file
from console.errors import RefusedError
from dtp.objects.partition_spec import criteria_of, filters_of
from dtp.objects.spec import OBJECT, checked
from engine.errors import LoadError
from engine.partitioned.criteria import checks
from engine.partitioned.overlap import can_overlap
from engine.partitioned.plan import Structure
from engine.slices import And, Members, Not, Or, Range
from engine.types import ColumnType
from integrations.filters import Condition, Filter, predicate
from tests.support.partitions import EU, US, part

COLUMNS = {"n": "integer", "d": "decimal", "day": "date", "at": "timestamptz", "t": "text", "b": "boolean"}


def check(*partitions, **changes):
    columns = [{"name": name, "type": type_} for name, type_ in COLUMNS.items()] + [{"name": "u"}, {"name": "amount"}]
    body = {"name": "O", "kind": "cube", "connection": "dw", "table": "o", "columns": columns, "amounts": ["amount"]}
    return checked(definitions.parse(OBJECT, body | {"partitions": partitions} | changes), None)


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ([("n", "<=", "10")], [("n", "=", "9")], "n is 9"),
        ([("n", "=", "007")], [("n", "=", "7")], "n is 7"),
        ([("n", "<", "5")], [("n", ">", "4")], None),
        ([("d", "<", "5")], [("d", ">", "4")], "d is more than 4 but less than 5"),
        ([("d", "=", "1.0")], [("d", "=", "1.00")], "d is 1.0"),
        ([("day", "<", "2026-01-01")], [("day", ">", "2025-12-31")], None),
        ([("at", "<=", "2026-01-01 00:00")], [("at", ">=", "2026-01-01 01:00+01")], "at is 2026-01-01 00:00:00"),
        ([("t", "in", ["DE", "FR"])], [("t", "between", ["E", "G"])], "t is FR"),
        ([("t", "=", "fr")], [("t", "between", ["E", "G"])], None),
        ([("t", "<>", "DE")], [("t", "is null")], None),
        ([("t", "is null")], [("n", "=", "1")], "t is missing, and n is 1"),
        ([("b", "<>", "true")], [("b", "<>", "false")], None),
        ([("t", "=", "DE"), ("n", "=", "1")], [("t", "=", "DE"), ("n", "=", "2")], None),
    ],
)
def test_an_overlap_is_found_by_the_columns_type_and_refused_by_name(one, other, shared):
    if not shared:
        assert len(check(part("A", *one), part("B", *other)).partitions) == 2
        return
    with pytest.raises(RefusedError, match=f'"A" and "B" overlap: both take rows where {shared}'):
        check(part("A", *one), part("B", *other))


@pytest.mark.parametrize(
    ("partitions", "changes", "words"),
    [
        ([part("A", ("n", "=", "1.5"))], {}, "takes a whole number"),
        ([part("A", ("day", "=", "31/12/2026"))], {}, "takes a date"),
        ([part("A", ("t", "like", "D*"))], {}, "values and ranges"),
        ([part("A", ("t", "members", ["Europe"]))], {}, "values and ranges"),
        ([part("A", ("n", "between", ["5", "1"]))], {}, "No row can meet"),
        ([part("A", ("amount", ">", "0"))], {}, "is an amount"),
        ([part("A", ("nowhere", "=", "1"))], {}, "not one of the columns"),
        ([part("A", ("u", "<", "10"))], {}, "10 comes before 9"),
        ([part("A")], {}, "at least one condition"),
        ([part("rest", ("n", "=", "1"))], {}, "always there"),
        ([part("A", ("n", "=", "1")), part("a", ("n", "=", "2"))], {}, "Another partition"),
        ([part(f"P{n}", ("n", "=", str(n))) for n in range(401)], {}, "at most 400"),
        ([part("A", ("t", "=", "x"))], {"kind": "datastore", "key": ["n"]}, "cut by its key columns"),
        ([], {"kind": "datastore"}, "needs a key"),
        ([], {"key": ["n"]}, "A cube has no key"),
        ([], {"amounts": []}, "at least one amount"),
        ([], {"amounts": ["t"]}, "decimal or integer"),
        ([], {"columns": [{"name": "_request"}]}, "kept for bookkeeping"),
        ([], {"table": "splitdeck_dw.objects"}, "not for reports"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_its_cause(partitions, changes, words):
    with pytest.raises(RefusedError, match=words):
        check(*partitions, **changes)


def test_a_partition_keeps_its_id_when_it_is_renamed_or_changed_and_no_id_is_exported(sales):
    sales.apply(partitions=[EU, US])
    ids, revision = [each.id for each in sales.spec.partitions], sales.spec.revision
    sales.apply(description="Nothing that storage cares about")
    assert sales.spec.revision == revision
    sales.apply(partitions=[EU | {"name": "Europe"}, part("US", ("region", "in", ["US", "CA"]))])
    assert [each.id for each in sales.spec.partitions] == ids
    assert sales.spec.revision > revision
    exported = definitions_file.export()
    assert ids[0] not in exported
    assert "revision" not in exported


def test_two_objects_cannot_share_a_table_and_none_can_leave_its_connection(sales, deck):
    sales.apply()
    with pytest.raises(RefusedError, match='object "Sales" already has the table'):
        deck.apply(partitioned_objects=[sales.body | {"name": "Twin"}])
    with pytest.raises(RefusedError, match='stays in "dw"'):
        sales.apply(connection="erp")


TYPES = {"n": ColumnType.declared("integer"), "d": ColumnType.declared("decimal")}
STRUCTURE = Structure("cube", TYPES)
GRID = [{"n": n, "d": d} for n in (None, *range(-1, 6)) for d in (None, *(half / 2 for half in range(-1, 10)))]
values = st.integers(0, 4).map(str)
conditions = st.one_of(
    st.builds(Condition, op=st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), value=values),
    st.builds(Condition, op=st.sampled_from(["in", "not in", "between"]), value=st.tuples(values, values)),
    st.builds(Condition, op=st.sampled_from(["is null", "is not null"])),
)
some = st.lists(conditions, min_size=1, max_size=3).map(tuple)
filters = st.lists(st.builds(Filter, column=st.sampled_from("nd"), any=some), min_size=1, max_size=3)


def passes(test, row):
    match test:
        case And(parts) | Or(parts):
            return (all if isinstance(test, And) else any)(passes(each, row) for each in parts)
        case Not(inner):
            return not passes(inner, row)
        case Members(column, members):
            return row[column] in [each if each is None else float(each) for each in members]
        case Range(column, low, high, includes_low, includes_high):
            value = row[column]
            return (
                value is not None
                and (low is None or value > float(low) or (includes_low and value == float(low)))
                and (high is None or value < float(high) or (includes_high and value == float(high)))
            )


def rows_of(test):
    return {at for at, row in enumerate(GRID) if passes(test, row)}


@settings(max_examples=150, deadline=None, derandomize=True)
@given(filters, filters)
def test_reasoning_about_criteria_agrees_with_trying_every_row(one, other):
    wanted, other_wanted = rows_of(predicate(one)), rows_of(predicate(other))
    assert can_overlap(predicate(one), predicate(other), TYPES) == bool(wanted & other_wanted)
    assert can_overlap(predicate(one), Not(predicate(other)), TYPES) == bool(wanted - other_wanted)
    if not wanted:
        with pytest.raises(LoadError, match="No row"):
            criteria_of(one, STRUCTURE)
    if not (wanted and other_wanted):
        return
    first, second = criteria_of(one, STRUCTURE), criteria_of(other, STRUCTURE)
    assert rows_of(first.slice) == rows_of(first.check) == rows_of(predicate(filters_of(first))) == wanted
    assert first.meets(second) == bool(wanted & other_wanted)
    assert rows_of(checks([first.slice, second.slice, And()], TYPES)[-1]) == rows_of(And()) - wanted - other_wanted
    if left := first.without(second):
        assert rows_of(left.slice) == wanted - other_wanted
    if both := first.joined(second):
        assert rows_of(both.slice) == wanted | other_wanted


def test_what_a_split_by_values_leaves_is_spelled_as_none_of_them():
    structure = check().structure
    whole = criteria_of([Filter(column="n", op="=", value="1")], structure)
    left = whole.without(criteria_of([Filter(column="t", op="in", value=("DE", "FR"))], structure))
    assert filters_of(left)[1].any == (Condition(op="not in", value=("DE", "FR")), Condition(op="is null"))
