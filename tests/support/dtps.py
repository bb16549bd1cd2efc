"""An object with DTPs, defined as a definitions file would."""

import yaml

from console import definitions, definitions_file
from dtp.generation.generated import generated_dtps
from dtp.generation.state import state
from dtp.objects.spec import OBJECT

TABLE = {"connection": "erp", "table": "bookings"}
BOOKINGS = """
    create table bookings (site text, month int, amount numeric);
    insert into bookings values ('OSL', 1, 1), ('BGO', 2, 2), ('ROM', 1, 4), ('LIM', 2, 8)
"""


def sites(name, *values, **more):
    return {"name": name, "filters": [{"column": "site", "op": "in", "value": list(values)}], **more}


def month(number):
    return [{"column": "month", "op": "=", "value": str(number)}]


def cube(*dtps, name="Costs", **keys):
    return {
        "name": name,
        "kind": "cube",
        "connection": "dw",
        "table": name.lower(),
        "columns": [{"name": "site"}, {"name": "month", "type": "integer"}, {"name": "amount", "type": "decimal"}],
        "amounts": ["amount"],
        "partitions": [sites("North", "OSL", "BGO"), sites("South", "ROM")],
        "dtps": list(dtps),
    } | keys


def apply(*objects, **sections):
    given = sections | ({"partitioned_objects": list(objects)} if objects else {})
    definitions_file.apply(yaml.safe_dump(given, sort_keys=False).encode())


def connect(*databases):
    apply(connections=[{"name": each.name, "url": each.url} for each in databases])


def shown(name="Costs"):
    return state(name)["dtps"]


def generated(name="Costs", **variables):
    return generated_dtps(name, variables).dtps


def object_id(name="Costs"):
    return definitions.find(OBJECT, name).pk
