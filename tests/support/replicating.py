"""A replication named R, from the table `t` in erp to `t` in dw, run in the test's own process."""

from django.db.models.functions import Now

from console import definitions
from engine.postgres.session import connect
from replication import watching
from replication.models import Follower
from replication.running import take_turn
from replication.spec import REPLICATION
from replication.state import state_of
from runs.report import report


class Replicating:
    def __init__(self, deck, erp, dw):
        self.deck, self.erp, self.dw = deck, erp, dw

    def define(self, *filters, ranges=None, name="R", table="t", target=None, **more):
        replication = {
            "name": name,
            "source": {"connection": "erp", "table": table, "filters": list(filters)},
            "target": {"connection": "dw", "table": table, **(target or {})},
            "ranges": ranges and {"column": ranges[0], "bounds": list(ranges[1:])},
            **more,
        }
        self.deck.apply(replications=[replication])
        return definitions.find(REPLICATION, name)

    @property
    def definition(self):
        return definitions.find(REPLICATION, "R")

    @property
    def state(self):
        return state_of(self.definition)

    def run(self, **variables):
        run = self.deck.run("replication", "R", **variables)
        assert run.status == "succeeded", run.message
        return run

    def rows_by_range(self):
        return [child["rows"]["loaded"] for child in report(self.run())["children"]]

    def failure(self, **variables):
        run = self.deck.run("replication", "R", **variables)
        assert run.status == "failed", run.message
        return run.message

    def assert_equal(self, where="true", table="t", columns="*"):
        query = f"select r::text from (select {columns} from {table} where "
        assert sorted(self.dw.sql(f"{query} true) r")) == sorted(self.erp.sql(f"{query} {where}) r"))

    def ids(self):
        return [id_ for (id_,) in self.dw.sql("select id from t order by id")]

    def logged(self):
        [(log,)] = self.erp.sql(r"select oid::regclass::text from pg_class where relname like 'log\_%'")
        return self.erp.sql(f"select count(*) from {log}")[0][0]

    def tick(self, measuring=False):
        """As the coordinator and a worker would. Returns how many turns were queued."""
        Follower.objects.update(measured_at=None if measuring else Now())
        with connect(self.erp.database) as session:
            watching.look("erp", session)
        queued = list(iter(self.deck.next_task, None))
        for pk in queued:
            take_turn(pk)
        return len(queued)
