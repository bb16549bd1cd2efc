import re
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import matching
from engine.errors import LoadError
from engine.layout import LINE, PROBLEM, STATUS, UNMAPPED
from engine.mappings import BLANK, IGNORE, RULE_TYPES, Rule
from engine.plan import Column
from engine.pov import Period, PointOfView
from engine.rows import remembered
from engine.rows.mapper import Mapper
from engine.rows.values import Values
from engine.rule_search import RuleSearch
from engine.types import ColumnType
from tests.engine.rows.transforming import transformed

JANUARY, FEBRUARY = date(2026, 1, 31), date(2026, 2, 28)


def like(pattern, value):
    return re.fullmatch("".join({"*": "(.*?)", "?": "."}.get(each, re.escape(each)) for each in pattern), value)


def lies_between(source, value):
    texts = [*source.split(">"), value]
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d+)?", text) for text in texts)
    low, high, it = map(Decimal, texts) if are_numbers else texts
    return bool(value) and low <= it <= high


def meets(condition, value):
    return any(lies_between(part, value) if ">" in part else like(part, value) for part in condition.split(","))


def reference(rules, row, day):
    """Tries each rule in turn. Gives the winner and its target."""
    row = {name: (text or "").strip() for name, text in row.items()}
    value = row["a"]
    for type_ in RULE_TYPES:
        for rule in sorted((each for each in rules if each.type == type_), key=lambda each: each.order):
            if day and not (rule.valid_from or date.min) <= day <= (rule.valid_to or date.max):
                continue
            conditions = dict(re.findall(r"(\w)=\[(.*?)\]", rule.source))
            fits = {
                "explicit": lambda source: source == (value or BLANK),
                "between": lambda source: lies_between(source, value),
                "in": lambda source: value in source.split(","),
                "multi": lambda _, by_column=conditions: all(meets(it, row[name]) for name, it in by_column.items()),
                "like": lambda source: like(source, value),
                "regex": lambda source: re.fullmatch(source, value),
            }[type_](rule.source)
            if not fits:
                continue
            own = conditions.get("a", "*") if type_ == "multi" else rule.source if type_ == "like" else "*"
            star = like(own, value)[1] if "*" in own and "," not in own else value
            if rule.target == IGNORE:
                return rule, None
            if type_ in ("explicit", "regex") or "*" not in rule.target:
                return rule, rule.target
            return rule, (value and rule.target.replace("*", star)) or None
    return None, None


codes = st.text("019a.", min_size=1, max_size=3)
patterns = st.text("01a*?", min_size=1, max_size=4)
ranges = st.tuples(codes, codes).filter(lambda it: not matching.Between(*it).is_reversed).map(">".join)
lists = st.lists(codes, min_size=1, max_size=3).map(",".join)
conditions = st.lists(patterns | ranges, min_size=1, max_size=2).map(",".join)
multis = st.dictionaries(st.sampled_from("abc"), conditions, min_size=1).map(
    lambda by_column: " AND ".join(f"{name}=[{condition}]" for name, condition in by_column.items())
)
sources = {
    "explicit": codes | st.just(BLANK),
    "between": ranges,
    "in": lists,
    "multi": multis,
    "like": patterns,
    "regex": st.sampled_from(["1.*", r"\d+", "a|0", ".?"]),
}
days = st.sampled_from([None, None, JANUARY, FEBRUARY])
targets = st.sampled_from(["T", "U*", "*", IGNORE])
rules = st.one_of(
    st.builds(Rule, st.just(type_), source, targets, st.booleans(), st.sampled_from([0, 2, 10]), days, days)
    for type_, source in sources.items()
)
cells = codes | st.sampled_from([None, "", " 1 ", "-1"])
packages = st.lists(st.lists(st.tuples(cells, cells, cells, days), min_size=1, max_size=12), min_size=1, max_size=3)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(rules, min_size=1, max_size=12), packages)
def test_the_mapper_agrees_with_trying_each_rule_in_turn(rules, packages):
    mapper = Mapper("a", rules, "abc")
    for rows in packages:
        frame = pl.DataFrame(rows, {**dict.fromkeys("abc", pl.String), "day": pl.Date}, orient="row")
        mapped = mapper({name: Values(frame[name]) for name in "abc"}, frame["day"])
        for at, (*texts, day) in enumerate(rows):
            rule, target = reference(rules, dict(zip("abc", texts, strict=True)), day)
            assert (None if mapped.ranks[at] is None else mapper.rules[mapped.ranks[at]]) is rule
            is_error = rule is None or (rule.is_dated and not day)
            assert bool(mapped.values.faults is not None and mapped.values.faults[at]) == is_error
            if not is_error:
                results = mapped.values.texts[at], mapped.is_ignored[at], mapped.is_flipped[at]
                assert results == (target, rule.target == IGNORE, rule.flip_sign)


def target_of(value, *rules):
    return Mapper("a", rules, "a")({"a": Values(pl.Series([value], dtype=pl.String))}, None).values.sound[0]


@pytest.mark.parametrize(
    ("rule", "value", "target"),
    [
        (Rule("like", "E*", "F*"), "E1000", "F1000"),
        (Rule("like", "E??-*", "??/*"), "E12-x", "12/x"),
        (Rule("like", "*-*", "*.*"), "a-b-c", "a.b-c"),
        (Rule("like", "1???", "A*"), "1234", "A1234"),
        (Rule("like", r"5\*", r"Five\*"), "5*", "Five*"),
        (Rule("like", "100%", "All"), "1000", None),
        (Rule("like", "e*", "F*"), "E1", None),
        (Rule("between", "9>100", "In"), "0020", "In"),
        (Rule("between", "100>199", "In"), "1500", None),
        (Rule("between", "1>12345678901234567890", "In"), "12345678901234567891", None),
        (Rule("explicit", "10", "Ten"), "0010", None),
        (Rule("in", r"Smith\, J,Lee", "Known"), "Smith, J", "Known"),
        (Rule("regex", r"(\d+)-(?P<rest>.*)", r"${rest}_$1\2 US$"), "12-x", "x_12x US$"),
        (Rule("regex", r"\d", "Digit"), "12", None),
    ],
)
def test_a_rule_gives_its_target(rule, value, target):
    assert target_of(value, rule) == target


@pytest.mark.parametrize("rule", [Rule("regex", "(a+)+b", "T"), Rule("like", "*a" * 30 + "*b*", "T")])
def test_a_pattern_that_would_backtrack_for_ever_ends(rule):
    assert target_of("a" * 5000, rule) is None


@pytest.mark.parametrize("pattern", ["{}*", "*{}", "*{}*", "E*{}", "??{}?*"])
def test_a_value_meets_few_of_thousands_of_like_rules(pattern, monkeypatch):
    search = RuleSearch("a", [Rule("like", pattern.format(number), "T") for number in range(10_000, 15_000)])
    met = []
    monkeypatch.setattr(matching.Like, "matches", lambda like, _: met.append(like) or True)
    assert search.winner(pattern.format(14_321).replace("*", "x"), None, None) == 4321
    assert len(met) == 1


def test_each_value_is_worked_out_once_until_the_memory_is_full(monkeypatch):
    asked = []
    lengths = remembered.Remembered(lambda keys: asked.extend(keys["k"]) or keys.select(n=pl.col("k").str.len_chars()))
    for keys in (["a", "bb", "a", None], [None, "ccc", "bb"]):
        assert lengths(pl.DataFrame({"k": keys}))["n"].to_list() == [key and len(key) for key in keys]
    assert len(asked) == 4
    monkeypatch.setattr(remembered, "MAX_KEYS", 3)
    lengths(pl.DataFrame({"k": ["a"]}))
    assert len(asked) == 5


def test_two_flips_on_one_row_cancel_out(inbox):
    flips = (Rule("explicit", "x", "X", flip_sign=True), Rule("like", "*", "*"))
    content = "a,b,amount\nx,y,12345678901234567.89\nx,x,1.50\ny,x,-2\nx,y,0.00\nx,y,\n"
    loaded = transformed(inbox, content, "a", "b", "amount", amounts=("amount",), mappings={"a": flips, "B": flips})
    assert loaded.values == ["-12345678901234567.89", "1.50", "2", "0.00", None]
    assert loaded.tally.totals == {"amount": Decimal("-12345678901234564.39")}


def test_a_flip_without_amount_columns_is_refused(inbox):
    amount = Column("amount", "amount", ColumnType.declared("decimal"))
    with pytest.raises(LoadError, match="does not say which columns are amounts"):
        transformed(inbox, "a,amount\nx,1\n", "a", amount, mappings={"a": (Rule("like", "*", "*", flip_sign=True),)})


def test_a_multi_dimension_rule_on_a_column_that_is_not_loaded_is_refused(inbox):
    with pytest.raises(LoadError, match='looks at "UD3"'):
        transformed(inbox, "a\nx\n", "a", mappings={"a": (Rule("multi", "A=[x] AND UD3=[1]", "T"),)})


@pytest.mark.parametrize("block", [None, 12])
def test_the_problem_lists_the_first_ten_unmapped_members(inbox, block):
    content = "id,a\n0,\n" + "".join(f"1,m{number // 2}\n" for number in range(30))
    loaded = transformed(inbox, content, "a", block=block, mappings={"a": (Rule("explicit", "m1", "T"),)})
    listed = ", ".join(f'a "m{number}"' for number in (0, *range(2, 10)))
    assert loaded.problem == (
        f'ledger.csv, line 2, column "a": a blank value has no mapping rule. Unmapped: a (blank), {listed}, and more.'
    )


def test_a_dated_rule_needs_a_period_with_dates(inbox):
    rules = {"a": (Rule("explicit", "x", "Old", valid_to=JANUARY), Rule("like", "*", "Any"))}

    def loaded(period):
        return transformed(inbox, "a\nx\ny\n", "a", mappings=rules, pov=PointOfView(periods=(period,)))

    assert loaded(Period("Jan", "Jan", "FY26", date(2026, 1, 1), JANUARY)).values == ["Old", "Any"]
    assert loaded(Period("Feb", "Feb", "FY26", date(2026, 2, 1), FEBRUARY)).values == ["Any", "Any"]
    adjustment = loaded(Period("Adj", "Adj", "FY26"))
    assert (adjustment.values, adjustment.tally.rejected) == (["Any"], 1)
    assert '"x" meets a rule with validity dates, but the row has no period with dates' in adjustment.problem


def test_the_trace_says_what_became_of_each_row_and_rejects_are_no_problem(inbox):
    content = "a,amount\nx,1\nskip,oops\nnew,2\nx,two\n"
    rules = {"a": (Rule("explicit", "x", "X", flip_sign=True), Rule("explicit", "skip", IGNORE))}
    options = {"amounts": ("amount",), "mappings": rules, "on_error": "reject_rows"}
    loaded = transformed(inbox, content, "a", "amount", trace="all", **options)
    assert (loaded.tally.loaded, loaded.tally.rejected, loaded.tally.ignored, loaded.problem) == (1, 2, 1, "")
    trace = loaded.packages[0].trace
    assert trace.select(STATUS, PROBLEM, UNMAPPED, "input:a", "target:a", "source:amount", "target:amount").rows() == [
        ("valid", None, None, "x", "X", "1", "-1"),
        ("ignored", None, None, "skip", None, "oops", None),
        ("invalid", 'column "a": "new" has no mapping rule.', "a", "new", None, "2", "2"),
        ("invalid", 'column "amount": "two" is not a number.', None, "x", "X", "two", None),
    ]
    assert trace["rule:a"].to_list()[:3] == ["Explicit x → X, sign flipped", "Explicit skip → IGNORE", None]
    assert transformed(inbox, content, "a", "amount", trace="invalid", **options).packages[0].trace[LINE].to_list() == [
        4,
        5,
    ]
