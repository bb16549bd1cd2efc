"""A real console, with random writers in the source and workers that are killed."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import psycopg
import pytest

from config.home import Home
from tests.support.consoles import wait_for

SEED, ROWS = 7, 20_000
CHANGES = (
    "update fire set company = %(company)s, version = version + 1 where id between %(id)s and %(id)s + 20",
    "update fire set year = %(year)s where id = %(id)s",
    "update fire set id = %(other)s where id = %(id)s",
    "delete from fire where id = %(id)s",
    "insert into fire values (%(id)s, %(company)s, %(year)s, 0) on conflict do nothing",
)
START = """
from console.models import Definition
from replication import control
control.start(Definition.objects.get(kind="replication", name="Fire"))
"""


def write(url, seed, stopping):
    chance = random.Random(seed)
    with psycopg.connect(url, autocommit=True) as writer:
        while not stopping.is_set():
            with suppress(psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected), writer.transaction():
                for _ in range(chance.randint(1, 3)):
                    values = {"id": chance.randrange(300), "other": chance.randrange(300)}
                    values |= {"company": chance.choice([None, *range(100)]), "year": chance.randrange(4)}
                    writer.execute(chance.choice(CHANGES), values)
                stopping.wait(chance.random() / 50)  # so that transactions commit out of order
                if chance.random() < 0.1:
                    raise psycopg.Rollback


@pytest.mark.long
def test_the_target_ends_equal_to_the_filtered_source(new_console, erp, dw):
    erp.sql(
        f"""create table fire(id int primary key, company int, year int, version int);
            insert into fire select n, n % 100, n % 4, 0 from generate_series(1, {ROWS}) n"""
    )
    replication = {
        "name": "Fire",
        "source": {"connection": "erp", "table": "fire", "filters": [{"column": "year", "op": ">", "value": 0}]},
        "target": {"connection": "dw", "table": "fire"},
        "ranges": {"column": "company", "bounds": [25, 50, 75]},
    }
    console = new_console()
    connections = [{"name": each.name, "url": each.url} for each in (erp, dw)]
    console.apply({"connections": connections, "replications": [replication]})
    own = Home(console.home).addresses().postgres_url("splitdeck", "splitdeck")
    stopping = threading.Event()
    with ThreadPoolExecutor() as pool, psycopg.connect(own, autocommit=True) as state:

        def kill_a_turn():
            """Holds up a turn in the target, so that it is certain to be caught at work."""
            with psycopg.connect(dw.url) as holder:
                holder.execute("lock table fire")
                wait_for(lambda: dw.sql("select 1 from pg_locks where not granted and relation = 'fire'::regclass"))
                workers = state.execute("select pid from runs_process where role = 'worker'").fetchall()
                for (pid,) in workers:
                    with suppress(psutil.NoSuchProcess):
                        psutil.Process(pid).kill()

        def turn():
            return state.execute("select turn from replication_follower").fetchone()[0]

        writers = [pool.submit(write, erp.url, SEED + number, stopping) for number in range(3)]
        try:
            console.manage("shell", "-c", START)
            wait_for(lambda: dw.sql("select to_regclass('fire')")[0][0])
            for waits_for_lease in True, False:
                kill_a_turn()
                if not waits_for_lease:
                    state.execute("update replication_follower set lease_until = now()")
                killed = turn()
                wait_for(lambda killed=killed: turn() > killed + 2)
        finally:
            stopping.set()
        for writer in writers:
            writer.result()
    wanted = erp.sql("select * from fire where year > 0 order by id")
    wait_for(lambda: console.report("show", "replication", "Fire")["backlog"] == 0)
    assert dw.sql("select * from fire order by id") == wanted
    assert sum(version for *_, version in wanted) > 100
    console.manage("shell", "-c", "from console.models import Definition as D; D.objects.get(name='Fire').delete()")
    wait_for(lambda: not erp.sql("select 1 from pg_trigger where tgrelid = 'fire'::regclass"))
