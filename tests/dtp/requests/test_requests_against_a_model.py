"""A source feeds an object, which feeds a cube by delta. The model only replays the requests that stand."""

from collections import Counter
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dtp.requests.undoing import what_goes
from tests.support.dtps import month
from tests.support.requests import KEYED, dtp

PARTITIONS = {"OSL": "North", "BGO": "North", "ROM": "South", "LIM": "Rest"}
tables = st.dictionaries(st.tuples(st.sampled_from(list(PARTITIONS)), st.integers(1, 2)), st.integers(1, 3), min_size=3)
numbers = count()


@dataclass
class Modelled:
    partition: str
    month: int | None
    rows: dict
    is_released: bool

    def selects(self, site, month):
        return PARTITIONS[site] == self.partition and self.month in (None, month)


def replayed(requests, replaces):
    """In the order of loading, whatever the order of release."""
    rows = {}
    for request in (it for _, it in sorted(requests.items()) if it.is_released):
        rows = {key: it for key, it in rows.items() if not (replaces and request.selects(*key))} | request.rows
    return {f"{site}{month}": amount for (site, month), amount in rows.items()}


@pytest.mark.long
@pytest.mark.parametrize(
    ("keys", "replaces"), [({}, True), (KEYED, False), (KEYED, True)], ids=["a cube", "a DataStore", "one that deletes"]
)
def test_loads_deltas_releases_and_undos_agree_with_the_model(house, erp, keys, replaces):
    done = Counter()

    class Machine(RuleBasedStateMachine):
        @initialize(table=tables)
        def begin(self, table):
            self.base, self.later = (f"{name}{next(numbers)}" for name in ("Base", "Later"))
            self.requests, self.deltas = {}, []  # each delta with the requests that it saw, and their rows
            self.load(table, None, False)
            house.define(dtp(self.base, extraction="delta"), name=self.later)
            self.delta()

        @rule(table=tables, only=st.sampled_from([None, 1, 2]), is_manual=st.booleans())
        def load(self, table, only, is_manual):
            erp.sql(
                "truncate bookings; insert into bookings values " + ",".join(str((*k, v)) for k, v in table.items())
            )
            entry = dtp(filters=month(only) if only else (), overall_status="manual" if is_manual else "automatic")
            entry["delete_missing_rows"] = replaces
            run = house.load(entry, name=self.base, **keys)
            assert run.status == (
                "held" if is_manual else "warning" if "no rows at all" in run.message else "succeeded"
            )
            for made in house.requests(self.base)[-3:]:
                request = self.requests[made.id] = Modelled(made.partition, only, {}, not is_manual)
                request.rows = {key: amount for key, amount in table.items() if request.selects(*key)}

        @rule()
        def delta(self):
            assert house.run(self.later).status == "succeeded"
            seen = {id_ for id_, request in self.requests.items() if request.is_released}
            self.deltas.append((seen, replayed(self.requests, replaces)))

        @precondition(lambda self: not all(it.is_released for it in self.requests.values()))
        @rule(data=st.data())
        def release(self, data):
            held = [id_ for id_, request in self.requests.items() if not request.is_released]
            chosen = data.draw(st.sets(st.sampled_from(held), min_size=1))
            assert house.release(chosen, self.base).status == "succeeded"
            for id_ in chosen:
                self.requests[id_].is_released = True
            done["release"] += 1

        @precondition(lambda self: self.requests)
        @rule(data=st.data())
        def undo(self, data):
            chosen = data.draw(st.sampled_from(sorted(self.requests, reverse=True)))
            gone = {request.id for request in what_goes(self.base, [chosen])[-1].requests}
            assert {self.requests[id_].partition for id_ in gone} == {self.requests[chosen].partition}
            assert house.undo([chosen], self.base).status == "succeeded"
            self.requests = {id_: request for id_, request in self.requests.items() if id_ not in gone}
            self.deltas = [(seen, rows) for seen, rows in self.deltas if not seen & gone]
            done["undo"] += 1

        @invariant()
        def reports_see_what_the_model_does(self):
            assert house.rows(self.base) == replayed(self.requests, replaces)
            assert house.rows(self.later) == (self.deltas[-1][1] if self.deltas else {})

    quick = settings(
        max_examples=4,
        stateful_step_count=12,
        deadline=None,
        database=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Machine, settings=quick)
    assert done["release"] and done["undo"]
