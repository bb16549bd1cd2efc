from pymysql.constants import CLIENT

from connections.spec import database
from engine.databases.session import transaction


def test_a_mysql_server_is_not_offered_local_files(deck, mariadb):
    with transaction(database("other"), deck.inbox) as connection:
        assert not connection.connection.client_flag & CLIENT.LOCAL_FILES


def test_names_and_values_stay_text_in_the_sql_of_other_systems(deck, other, dw):
    odd = """a`"'%s{0}:b;--?"""
    name, value = odd.replace("`", "``"), odd.replace("'", "''")
    other.sql(f"create table `{name}` (`{name}` varchar(50)); insert into `{name}` values ('{value}'), ('other')")
    source = {"connection": "other", "table": odd, "filters": [{"column": odd, "op": "=", "value": odd}]}
    deck.define(source, "t", "append", {"dimension": odd})
    run = deck.run()
    assert run.status == "succeeded", run.message
    assert dw.sql("select * from t") == [(odd,)]
