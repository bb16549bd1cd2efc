"""Loads objects, and releases and undoes their requests, in the test's own process."""

from dtp.requests import error_stack
from dtp.requests.monitor import Requests
from dtp.requests.releasing import release_requests
from dtp.requests.stores import plan_of
from dtp.requests.undoing import undo_requests
from engine.partitioned.archiving import archive
from engine.partitioned.criteria import Criteria
from engine.postgres.session import connect
from engine.slices import Members
from runs.releasing import release_run
from runs.report import report
from runs.undoing import undo_run
from tests.support.dtps import TABLE, cube

KEYED = {"kind": "datastore", "key": ["site", "month"]}


def dtp(source=TABLE, filters=(), entry=None, **settings):
    source = {"object": source} if isinstance(source, str) else source
    return {"source": source, "settings": settings, "filters": list(filters), **(entry or {})}


def counts(run):
    """Of each child: read, loaded, rejected and ignored."""
    return [tuple(child["rows"].values()) for child in report(run)["children"]]


def statuses(run):
    return [child["status"] for child in report(run)["children"]]


class Warehouse:
    """Its objects have a site, a month and an amount, and the partitions North, South and Rest."""

    def __init__(self, deck, dw):
        self.deck, self.dw = deck, dw

    def define(self, *dtps, name="Costs", **keys):
        self.deck.apply(partitioned_objects=[cube(*dtps, name=name, **keys)])

    def run(self, name="Costs", **variables):
        return self.deck.run("object", name, **variables)

    def load(self, *dtps, name="Costs", **keys):
        self.define(*dtps, name=name, **keys)
        return self.run(name)

    def rows(self, name="Costs", database=None):
        found = (database or self.dw).sql(f"select site, month, amount from {name.lower()} where amount <> 0")
        return {f"{site}{month}": amount for site, month, amount in found}

    def release(self, what, name="Costs"):
        is_run = hasattr(what, "pk")
        done = self.deck.finish(release_run(what, "a test") if is_run else release_requests(name, what, "a test"))
        if is_run:
            what.refresh_from_db()
        return done

    def undo(self, what, name="Costs"):
        return self.deck.finish(
            undo_run(what, "a test") if hasattr(what, "pk") else undo_requests(name, what, "a test")
        )

    def requests(self, name="Costs", **which):
        """Oldest first."""
        return list(Requests(name, **which))[::-1]

    def stack(self, name="Costs"):
        return list(error_stack.StackedRows(name))

    def correct(self, row, name="Costs", **values):
        error_stack.correct(name, row.id, values, "a test")

    def post_errors(self, name="Costs"):
        return self.deck.finish(error_stack.start_error_dtp(name, "a test"))

    def archive(self, month, name="Costs"):
        plan = plan_of(name)
        with connect(plan.database) as session:
            archive(session, plan, Criteria.of(Members("month", (str(month),)), plan.structure.columns), "a test")
