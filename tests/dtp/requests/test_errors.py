import pytest

from dtp.requests import error_stack
from engine.errors import LoadError
from tests.support.requests import KEYED, counts, dtp, statuses

OTHERS = {"ROM1": 4, "LIM2": 8}
LENIENT = dtp(error_handling="valid_reporting")


@pytest.mark.parametrize(
    ("chosen", "status", "lights", "is_visible", "stacked"),
    [
        ({"error_handling": "switched_off"}, "failed", ("red", "red"), False, 0),
        ({}, "failed", ("red", "red"), False, 0),
        ({"error_handling": "valid_no_reporting"}, "held", ("red", "red"), False, 1),
        ({"error_handling": "valid_reporting"}, "warning", ("green", "green"), True, 1),
        ({"error_handling": "valid_reporting", "max_errors": 1}, "warning", ("green", "green"), True, 1),
        ({"error_handling": "valid_reporting", "max_errors": 0}, "failed", ("red", "red"), False, 0),
        ({"error_handling": "valid_reporting", "status_on_warnings": "red"}, "held", ("red", "red"), False, 1),
    ],
)
def test_error_handling_decides_what_reports_see_of_one_partition(dirty, chosen, status, lights, is_visible, stacked):
    run = dirty.load(dtp(**chosen))
    north = dirty.requests()[0]
    assert (statuses(run), run.status) == ([status, "succeeded", "succeeded"], status)
    assert ((north.technical, north.overall), len(dirty.stack())) == (lights, stacked)
    assert dirty.rows() == OTHERS | ({"OSL1": 1} if is_visible else {})
    assert ('"two"' in run.message and "BGO" in run.message) == (chosen.get("error_handling") != "switched_off")


def test_the_package_size_cuts_a_request_into_packages_and_an_error_names_its_own(dirty):
    assert "Package 1 has an error" in dirty.load(dtp(error_handling="switched_off")).message
    assert "Package 2 has an error" in dirty.load(dtp(error_handling="switched_off", package_size=1)).message
    assert [it.packages() for it in dirty.requests()[::3]] == [[(1, 2, 1)], [(1, 1, 0), (2, 1, 1)]]


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_the_error_dtp_posts_corrected_rows_once_and_an_undo_stacks_them_again(dirty, keys):
    dirty.load(LENIENT, **keys)
    [row] = dirty.stack()
    assert row.values == {"site": "BGO", "month": "2", "amount": "two"}
    dirty.correct(row, amount="still")
    assert dirty.post_errors().status == "warning" and '"still"' in dirty.stack()[0].problem
    dirty.correct(row, amount="2.5", site="ROM")
    posted = dirty.post_errors()
    assert (posted.status, counts(posted)[0], dirty.stack()) == ("succeeded", (1, 1, 0, 0), [])
    dirty.post_errors()
    assert dirty.rows() == OTHERS | {"OSL1": 1, "ROM2": 2.5}
    dirty.undo(posted)
    assert (dirty.rows(), dirty.stack()[0].corrected_by) == (OTHERS | {"OSL1": 1}, "a test")
    with pytest.raises(LoadError, match='no column "colour"'):
        dirty.correct(row, colour="red")
    assert error_stack.remove("Costs", [row.id], "a test") == 1 and dirty.stack() == []


def test_later_rows_wait_behind_a_stacked_key_so_that_an_old_correction_cannot_win(dirty, erp):
    dirty.load(LENIENT, **KEYED)
    erp.sql("update bookings set amount = '9' where site = 'BGO'")
    run = dirty.load(dtp(), **KEYED)
    assert (run.status, counts(run)[0]) == ("warning", (2, 1, 1, 0))
    old, new = dirty.stack()
    dirty.post_errors()
    assert (old.waits, new.waits, len(dirty.stack()), "BGO2" in dirty.rows()) == (False, True, 2, False)
    dirty.correct(old, amount="2")
    dirty.post_errors()
    assert (dirty.rows()["BGO2"], dirty.stack()) == (9, [])


def test_rows_of_one_request_with_one_key_are_posted_together(dirty, erp):
    erp.sql("insert into bookings values ('BGO', 2, '30')")
    dirty.load(LENIENT, **KEYED)
    dirty.correct(dirty.stack()[0], amount="2")
    dirty.post_errors()
    assert dirty.rows()["BGO2"] == 32


def test_a_corrected_key_does_not_overwrite_newer_data(house, erp):
    erp.sql("insert into bookings values ('OSL', null, 5)")
    house.load(LENIENT, **KEYED)
    erp.sql("update bookings set month = 3, amount = 6 where month is null")
    house.run()
    house.correct(house.stack()[0], month="3")
    assert "would overwrite" in house.post_errors().message and house.rows()["OSL3"] == 6


def test_a_full_load_into_a_cube_takes_the_place_of_the_stacked_rows_that_it_reads_again(dirty, erp):
    dirty.load(LENIENT)
    dirty.run()
    assert len(dirty.stack()) == 1
    erp.sql("update bookings set amount = '2' where site = 'BGO'")
    mended = dirty.run()
    assert (dirty.stack(), dirty.rows()["BGO2"]) == ([], 2)
    dirty.undo(mended)
    assert len(dirty.stack()) == 1


def test_a_row_whose_partition_cannot_be_told_is_stacked_once_even_without_a_dtp_for_rest(house, deck):
    deck.write("costs.csv", "site;month;amount\nOSL;1;1,5\nOSL;one;1.234,5\nROM;2;4\n")
    months = [{"name": f"M{n}", "filters": [{"column": "month", "op": "=", "value": n}]} for n in (1, 2)]
    entry = dtp({"files": "costs.csv"}, entry={"partitions": ["M1", "M2"]}, error_handling="valid_reporting")
    house.define(entry, partitions=months)
    assert counts(house.run(DTPS="M1")) + counts(house.run(DTPS="M2")) == [(2, 1, 1, 0), (1, 1, 0, 0)]
    [row] = house.stack()
    assert row.place == "costs.csv, line 3"
    house.correct(row, month="2")
    house.post_errors()
    assert house.rows() == {"OSL1": 1.5, "OSL2": 1234.5, "ROM2": 4}


def test_the_rows_of_a_held_request_are_posted_only_after_its_release(dirty):
    held = dirty.load(dtp(error_handling="valid_no_reporting"))
    dirty.correct(dirty.stack()[0], amount="2")
    early = dirty.post_errors()
    assert (early.status, dirty.rows()) == ("warning", OTHERS) and "until it is released" in early.message
    dirty.release(held)
    dirty.post_errors()
    assert (held.status, dirty.rows()) == ("warning", OTHERS | {"OSL1": 1, "BGO2": 2})


@pytest.mark.parametrize("keys", [{}, KEYED])
def test_a_row_that_is_corrected_into_a_partition_without_a_dtp_after_each_reload_counts_once(dirty, keys):
    dirty.define(dtp(entry={"partitions": ["North", "South"]}, error_handling="valid_reporting"), **keys)
    for _ in range(2):
        dirty.run()
        dirty.correct(dirty.stack()[0], site="LIM", amount="2")
        assert dirty.post_errors().status == "succeeded"
        assert (dirty.dw.sql("select sum(amount) from costs"), dirty.rows()["LIM2"], dirty.stack()) == ([(7,)], 2, [])


def test_a_reload_replaces_its_corrections_in_other_partitions_and_its_undo_doubles_nothing(dirty, erp):
    dirty.load(LENIENT)
    dirty.correct(dirty.stack()[0], site="ROM", amount="2")
    dirty.post_errors()
    corrected = OTHERS | {"OSL1": 1, "ROM2": 2}
    dirty.run(DTPS="Rest")
    assert dirty.rows() == corrected
    erp.sql("update bookings set site = 'ROM', amount = '2' where site = 'BGO'")
    north = dirty.run(DTPS="North")
    assert dirty.rows() == OTHERS | {"OSL1": 1}
    dirty.run(DTPS="South")
    assert dirty.rows() == corrected
    dirty.undo(north)
    assert dirty.dw.sql("select amount from costs where site = 'ROM' and month = 2") == [(2,)]


def test_a_held_correction_into_another_partition_does_not_outlive_a_reload(dirty, erp):
    dirty.load(LENIENT)
    dirty.define(dtp(error_handling="valid_reporting", overall_status="manual"))
    dirty.correct(dirty.stack()[0], site="ROM", amount="2")
    held = dirty.post_errors()
    erp.sql("update bookings set amount = '2' where site = 'BGO'")
    dirty.define(LENIENT)
    dirty.run(DTPS="North")
    dirty.release(held)
    assert dirty.rows() == OTHERS | {"OSL1": 1, "BGO2": 2}
