"""What release 0.1.0 is given to do."""

from config.home import Home
from tests.support.consoles import wait_for
from tests.support.databases import query

COMMIT, VERSION = "1cea0b7", "0.1.0"
DEFINITIONS = {
    "connections": [{"name": "erp", "url": "postgresql://reader:erp-secret@erp.invalid/erp"}],
    "mail_servers": [
        {"name": "Mail", "host": "mail.invalid", "user": "me", "password": "mail-secret", "sender": "me@mail.invalid"}
    ],
    "periods": [{"name": "Jan-26", "start": "2026-01-01", "end": "2026-01-31", "year": "FY26"}],
    "categories": [{"name": "Actual", "target_scenario": "Actual"}],
    "locations": [{"name": "Shops", "mappings": {"account": [{"type": "like", "source": "4*", "target": "Sales"}]}}],
    "integrations": [
        {
            "name": "Balances",
            "mode": "standard",
            "location": "Shops",
            "category": "Actual",
            "source": {"files": "balances.csv"},
            "columns": [
                {"name": "period", "value": "$PERIOD"},
                {"name": "account"},
                {"name": "amount", "type": "decimal(18,2)"},
            ],
            "target": {
                "connection": "warehouse",
                "table": "balances",
                "key": ["period", "account"],
                "amounts": ["amount"],
            },
            "export_mode": "replace",
        },
        {
            "name": "Totals",
            "source": {"connection": "warehouse", "table": "lines"},
            "columns": [{"name": "entity"}, {"name": "amount"}],
            "target": {"connection": "warehouse", "table": "totals", "key": ["entity"], "amounts": ["amount"]},
            "export_mode": "accumulate",
        },
        {
            "name": "Copy",
            "source": {"connection": "warehouse", "table": "lines", "max_rows_per_query": 1},
            "columns": [{"name": "entity"}, {"name": "amount"}, {"name": "units", "type": "integer"}],
            "target": {"connection": "warehouse", "table": "copied", "amounts": ["amount"]},
            "export_mode": "append",
        },
    ],
    "pipelines": [
        {
            "code": "CLOSE",
            "stages": [
                {"name": "sum", "jobs": [{"type": "integration", "integration": "Totals"}]},
                {
                    "name": "copy",
                    "jobs": [{"type": "smart_split", "integration": "Copy", "dimension": "entity", "method": "single"}],
                },
            ],
        }
    ],
    "schedules": [
        {
            "name": "Nightly",
            "run": {"kind": "pipeline", "name": "CLOSE"},
            "when": {"repeat": "daily", "at": "02:30"},
            "paused": True,
        }
    ],
}


def fill(console):
    """Runs 1 and 2 are Standard loads. Run 3 has added up the totals, and then failed in one of its children."""
    warehouse = Home(console.home).addresses().postgres_url("warehouse", "warehouse")
    query(warehouse, "create table lines (entity text, amount numeric(18,2), units text)")
    query(warehouse, "insert into lines values ('A', 10, '1'), ('B', 20, '2'), ('C', 30, 'three')")
    console.apply(DEFINITIONS)
    for amount in (100, 250):
        (console.inbox / "balances.csv").write_text(f"account,amount\n4000,{amount}\n4010,1\n")
        report = console.report("run", "integration", "Balances", "--var", "STARTPERIOD=Jan-26")
        assert report["status"] == "succeeded", report
    report = console.report("run", "pipeline", "CLOSE")
    assert [child["status"] for child in report["children"]].count("failed") == 1, report
    own = Home(console.home).addresses().postgres_url("splitdeck", "splitdeck")
    wait_for(lambda: not query(own, "select from runs_load where settle_at < now()"))
