"""Random histories of a pool, against a reference that replays every run without the files that were taken out."""

import random
from collections import Counter

import pytest

from runs.undoing import undo_run
from tests.pool.conftest import COLUMNS
from tests.support.ledgers import Ledger

SEEDS, STEPS = 1, 12
WITH_MEMO = [*COLUMNS, {"name": "memo"}]
BEFORE = {"A": (100, "old")}
SIGNS = {"accumulate": 1, "subtract": -1}


@pytest.fixture(autouse=True)
def _both_kinds_of_undo_image(monkeypatch):
    monkeypatch.setattr("engine.kept.images.ROWS_WORTH_A_TABLE", 4)


def replayed(exports, has_key=True):
    """`exports` are modes with their rows of (file, entity, amount). A table row has an amount and its last file."""
    table = dict(BEFORE)
    for mode, rows in exports:
        if mode == "replace":
            table = {}
        seen = set()
        for at, (file, entity, amount) in enumerate(rows):
            key = entity if has_key else f"{entity} {len(table)} {at}"
            held = table[key][0] if key in table and (mode in SIGNS or key in seen) else 0
            table[key] = held + SIGNS.get(mode, 1) * amount, file[1]
            seen.add(key)
    return Counter((key[0], *row) for key, row in table.items())


class Model:
    """A file is a period and a name. `held` has the content of each that stands, and whether it has been sent."""

    def __init__(self):
        self.exports, self.held, self.withdrawn = [], {}, {}

    def copy(self):
        other = Model()
        other.exports, other.held, other.withdrawn = list(self.exports), dict(self.held), dict(self.withdrawn)
        return other

    def take_out(self, file):
        self.exports = [(mode, [row for row in rows if row[0] != file]) for mode, rows in self.exports]
        return self.held.pop(file, [None])[0]

    def follow(self, later, withdrawn):
        """No undo takes a withdrawal back."""
        self.take_out(withdrawn)
        self.withdrawn = dict(later.withdrawn)

    def load(self, period, inbox, importing, mode):
        if importing == "replace":
            self.held = {file: it for file, it in self.held.items() if file[0] != period}
        for name, content in sorted(inbox.items()) if importing in ("append", "replace") else ():
            file = period, name
            if content in (self.withdrawn.get(file), self.held.get(file, [None])[0]):
                continue
            if file in self.held:
                self.take_out(file)
            self.held[file] = content, False
        if mode != "no_export":
            own = {file: it for file, it in self.held.items() if file[0] == period}
            due = [file for file, (_, is_sent) in own.items() if not is_sent or mode in ("merge", "replace")]
            self.exports.append((mode, [(file, *row) for file in due for row in own[file][0]]))
            self.held |= {file: (content, True) for file, (content, _) in own.items()}


class History:
    def __init__(self, pool, files, seed):
        self.pool, self.files, self.chance = pool, files, random.Random(seed)
        self.inbox, self.amounts, self.model = {}, iter(range(1, 999)), Model()
        pool.dw.sql("create table lines(entity text, amount numeric, memo text)")
        pool.dw.sql("insert into lines values ('A', 100, 'old')")

    def write(self, name):
        rows = [(self.chance.choice("ABCD"), next(self.amounts)) for _ in range(self.chance.randint(1, 3))]
        self.inbox[name] = rows
        self.pool.write(**{name: "entity,amount,memo\n" + "".join(f"{e},{a},{name}\n" for e, a in rows)})

    def shuffle_inbox(self):
        if len(self.inbox) > 1 and self.chance.random() < 0.3:
            (self.pool.deck.inbox / f"in/{(gone := self.chance.choice(sorted(self.inbox)))}.csv").unlink()
            del self.inbox[gone]
        for name in self.chance.sample("abcd", self.chance.randint(not self.inbox, 2)):
            self.write(name)

    def withdraw(self, file, **pov):
        done = self.files.withdraw(file[1], **pov)
        assert done.status == "succeeded", done.message
        self.model.withdrawn[file] = self.model.take_out(file)
        if self.chance.random() < 0.4:
            self.files.answer(file[1], "withdrawn", "load", **pov)
            del self.model.withdrawn[file]

    def check(self, ledger, has_key=True):
        query = f"""select entity, amount, memo, (select min(path) from splitdeck_dw.{ledger} = source_file_id)
                    from lines"""
        has_ids = self.pool.dw.sql("select from pg_attribute where attname = 'source_file_id'")
        found = self.pool.dw.sql(query if has_ids else "select *, null from lines")
        assert Counter(row[:3] for row in found) == replayed(self.model.exports, has_key)
        assert all(path == (None if memo == "old" else f"in/{memo}.csv") for *_, memo, path in found)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(SEEDS))
def test_after_any_merges_and_withdrawals_the_target_is_as_if_those_files_had_never_been_loaded(pool, files, seed):
    history = History(pool, files, seed)
    model = history.model
    pool.define("merge", target={"key": ["entity"]}, columns=WITH_MEMO)
    for _ in range(STEPS):
        if model.held and history.chance.random() < 0.4:
            history.withdraw(history.chance.choice(sorted(model.held)))
        else:
            history.shuffle_inbox()
            assert pool.run()["status"] == "succeeded", pool.message
            earlier = model.held
            model.load("", history.inbox, "replace", "merge")
            model.held = earlier | model.held  # a file that has left the inbox still stands
        history.check("files where id")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("modes", ["merge", "accumulate subtract merge replace no_export", "append append no_export"])
def test_after_any_history_in_standard_mode_the_target_is_what_the_standing_files_give(pool, files, modes, seed):
    history, has_key, undoable = History(pool, files, f"{modes} {seed}"), "append" not in modes, []
    chance, pov = history.chance, Ledger(pool.deck, pool.dw).point_of_view("Lyon")
    target = {"table": "lines", "amounts": ["amount"], "clear_region": "all", "allow_empty": True}
    keys = pov | {"mode": "standard", "columns": WITH_MEMO, "on_changed_file": "replace"}
    pool.deck.define({"files": "in/*.csv"}, target | {"key": ["entity"] * has_key}, "replace", **keys)
    for _ in range(STEPS):
        model, draw = history.model, chance.random()
        if model.held and draw < 0.3:
            file = chance.choice(sorted(model.held))
            history.withdraw(file, pov=files.point_of_view(file[0]))
            for _, earlier, _ in undoable:
                earlier.follow(model, file)
            undoable = [(run, earlier, False) for run, earlier, _ in undoable]
        elif undoable and draw < 0.5:
            run, earlier, must_succeed = undoable.pop()
            done = pool.deck.finish(undo_run(run, "a test"))
            assert done.status == "succeeded" or not must_succeed, done.message
            history.model, undoable = (earlier, undoable) if done.status == "succeeded" else (model, [])
        else:
            period, mode = chance.choice(["Jan", "Jan", "Feb"]), chance.choice(modes.split())
            is_held = any(held == period for held, _ in model.held)
            importing = chance.choice(["append"] * 3 + ["replace"] + ["no_import", "map_and_validate"] * is_held)
            importing = "replace" if mode == "no_export" else importing
            history.shuffle_inbox()
            if all(model.withdrawn.get((period, name)) == rows for name, rows in history.inbox.items()):
                history.write("a")
            assert pool.run(STARTPERIOD=period, IMPORTMODE=importing, EXPORTMODE=mode)["status"] == "succeeded", (
                pool.message
            )
            undoable = [(run, earlier, False) for run, earlier, _ in undoable] + [(pool.last, model.copy(), True)]
            model.load(period, history.inbox, importing, mode)
        history.check("sent_files where file", has_key)
