import secrets

import pytest

from tests.support.databases import query

COLUMNS = [{"name": "id", "type": "integer"}, {"name": "entity"}]


@pytest.mark.parametrize(
    "table, named",
    [
        ("t(id int primary key, entity text)", 'line 3: id = "1"'),
        ("t(id int, entity text references entities)", 'line 3: entity = "F, R"'),
        (
            "t(id int, entity text) partition by list (entity); create table us partition of t for values in ('US')",
            'line 3: entity = "F, R"',
        ),
    ],
)
def test_a_row_that_a_constraint_refuses_is_named_by_its_line(deck, dw, table, named):
    dw.sql(f"create table entities(name text primary key); insert into entities values ('US'); create table {table}")
    deck.write("t.csv", 'id,entity\n1,US\n1,"F, R"\n2,US\n')
    deck.define({"files": "t.csv"}, {"table": "t"}, "append", columns=COLUMNS)
    assert f"t.csv, {named} was refused" in deck.log(deck.run())


def test_a_nul_byte_in_the_split_column_is_named_by_its_line(deck, dw):
    deck.write("t.csv", "id,entity\n1,US\n2,F\0R\n")
    deck.define({"files": "t.csv"}, {"table": "t"}, "append", {"dimension": "entity"}, columns=COLUMNS)
    assert 't.csv, line 3, column "entity"' in deck.log(deck.run())


def test_a_sum_that_outgrows_its_column_names_the_column(deck, erp, dw):
    erp.sql("create table t as select 1 as id, 2000000000 as units from generate_series(1, 2)")
    deck.define("t", {"table": "t", "key": ["id"], "amounts": ["units"]}, "merge")
    assert 'add up to more than "units" (integer) can hold' in deck.log(deck.run())


def test_the_log_of_a_table_tells_once_of_rules_that_are_not_used(deck, erp, dw):
    erp.sql("create table t as select generate_series(1, 2) as id")
    deck.apply(locations=[{"name": "L", "mappings": {"entity": [{"type": "like", "source": "*", "target": "E*"}]}}])
    source = {"table": "t", "max_rows_per_query": 1}
    deck.define(source, {"table": "t"}, "append", {"dimension": "id"}, location="L")
    assert deck.log(deck.run()).count('The rules for "entity" are not used') == 1


def test_a_role_that_may_not_move_a_sequence_is_told_the_grant_that_it_lacks(deck, erp, dw):
    role, password = f"loader_{secrets.token_hex(4)}", secrets.token_hex(8)
    query(dw.superuser_url, f"create role {role} login password '{password}'")
    query(dw.superuser_url, f"create schema splitdeck_{role} authorization {role}")
    dw.sql(f"create table t(id serial); grant usage on schema public to {role}; grant all on t to {role}")
    erp.sql("create table t as select 7 as id")
    deck.apply(connections=[{"name": "other", "url": f"postgresql://{role}:{password}@{dw.url.split('@')[1]}"}])
    deck.define("t", {"connection": "other", "table": "t"}, "append")
    dw.sql(deck.log(deck.run()).partition("owner to run: ")[2].splitlines()[0])
    assert deck.run().status == "succeeded"
    assert dw.sql("insert into t default values returning id") == [(8,)]


def test_a_money_column_neither_rounds_nor_misreads_a_decimal_comma(deck, dw):
    dw.sql("create table t(id int, fee money)")
    deck.define({"files": "t.csv"}, {"table": "t"}, "append", columns=[{"name": "id"}, {"name": "fee"}])
    deck.write("t.csv", "id;fee\n1;1,5\n2;1,005\n")
    assert '"1,005" would be rounded' in deck.log(deck.run())
    deck.write("t.csv", "id;fee\n1;1,5\n")
    deck.run()
    assert dw.sql("select fee::numeric::text from t") == [("1.50",)]
