"""A target table that several integrations load from files. A row is a text, in which `-` is NULL."""

from console.models import Definition
from engine.forecast import forecast
from integrations.locks import set_locked
from integrations.plans import load_plan
from runs.runnables import AT_TURN, BEFORE_PUBLISHING, completed

MARKS = {"entity": "entity", "period": "period"}
MONTHS = {"Jan": ("01-01", "01-31"), "Feb": ("02-01", "02-28"), "Mar": ("03-01", "03-31")}


class Ledger:
    header = "entity,period,account,amount"

    def __init__(self, deck, dw):
        self.deck, self.dw = deck, dw
        dw.sql("create table ledger(entity text, period text, account text, amount numeric)")

    def define(self, name, mode="replace", more=None, source=None, **target):
        target = {"connection": "dw", "table": "ledger", "amounts": ["amount"], "marks": MARKS} | target
        source = {"files": f"{name}.csv", "total_rows": False} | (source or {})
        self.deck.apply(
            integrations=[{"name": name, "source": source, "target": target, "export_mode": mode} | (more or {})]
        )

    def define_for(self, name, location, category="Actual", mode="replace", **target):
        """In Quick mode, with the run's period in the period column."""
        columns = [{"name": "entity"}, {"name": "period", "value": "$PERIOD"}, {"name": "account"}, {"name": "amount"}]
        self.define(name, mode, self.point_of_view(location, category) | {"columns": columns}, **target)

    def define_standard(self, name, location, mode="replace", **target):
        more = self.point_of_view(location) | {"mode": "standard"}
        self.define(name, mode, more, {"period_code_column": "period"}, **target)

    def point_of_view(self, location, category="Actual"):
        periods = [
            {"name": name, "start": f"2026-{start}", "end": f"2026-{end}", "year": "FY26"}
            for name, (start, end) in MONTHS.items()
        ]
        self.deck.apply(periods=periods, categories=[{"name": category}], locations=[{"name": location}])
        return {"location": location, "category": category}

    @staticmethod
    def lock(location, period, category="Actual", locked=True):
        find = Definition.objects.get
        cell = find(kind="location", name=location).pk, find(kind="period", name=period).pk
        set_locked(find(kind="category", name=category), [cell], locked, "a test")

    def write(self, name, *rows):
        lines = [",".join("" if cell == "-" else cell for cell in row.split()) for row in rows]
        self.deck.write(f"{name}.csv", "\n".join([self.header, *lines, ""]))

    def run(self, name, *rows, **variables):
        self.write(name, *rows)
        return self.deck.run("integration", name, **variables)

    def loads(self, name, *rows, **variables):
        run = self.run(name, *rows, **variables)
        assert run.status == "succeeded", run.message
        return run

    def refusal(self, name, *rows, **variables):
        """The load fails and changes nothing."""
        before = self.rows
        run = self.run(name, *rows, **variables)
        assert (run.status, self.rows) == ("failed", before), run.message
        return run.message

    def forecast(self, name, **variables):
        return forecast(completed(load_plan(name, variables), AT_TURN, BEFORE_PUBLISHING), self.deck.inbox)

    @property
    def all_rows(self):
        return sorted(" ".join("-" if it is None else str(it) for it in row) for row in self.dw.sql("table ledger"))

    @property
    def rows(self):
        found = self.all_rows
        return set(found) if len(set(found)) == len(found) else found

    @property
    def records(self):
        tables = ("targets", "origins", "holdings")
        return {name: self.dw.sql(f"select count(*) from splitdeck_{self.dw.name}.{name}")[0][0] for name in tables}
