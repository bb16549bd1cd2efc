import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from batches.open.names import NameReader, Place
from console.errors import RefusedError

LOCATIONS = ["Oslo", "São Paulo", "New_York", "York", "North", "North_East"]
CATEGORIES = ["Actual", "East_Actual", "Plan.v2"]
PERIODS = ["Jan-27", "Feb-27", "P_03"]
RULES = {"Payroll": (None, None), "Oslo_Actual": ("Oslo", "Actual"), "York_Plan.v2": ("Oslo", "Actual")}


def reader(separator="~", multi_period=False):
    return NameReader(separator, multi_period, LOCATIONS, CATEGORIES, PERIODS, RULES)


@pytest.mark.parametrize("separator", "~@;_")
@pytest.mark.parametrize(
    ("name", "place", "periods"),
    [
        ("1|New_York|Plan.v2|P_03|AR.csv.gz", Place("New_York", "Plan.v2"), ("P_03",)),
        ("a 1|Payroll|Feb-27|AR", Place(None, None, "Payroll"), ("Feb-27",)),
        (" 1 | OSLO |plan.V2\xa0|jan -27| a r .CSV", Place("Oslo", "Plan.v2"), ("Jan-27",)),
        (unicodedata.normalize("NFD", "|são  paulo|Actual|Jan-27|AR.txt"), Place("São Paulo", "Actual"), ("Jan-27",)),
        ("1|York|Actual|Jan-27|P_03|AR.csv", Place("York", "Actual"), ("Jan-27", "P_03")),
        ("1|Payroll|P_03|P_03|AR.csv", Place(None, None, "Payroll"), ("P_03", "P_03")),
    ],
)
def test_a_name_is_read_whatever_its_separator_case_and_spaces(separator, name, place, periods):
    reading = reader(separator, len(periods) == 2).read(name.replace("|", separator))
    assert (reading.place, reading.periods, reading.modes()) == (place, periods, ("append", "replace"))


def test_a_rule_that_is_named_after_its_location_and_category_is_no_second_reading():
    assert reader("_").read("1_oslo_actual_Jan-27_RS.csv").place[:2] == ("Oslo", "Actual")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("1_North_East_Actual_Jan-27_RR.csv", 'ambiguous: it can mean "North" with the category "East_Actual"'),
        ("1_York_Plan.v2_Jan-27_RR.csv", 'or the rule "York_Plan.v2"'),
        ("1_Old_York_Actual_Jan-27_RR.csv", '"Old_York_Actual" is neither a rule'),
        ("1_Bergen_Actual_Jan-27_RR.csv", 'no location named "Bergen"'),
        ("1_Oslo_Guess_Jan-27_RR.csv", 'no category named "Guess"'),
        ("1_Wages_Jan-27_RR.csv", 'no rule (integration) named "Wages"'),
        ("1_Oslo_Actual_Undecimber_RR.csv", 'no period named "Undecimber"'),
        ("1~Oslo~Actual~Jan-27~RR.csv", "Names here read ID_Location_Category_Period_RR or ID_Rule_Period_RR"),
        ("1_Oslo_Actual_Jan-27_RR (1).csv", '"RR (1)" is not a pair of modes'),
        ("1_Oslo_Actual_Jan-27_MA.csv", '"MA" is not a pair of modes'),
    ],
)
def test_a_name_that_cannot_be_read_says_which_part_is_at_fault(name, said):
    with pytest.raises(RefusedError) as refusal:
        reader("_").read(name).modes()
    assert said in str(refusal.value)


def test_names_that_differ_only_in_case_are_told_apart_only_by_their_exact_spelling():
    twins = NameReader("~", False, ["Oslo", "OSLO"], CATEGORIES, PERIODS, {})
    assert twins.read("1~OSLO~actual~Jan-27~RR").place.location == "OSLO"
    with pytest.raises(RefusedError, match="ambiguous"):
        twins.read("1~oslo~actual~Jan-27~RR")


WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("_".join)
KNOWN = st.lists(WORDS, min_size=1, max_size=5, unique=True)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(KNOWN, KNOWN, KNOWN, st.data())
def test_an_underscore_name_is_read_exactly_when_it_has_one_spelling(locations, categories, periods, data):
    spelled = [((a, b, None), (c,)) for a in locations for b in categories for c in periods]
    meant = data.draw(st.sampled_from(spelled))

    def name(place, period):
        return f"7_{place[0]}_{place[1]}_{period[0]}_RR.csv"

    underscores = NameReader("_", False, locations, categories, periods, {})
    if sum(name(*each) == name(*meant) for each in spelled) == 1:
        assert underscores.read(name(*meant))[1:3] == meant
    else:
        with pytest.raises(RefusedError, match="ambiguous"):
            underscores.read(name(*meant))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from("~@;_"),
    st.booleans(),
    st.lists(st.sampled_from([*LOCATIONS, *CATEGORIES, *PERIODS, *RULES, "RR"]) | st.text(max_size=4), max_size=9),
)
def test_any_name_is_either_refused_or_read_as_known_definitions(separator, multi_period, parts):
    with suppress(RefusedError):
        reading = reader(separator, multi_period).read(separator.join(parts))
        assert set(reading.periods) <= set(PERIODS)
        assert reading.place.rule in RULES or reading.place.location in LOCATIONS
        reading.modes()
