from datetime import UTC, datetime, timedelta

import pytest

from console.statuses import Status
from engine.regions import RegionColumn
from engine.slices import EVERYTHING, And, Members, Not, Or, Pattern, Range
from runs.pages.bars import shares
from runs.pages.timeline import Span, stretches
from runs.pages.wording import duration, fixed_in_words, in_words, number


def span(worker, start, seconds):
    return Span(worker, "Stage", "succeeded", datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=start), seconds)


def test_a_bar_has_room_for_every_status_and_for_one_failure_among_thousands():
    assert {share.status for share in shares(dict.fromkeys(Status, 1))} == set(Status)
    succeeded, failed = shares({"failed": 1, "succeeded": 9999, "waiting": 0})
    assert failed.width > 1
    assert (failed.left, failed.left + failed.width) == pytest.approx((succeeded.width, 100))


def test_a_timeline_has_a_lane_for_each_worker_and_a_new_axis_after_a_pause():
    first, retry = stretches([span("a", 86_400, 0), span("b", 5, 15), span("a", 0, 10)])
    lanes = {worker: [(bar.left, bar.width) for bar in bars] for worker, bars in first.lanes}
    assert lanes == {"a": [(0, 50)], "b": [(25, 75)]}
    assert [(worker, bar.width) for worker, [bar] in retry.lanes] == [("a", 100)]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [("-1234.50", "-1,234.50"), ("1E+3", "1,000"), ("0E-8", "0.00000000"), ("9" * 33 + ".01", "999," * 10 + "999.01")],
)
def test_an_amount_keeps_every_digit(stored, shown):
    assert number(stored) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"), [(0.031, "0.03 s"), (9.96, "10 s"), (59.6, "1 min 0 s"), (7380, "2 h 3 min")]
)
def test_a_duration_is_as_exact_as_is_useful(seconds, shown):
    assert duration(seconds) == shown


def test_a_filter_reads_as_words():
    either = Or((Members("entity", ("E1", None)), Not(Pattern("entity", "X*"))))
    assert in_words(And((either, Range("year", "2020", "2024", includes_high=False)))) == (
        "((entity is one of E1, (null)) or (not (entity is like X*))) and (year is at least 2020 and below 2024)"
    )
    assert in_words(EVERYTHING) == ""


def test_the_fixed_part_of_a_clear_region_reads_as_words():
    region = (RegionColumn("period"), RegionColumn("year", ("2026",)), RegionColumn("entity", function="Children(EU)"))
    assert fixed_in_words(region) == "year is 2026 and entity is in Children(EU)"
    assert fixed_in_words("all") == ""
