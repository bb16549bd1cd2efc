import random
from collections import Counter

import pytest

from tests.pool.conftest import COLUMNS

KEYED = {"key": ["entity"]}


@pytest.mark.parametrize(("mode", "sign"), [("accumulate", 1), ("subtract", -1)])
@pytest.mark.parametrize("id_column", ["", ", source_file_id bigint"])
def test_after_any_corrections_the_sums_are_those_of_the_latest_files(pool, mode, sign, id_column):
    pool.dw.sql(f"create table lines(entity text, amount numeric{id_column}); insert into lines values ('A', 100)")
    pool.define(mode, target=KEYED, on_changed_file="replace")
    chance, latest, amounts = random.Random(mode), {}, iter(range(1, 100))
    for _ in range(5):
        for name in chance.sample("abc", 2):
            latest[name] = [(chance.choice("ABCD"), next(amounts)) for _ in range(chance.randint(1, 3))]
            pool.write(**{name: [f"{entity},{amount}" for entity, amount in latest[name]]})
        assert pool.fates()[:2] == (2, 0)
        sums = Counter(A=100)
        for entity, amount in (row for rows in latest.values() for row in rows):
            sums[entity] += sign * amount
        assert pool.rows() == [f"{entity},{amount}" for entity, amount in sorted(sums.items())]


@pytest.mark.parametrize("on_error", ["fail", "reject_files"])
def test_an_appended_correction_joins_the_files_it_was_summed_with_and_no_others(pool, on_error):
    pool.define(target=KEYED, on_changed_file="replace", on_error=on_error)
    pool.write(a=["A,1"], b=["A,2", "B,1"], c=["C,3"])
    pool.run()
    for rows, expected in (["A,5"], ["A,6", "C,3"]), (["A,7", "D,1"], ["A,8", "C,3", "D,1"]):
        pool.write(b=rows)
        assert (pool.fates(), pool.rows()) == ((1, 0, 2), expected)
    pool.write(b=["A,1", "C,1"])
    assert 'Append cannot add the key entity = "C"' in pool.run()["message"]
    assert pool.rows() == expected
    pool.write(b=["E,1"])
    assert (pool.fates(), pool.rows()) == ((1, 0, 2), ["A,1", "C,3", "E,1"])


def test_the_other_columns_go_back_to_those_of_the_last_file_that_is_left(pool):
    pool.define("accumulate", target=KEYED, on_changed_file="replace", columns=[*COLUMNS, {"name": "key"}])
    pool.write(a="entity,amount,key\nA,1,first\n", b="entity,amount,key\nA,2,second\n")
    pool.run()
    pool.write(b="entity,amount,key\nB,2,second\n")
    pool.run()
    query = "select entity, amount, key, path from lines join splitdeck_dw.files on id = source_file_id order by 1"
    assert pool.dw.sql(query) == [("A", 1, "first", "in/a.csv"), ("B", 2, "second", "in/b.csv")]


def test_a_correction_is_rejected_once_something_else_has_changed_its_sum(pool):
    pool.define("accumulate", target=KEYED, on_changed_file="replace")
    pool.write(a=["A,1"], b=["B,2"])
    pool.run()
    pool.dw.sql("update lines set amount = 50 where entity = 'A'")
    pool.write(a=["A,3"], b=["B,4"])
    assert (pool.fates(), pool.rows()) == ((1, 1, 0), ["A,50", "B,4"])
    assert "something else has changed" in pool.message
