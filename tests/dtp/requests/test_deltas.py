import os
import threading

import pytest
from django.db import connection

from engine.requests.transferring import Transferring
from tests.support.dtps import month, sites
from tests.support.requests import KEYED, counts, dtp

ALL = {"OSL1": 1, "BGO2": 2, "ROM1": 4, "LIM2": 8}
DELTA = dtp("Base", extraction="delta")


def read(run):
    assert run.status == "succeeded", run.message
    return sum(child[0] for child in counts(run))


@pytest.mark.parametrize("target", [{}, KEYED], ids=["into a cube", "into a DataStore"])
@pytest.mark.parametrize("source", [{}, KEYED], ids=["a cube", "a DataStore"])
def test_a_delta_follows_its_source_and_reads_each_request_once(house, erp, source, target):
    house.load(dtp(), name="Base", **source)
    assert read(house.load(DELTA, **target)) == 4
    erp.sql("update bookings set amount = 3 where site = 'OSL'; insert into bookings values ('ROM', 2, 16)")
    house.run("Base")
    erp.sql("update bookings set amount = 7 where site = 'OSL'")
    house.run("Base")
    assert read(house.run()) and read(house.run()) == 0
    assert house.rows() == house.rows("Base") == ALL | {"OSL1": 7, "ROM2": 16}


def test_images_pass_filters_as_the_rows_were_and_add_up_under_a_coarser_key(house, erp):
    house.load(dtp(), name="Base", **KEYED)
    large = [{"column": "amount", "op": ">", "value": "1"}]
    columns = {"columns": [{"name": "site", "value": "All"}]}
    house.load(dtp("Base", large, columns, extraction="delta"), **KEYED)
    erp.sql("update bookings set amount = case site when 'BGO' then 1 when 'OSL' then 16 else amount end")
    house.run("Base")
    house.run()
    assert house.rows() == {"All1": 20, "All2": 8}


@pytest.mark.parametrize("source", [{}, KEYED], ids=["a cube", "a DataStore"])
def test_read_from_chooses_the_tables(house, erp, source):
    house.load(dtp(), name="Base", **source)
    erp.sql("update bookings set amount = 3 where site = 'OSL'")
    house.run("Base")
    house.archive(2, "Base")
    active, archived = {"OSL1": 3, "ROM1": 4}, {"BGO2": 2, "LIM2": 8}
    choices = {"archive": (2, archived), "cube_tables": (2, active)}
    if source:
        choices = {
            "active_with_archive": (4, active | archived),
            "active_without_archive": (2, active),
            "archive": (2, archived),
            "change_log": (6, active | archived),
        }
    for read_from, expected in choices.items():
        assert (read(house.load(dtp("Base", read_from=read_from))), house.rows()) == expected


def test_a_request_that_is_released_after_a_later_one_is_still_read(house, erp):
    manual, automatic = (
        dtp(filters=month(number), entry={"name": mode}, overall_status=mode)
        for number, mode in ((1, "manual"), (2, "automatic"))
    )
    held = house.load(manual, automatic, name="Base", **KEYED)
    house.load(DELTA)
    assert house.rows() == {"BGO2": 2, "LIM2": 8}
    house.release(held)
    assert (read(house.run()), house.rows()) == (2, ALL)


def test_a_request_that_is_still_open_when_a_delta_runs_arrives_with_the_next(house, erp, deck, monkeypatch):
    house.load(dtp(), name="Base", **KEYED)
    house.load(DELTA)
    erp.sql("update bookings set amount = amount + 1")
    written, may_commit, requests = threading.Event(), threading.Event(), Transferring.requests

    def pausing(self):
        made = requests(self)
        if self.transfer.target.name == "Base":
            written.set()
            assert may_commit.wait(60)
        return made

    monkeypatch.setattr(Transferring, "requests", pausing)
    deck.start("object", "Base")
    worker = threading.Thread(target=lambda: (deck.work(), connection.close()))
    worker.start()
    assert written.wait(60)
    meanwhile = deck.start("object", "Costs")
    deck.work()
    may_commit.set()
    worker.join()
    assert (read(deck.finish(meanwhile)), read(house.run())) == (0, 8)
    assert house.rows() == house.rows("Base") != ALL


def test_changing_between_full_and_delta_or_the_filter_or_the_partitions_never_doubles(house, erp):
    house.load(dtp(), name="Base", **KEYED)
    house.load(dtp("Base"))
    assert read(house.load(DELTA)) == 0
    split = [sites("North", "OSL"), sites("Coast", "BGO"), sites("South", "ROM")]
    assert read(house.load(DELTA, partitions=split)) == 0
    for entry in dtp("Base"), DELTA, dtp("Base", month(1), extraction="delta"), DELTA:
        erp.sql("update bookings set amount = amount + 1")
        house.run("Base")
        house.load(entry, partitions=split)
        assert house.rows()["OSL1"] == house.rows("Base")["OSL1"]
    assert house.rows() == house.rows("Base")


def test_a_delta_waits_for_the_release_of_the_one_that_it_continues(house, erp):
    house.load(dtp(), name="Base", **KEYED)
    first = house.load(dtp("Base", extraction="delta", overall_status="manual"))
    erp.sql("update bookings set amount = 3 where site = 'OSL'")
    house.run("Base")
    second = house.load(DELTA)
    assert (second.status, house.rows()) == ("held", {}) and "waits for the release of request" in second.message
    house.release(first)
    second.refresh_from_db()
    assert (second.status, house.rows()) == ("succeeded", ALL | {"OSL1": 3})


@pytest.mark.parametrize("keys", [{}, KEYED], ids=["into a cube", "into a DataStore"])
def test_a_delta_from_pooled_files_reads_new_and_changed_ones(house, deck, keys):
    def write(name, line):
        deck.write(f"in/{name}.csv", f"site,month,amount\n{line}\n")
        os.utime(deck.inbox / "in" / f"{name}.csv", (0, 0))

    write("a", "OSL,1,1")
    write("b", "ROM,1,4")
    assert read(house.load(dtp({"files": "in/*.csv"}, extraction="delta"), **keys)) == 2
    (deck.inbox / "in" / "b.csv").unlink()
    write("a", "OSL,1,3")
    write("c", "LIM,2,8")
    second = house.run()
    assert read(second) == 2 and read(house.run()) == 0
    assert house.rows() == {"OSL1": 3, "ROM1": 4, "LIM2": 8}
    house.undo(second)
    assert house.rows() == {"OSL1": 1, "ROM1": 4}
    assert read(house.run()) == 2
    write("copy", "LIM,2,8")
    run = house.run()
    assert run.status == "warning" and "in/copy.csv" in run.message
    assert house.rows() == {"OSL1": 3, "ROM1": 4, "LIM2": 8}
