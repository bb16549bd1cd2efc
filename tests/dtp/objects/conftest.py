import pytest

from console import definitions
from dtp.objects.spec import OBJECT, object_plan
from engine.partitioned.building import ensure
from engine.partitioned.storage import locked
from engine.postgres.session import compose, connect, each


class Sales:
    """One object in dw. Rows are put straight into its storage, so that no DTP is involved."""

    def __init__(self, deck, dw):
        self.deck, self.dw = deck, dw
        self.body = {
            "name": "Sales",
            "kind": "cube",
            "connection": "dw",
            "table": "sales",
            "columns": [{"name": "year", "type": "integer"}, {"name": "region"}, {"name": "amount"}],
            "amounts": ["amount"],
        }

    def apply(self, **changes):
        self.deck.apply(partitioned_objects=[self.body | changes])
        self.body |= changes

    @property
    def definition(self):
        return definitions.find(OBJECT, self.body["name"])

    @property
    def spec(self):
        return definitions.read(OBJECT, self.definition)

    @property
    def plan(self):
        return object_plan(self.definition)

    def url(self, rest=""):
        return f"/objects/{self.definition.pk}/{rest}"

    def build(self, **changes):
        self.apply(**changes)
        with connect(self.dw.database) as session:
            self.storage = ensure(session, self.plan)
        return self.storage

    def insert(self, values):
        plan = self.plan
        names = each("{}", plan.structure.columns)
        with connect(self.dw.database) as session, session.transaction():
            storage = locked(session, plan)
            session.execute(compose("create temp table given as select {} from {} limit 0", names, storage.data))
            session.execute(f"insert into given {values}")
            filling = "insert into {0} ({1}, _request, _partition) select {1}, 1, {2} from given"
            session.execute(compose(filling, storage.data, names, storage.route))

    def placed(self, column="amount"):
        """The values in each partition's own table."""
        with connect(self.dw.database) as session:
            storage = ensure(session, self.plan)
            return {
                partition.name: sorted(
                    value
                    for (value,) in session.execute(
                        compose("select {} from {}", each("{}", [column]), storage.partition_table(partition.number))
                    )
                )
                for partition in storage.partitions
            }

    def scanned(self, condition):
        plan = "".join(line for (line,) in self.dw.sql(f"explain select * from sales where {condition}"))
        return [each.name for each in self.storage.partitions if f"_p{each.number} " in plan]


@pytest.fixture
def sales(deck, dw):
    return Sales(deck, dw)
