"""The same drop goes pooled to one location, and one load a file to another."""

import random
import re

import pytest

from batches.models import OpenFile
from batches.open import lanes
from engine.kept.imports import expire
from engine.layout import LINES_PER_FILE
from engine.postgres.fence import Claim, Fence
from engine.postgres.session import connect
from runs.models import Load, Run
from runs.undoing import undo_run
from tests.support.drops import ledger_integration

MORE_COLUMNS = [{"name": "memo"}, {"name": "file", "value": "$FILE"}]
KEPT = """
    select coalesce(f.path, o.description->>'label'), mod(k.line, {lines}), k.period, k.status, k.source, k.problem,
           k.was_sent or (k.status = 'valid' and (part->>'is_sent')::boolean)
    from (select distinct on (period) parts from splitdeck_dw.kept_versions where integration = '{name}'
          order by period, position desc) latest
    cross join jsonb_array_elements(parts) part
    join splitdeck_dw.kept_rows k on k.load = (part->>'load')::uuid and k.period = part->>'period'
    join splitdeck_dw.imports o on o.load = k.origin
    left join splitdeck_dw.kept_files f on f.load = k.origin and f.position = k.line / {lines} order by 1, 2, 3"""


class Twins:
    """Each side has its own location, table and folder, and an integration that both sides' names mean."""

    def __init__(self, drop, monkeypatch, **keys):
        self.drop, self._monkeypatch = drop, monkeypatch
        self._keys = keys

    def define(self, side):
        integration = ledger_integration(side, {"pooled": "Oslo", "single": "Rome"}[side], side, **self._keys)
        integration["columns"] += MORE_COLUMNS
        self.drop.deck.apply(integrations=[integration])

    def load(self, files):
        """Returns how many loads the pooled side has published."""
        self.runs = {}
        for side in ("pooled", "single"):
            self.define(side)
            self.drop.define(directory=side)
            for name, rows in files.items():
                text = "".join(f"{row}\n" for row in ["account,amount,memo", *rows])
                self.drop.put(f"{name.replace('~', f'~{side}~', 1)}.csv", text, f"batches/openbatch/{side}")
            with self._monkeypatch.context() as patched:
                if side == "single":
                    patched.setattr(lanes, "pools_of", lambda entries: ([entry] for entry in entries))
                self.runs[side] = self.drop.run()
        self.compare()
        return len(published(self.runs["pooled"]))

    def compare(self):
        pooled, single = (self._result(side) for side in ("pooled", "single"))
        for what in single:
            assert neutral(pooled[what]) == neutral(single[what]), what

    def rows(self, side):
        dw = self.drop.dw
        if not dw.sql(f"select to_regclass('{side}')")[0][0]:
            return None
        return dw.sql(f"select to_jsonb(t) - 'site' from {side} t order by period, account")

    def _result(self, side):
        run, dw = self.runs[side], self.drop.dw
        has_files = dw.sql("select to_regclass('splitdeck_dw.kept_files')")[0][0]
        files = OpenFile.objects.filter(name__contains=side).order_by("name", "pk")
        outcomes = [load.published for load in published(run)]
        return {
            "target": self.rows(side),
            "kept rows": has_files and dw.sql(KEPT.format(name=side, lines=LINES_PER_FILE)),
            "fates": [(file.name, file.state, file.effect, file.is_repeat, file.path.split("/")[1]) for file in files],
            "reasons": [re.sub(r"run \d+|(?<=not a number\.).*", "", file.reason) for file in files],
            "run": (run.status, run.loaded, self.drop.counts(run)),
            "control total": int(100 * sum(outcome.totals.get("amount", 0) for outcome in outcomes)),
        }


def published(run):
    return Load.objects.filter(step__run=run, action="", published_at__isnull=False)


def neutral(result):
    return re.sub("pooled|single|Oslo|Rome", "", repr(result))


def some_rows(dice, accounts="ABCD", faults=0.0):
    def amount():
        return "x" if dice.random() < faults else f"{dice.randint(-999, 999) / 100:.2f}"

    return [f"{dice.choice(accounts)},{amount()},m{dice.randint(1, 9)}" for _ in range(dice.randint(1, 3))]


@pytest.fixture
def twins(drop, monkeypatch):
    return lambda **keys: Twins(drop, monkeypatch, **keys)


def test_standard_files_pool_in_each_sequence_that_allows_it(twins):
    dice, both = random.Random(1), twins()
    letters = ["RR", "AA", "AA", "RM", "AM", "RS", "AS", "RR", "AR", "RR", "AM", "RA", "RA"]
    assert both.load({f"{at}~Jan-27~{modes}": some_rows(dice) for at, modes in enumerate(letters)}) == 7


def test_quick_files_that_merge_pool_only_while_they_share_no_key(twins):
    both = twins(mode="quick")
    assert both.load({"1~Jan-27~RR": ["A,1,a"], "2~Jan-27~RM": ["B,2,b"], "3~Jan-27~RM": ["C,3,c"]}) == 1
    assert both.load({"4~Jan-27~RM": ["A,4,a"], "5~Jan-27~RM": ["A,5,b"]}) == 2


@pytest.mark.parametrize(
    "files",
    [
        {"1~Jan-27~AA": ["A,,a"], "2~Jan-27~AA": ["A,,b"]},
        {"1~Jan-27~AA": ["A,9,a"], "2~Jan-27~AA": ["A,-8,b"]},
        {"1~Jan-27~RR": [], "2~Jan-27~AR": ["A,1,b"]},
        {"1~Jan-27~RA": ["A,x,a"], "2~Jan-27~AA": ["A,1,b"]},
    ],
    ids=["no amount", "a sum that is refused on the way", "nothing to replace with", "a broken first file"],
)
def test_a_pool_whose_rows_could_give_another_result_is_loaded_file_by_file(twins, dw, files):
    check = "check (amount < 5)" if "A,9,a" in files.get("1~Jan-27~AA", ()) else ""
    for side in ("pooled", "single"):
        dw.sql(f"""create table {side} (site text, scenario text, period text, account text, amount numeric {check},
                                        memo text, file text);
                   insert into {side} (period) values ('Dec-26')""")
    both = twins()
    both.load(files)
    assert both.runs["pooled"].steps.filter(title="One by one").exists()


def test_a_pool_is_remembered_mapped_again_and_undone_as_its_files_are(twins, deck):
    both = twins()
    both.load({"1~Jan-27~RR": ["A,1,a"], "2~Jan-27~AA": ["A,2,b"], "3~Jan-27~AA": []})
    both.load({"4~Jan-27~AA": ["A,2,b"], "5~Jan-27~AA": []})  # a repeat, and one that is none
    assert OpenFile.objects.filter(is_repeat=True).count() == 2
    assert both.load({"6~Jan-27~AM": ["B,4,d"], "7~Jan-27~AM": ["A,8,e"]}) == 1
    before = both.rows("pooled")
    both.load({"8~Jan-27~AM": ["A,16,f"]})
    for side in both.runs:
        again = deck.run("integration", side, IMPORTMODE="map_and_validate", STARTPERIOD="Jan-27")
        assert (again.status, both.rows(side)[0][0]["memo"]) == ("succeeded", "f"), again.message
    both.compare()
    for side, run in both.runs.items():
        for each in (Run.objects.filter(name=side).first(), run):
            assert deck.finish(undo_run(each, "ada")).status == "succeeded"
    assert both.rows("pooled") == before
    both.compare()


def test_rows_that_were_mapped_again_outlive_the_retention_of_their_pool(twins, deck):
    both = twins()
    both.load({"1~Jan-27~RM": ["A,1,a"], "2~Jan-27~AM": ["B,2,b"]})
    load, again = published(both.runs["pooled"]).get(), {"IMPORTMODE": "map_and_validate", "STARTPERIOD": "Jan-27"}
    deck.run("integration", "pooled", **again)
    with connect(load.plan.target.database) as session:
        expire(Fence(session, Claim(load.key, 0)))
    assert deck.run("integration", "pooled", **again).loaded == 2
    both.compare()


def test_related_tables_pool_with_their_files(drop, dw):
    line = {"name": "amount", "from": ".", "type": "decimal"}
    own = [{"name": "file", "value": "$FILE"}, line]
    related = {"record": "Line", "columns": own, "target": {"table": "lines", "key": ["file"], "amounts": ["amount"]}}
    source = {"files": "sample.xml", "record": "Invoice"}
    drop.deck.apply(integrations=[ledger_integration("Xml", "Rome", mode="quick", source=source, related=[related])])
    for at in (1, 2):
        text = f"<Invoice><account>A</account><amount>{at}</amount>\n<Line>{at}</Line>\n<Line>5</Line></Invoice>"
        drop.put(f"{at}~Xml~Jan-27~AA.xml", text)
    assert (len(published(drop.run())), drop.totals()) == (1, {"Rome Actual Jan-27": 3})
    assert dw.sql("select * from lines order by 1") == [("1~Xml~Jan-27~AA.xml", 6), ("2~Xml~Jan-27~AA.xml", 7)]


def test_a_pool_is_undone_whole(twins, deck):
    both = twins()
    both.load({"1~Jan-27~RR": ["A,1,a"]})
    before = both.rows("pooled")
    assert both.load({"2~Jan-27~RA": ["A,2,b"], "3~Jan-27~AA": ["B,4,c"]}) == 1
    for run in both.runs.values():
        assert deck.finish(undo_run(run, "ada")).status == "succeeded"
    assert both.rows("pooled") == before
    both.compare()


@pytest.mark.long
@pytest.mark.parametrize("seed", (0, 2, 4, 5))
def test_a_random_drop_leaves_the_same_pooled_as_one_by_one(twins, seed):
    dice = random.Random(seed)
    both = twins(mode="quick" if seed % 3 == 2 else "standard", on_error=["fail", "reject_rows"][seed % 2])
    for night in range(2):
        files, modes = {}, dice.choice(["AA", "AS", "AM", "AR", "RM", "RA"])
        for number in range(5):
            own = dice.choice(["RR", f"R{modes[1]}"]) if dice.random() < 0.25 else modes
            rows = dice.choice([[], *files.values()]) if dice.random() < 0.15 else some_rows(dice, "ABCDEFGH", 0.06)
            files[f"{night}{number}~{'Feb-27' if dice.random() < 0.15 else 'Jan-27'}~{own}"] = rows
        both.load(files)
