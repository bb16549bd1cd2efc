"""What release 0.2.0 is given to do."""

import os
import time

import yaml

from config.home import Home
from tests.support.consoles import wait_for
from tests.support.databases import query

COMMIT, VERSION = "06bdc0a", "0.2.0"
DROP = "batches/openbatch"

_DEFINITIONS = """
periods: [{name: Jan-26, start: 2026-01-01, end: 2026-01-31, year: FY26}]
categories: [{name: Actual}]
locations: [{name: Shops, mappings: {account: [{type: like, source: "4*", target: Sales}]}}, {name: Plants}]
integrations:
  - name: Invoices
    source: {files: invoices/*.csv}
    columns: &columns [{name: account}, {name: amount, type: "decimal(18,2)"}]
    target: {connection: warehouse, table: invoices, amounts: [amount]}
    export_mode: append
    on_changed_file: replace
  - name: Prices
    source: {files: prices/*.csv}
    columns: *columns
    target: {connection: warehouse, table: prices, key: [account], amounts: [amount]}
    export_mode: merge
  - name: Costs
    source: {files: costs/*.csv}
    columns: *columns
    target: {connection: warehouse, table: costs, key: [account], amounts: [amount]}
    export_mode: accumulate
  - name: Balances
    mode: standard
    location: Plants
    category: Actual
    source: {files: balances/*.csv}
    columns: &by_period [{name: period, value: $PERIOD}, {name: account}, {name: amount, type: "decimal(18,2)"}]
    target: {connection: warehouse, table: balances, key: [period, account], amounts: [amount]}
    import_mode: append
    export_mode: merge
  - name: Takings
    mode: standard
    location: Shops
    category: Actual
    source: {files: takings.csv}
    columns: *by_period
    target: {connection: warehouse, table: takings, key: [period, account], amounts: [amount]}
    export_mode: accumulate
batch_groups: [{name: Finance}]
batches: [{name: Tills, type: open, group: Finance}]
partitioned_objects:
  - name: Orders
    kind: datastore
    connection: warehouse
    table: order_store
    columns: [{name: id, type: integer}, {name: region}, {name: amount}]
    key: [id, region]
    amounts: [amount]
    partitions: &partitions [{name: EU, filters: [{column: region, op: "=", value: EU}]}]
    dtps: [{source: {connection: warehouse, table: orders}, settings: {error_handling: valid_reporting}}]
  - name: Sales
    kind: cube
    connection: warehouse
    table: sales
    columns: [{name: region}, {name: amount}]
    amounts: [amount]
    partitions: *partitions
    dtps: [{source: {object: Orders}, settings: {extraction: delta}}]
  - name: Spending
    kind: cube
    connection: warehouse
    table: spending
    columns: [{name: account}, {name: amount}]
    amounts: [amount]
    dtps: [{source: {connection: warehouse, table: costs}}]
replications:
  - name: Order copy
    source: {connection: warehouse, table: orders}
    target: {connection: warehouse, table: order_copy}
"""
_GRANT = """
from console.access.rights import set_role
operator = User(username="shops", password=User.objects.get().password)
set_role(operator, "operator")
operator.save()
group = UserGroup.objects.create(name="Shop staff")
group.members.add(operator)
group.granted.set(Definition.objects.filter(name__in=["Shops", "Finance"]))
"""


def put(console, name, *lines):
    """A file that was finished a minute ago."""
    path = console.inbox / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["account,amount", *lines, ""]))
    os.utime(path, (time.time() - 60,) * 2)


def fill(console):
    def run(number, *words, status="succeeded"):
        report = console.report("run", *words)
        assert (report["id"], report["status"]) == (number, status), report

    warehouse = Home(console.home).addresses().postgres_url("warehouse", "warehouse")
    query(warehouse, "create table orders (id int primary key, region text, amount text)")
    query(warehouse, "insert into orders values (1, 'EU', '1'), (2, 'EU', 'twenty'), (3, 'US', '300')")
    console.apply(yaml.safe_load(_DEFINITIONS))
    console.apply({"categories": [{"name": "Actual", "target_scenario": "ACT"}]})
    console.shell(_GRANT)

    for number, name in enumerate(("Invoices", "Prices", "Costs"), 1):
        put(console, f"{name.lower()}/1.csv", "A,1", "B,20")
        put(console, f"{name.lower()}/2.csv", "B,300", "C,4000")
        run(number, "integration", name)
    for number, lines in ((4, ("A,1", "B,20")), (5, ("B,300", "C,4000"))):
        put(console, f"balances/{number - 3}.csv", *lines)
        run(number, "integration", "Balances", "--var", "STARTPERIOD=Jan-26")

    # The second has an unmapped account, and the others wait for it.
    for number, line in enumerate(("4000,1", "5000,20", "4000,300", "4000,4000"), 1):
        put(console, f"{DROP}/{number}~Takings~Jan-26~AA.csv", line)
    run(6, "batch", "Tills", status="failed")

    run(7, "object", "Orders", status="warning")
    run(8, "object", "Sales")
    run(9, "object", "Spending")
    run(10, "replication", "Order copy")
    query(warehouse, "insert into orders values (4, 'US', '4000')")  # this stays in the logging table

    own = Home(console.home).addresses().postgres_url("splitdeck", "splitdeck")
    wait_for(lambda: not query(own, "select from runs_load where settle_at < now()"))
