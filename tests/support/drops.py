"""An open batch, with a ledger to load into."""

import os
import time

from runs.report import report

FOLDER = "batches/openbatch/drop"
PERIODS = [
    {"name": "Jan-27", "start": "2027-01-01", "end": "2027-01-31", "year": "FY27"},
    {"name": "Feb-27", "start": "2027-02-01", "end": "2027-02-28", "year": "FY27"},
    {"name": "Mar-27", "start": "2027-03-01", "end": "2027-03-31", "year": "FY27"},
]


def ledger_integration(name, location, table="ledger", **more):
    return {
        "name": name,
        "mode": "standard",
        "location": location,
        "category": "Actual",
        "source": {"files": "sample.csv"},
        "columns": [
            {"name": "site", "value": "$LOCATION"},
            {"name": "scenario", "value": "$CATEGORY"},
            {"name": "period", "value": "$PERIOD"},
            {"name": "account"},
            {"name": "amount", "type": "decimal"},
        ],
        "target": {
            "connection": "dw",
            "table": table,
            "key": ["site", "scenario", "period", "account"],
            "amounts": ["amount"],
            "clear_region": ["site", "scenario", "period"],
        },
        "export_mode": "merge",
    } | more


class Drop:
    """The batch `Drop`. Oslo loads in Standard mode and has a template; Rome loads in Quick mode."""

    def __init__(self, deck, dw):
        self.deck, self.dw, self.inbox = deck, dw, deck.inbox
        deck.apply(
            periods=PERIODS,
            categories=[{"name": "Actual"}, {"name": "Budget"}],
            locations=[{"name": "Oslo", "template": "OsloFormat"}, {"name": "Rome"}],
            integrations=[
                ledger_integration("OsloFormat", "Oslo"),
                ledger_integration("RomeQuick", "Rome", mode="quick"),
            ],
        )
        self.define()

    def define(self, **keys):
        self.deck.apply(batches=[{"name": "Drop", "type": "open", "directory": "drop"} | keys])

    def put(self, name, amount, folder=FOLDER):
        """A file that was finished a minute ago. An amount that is no number makes it a broken one."""
        path = f"{folder}/{name}"
        self.deck.write(path, amount if "\n" in str(amount) else f"account,amount\nCash,{amount}\n")
        os.utime(self.inbox / path, (time.time() - 60,) * 2)
        return self.inbox / path

    def start(self):
        return self.deck.start("batch", "Drop")

    def run(self):
        return self.deck.run("batch", "Drop")

    def totals(self):
        if not self.dw.sql("select to_regclass('ledger')")[0][0]:
            return {}
        return dict(self.dw.sql("select concat_ws(' ', site, scenario, period), sum(amount) from ledger group by 1"))

    def files(self, place):
        return sorted(each.name for each in (self.inbox / "batches" / place).rglob("*") if each.is_file())

    @staticmethod
    def counts(run):
        """Loaded, rejected and skipped."""
        return tuple(report(run)["files"].values())
