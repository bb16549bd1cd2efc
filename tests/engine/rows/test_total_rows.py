import pytest

from engine.errors import LoadError
from engine.slices import Members
from tests.engine.files.loading import field

AMOUNT = field("amount", "numeric")
ROWS = "entity,memo,amount\nUS,a,1.50\nUS,b,2\n"


@pytest.fixture(params=[None, 12], ids=["one package", "many packages"])
def load(inbox, request):
    return lambda content, *fields, **options: inbox.load(content, *fields or [AMOUNT], block=request.param, **options)


@pytest.mark.parametrize("cells", [",", "Total,", ",TOTAL:", "Summe,", "Grand total,", "US Total,", "Total assets,"])
def test_a_total_is_left_out_if_it_agrees_and_fails_the_load_if_not(load, cells):
    loaded = load(f"{ROWS}{cells},3.5\n")
    assert (loaded.values, loaded.tally.read) == (["1.50", "2"], 2)
    assert "Checked and left out the total row on line 4." in loaded.notes
    with pytest.raises(LoadError, match=r'line 4, column "amount": .* total of 4, but .* 3\.50\. .*\(total_rows\)'):
        load(f"{ROWS}{cells},4\n")


def test_totals_may_reach_back_to_any_earlier_total(load):
    content = f"{ROWS}Subtotal,,3.5\nFR,c,10\nSubtotal,,10\nDE,d,20\nSubtotal,,20\nTotal,,30\n\n,,33.50\n"
    assert load(content).values == ["1.50", "2", "10", "20"]
    with pytest.raises(LoadError, match=r"add up to 10\S* since the last total, and 13\.50 in all"):
        load(f"{ROWS}Subtotal,,3.5\nFR,c,10\nTotal,,11\n")


def test_every_summed_column_must_agree(load):
    with pytest.raises(LoadError, match='column "credit"'):
        load("n,debit,credit\na,1,\nb,,2\nTotal,1,3\n", field("debit", "numeric"), field("credit", "numeric"))


@pytest.mark.parametrize(
    "content",
    [
        "id,name,amount\n6,Shell,12\n7,Total Energies,12\n",
        "id,name,amount\n6,Shell,12\n7,,12\n",
        "name,amount\nShell,12\nTotal Energies,12\n",
        "name,amount\nTotal Energies,12\nTotally Ltd,12\n",
        "memo,amount\n,12\n,12\n",
        "amount\n12\n12\n",
    ],
)
def test_rows_that_only_resemble_totals_are_data(load, content):
    assert load(content).values == ["12", "12"]


def test_a_total_may_also_sum_columns_that_are_not_loaded(load):
    rows = "entity,other,amount\nUS,10,1\nFR,20,2\n"
    assert load(rows + "Total,30,3\n").values == load(rows + ",30,3\n").values == ["1", "2"]
    assert load(rows + "Total,30,\n").values == ["1", "2"]
    assert load(rows + ",4000,3\n").values == ["1", "2", "3"]


def test_a_labelled_total_of_integers_is_left_out(load):
    assert load("name,count\na,1\nb,2\n,7\nTotal,10\n", field("count", "bigint")).values == ["1", "2", "7"]


def test_a_total_above_the_rows_is_not_loaded_as_one_of_them(load):
    with pytest.raises(LoadError, match="line 2"):
        load("entity,amount\n,3\nUS,1\nFR,2\n")


def test_totals_are_checked_before_the_filter(load):
    assert load(f"{ROWS}FR,c,10\nTotal,,13.5\n", filter=Members("entity", ("FR", "Total"))).values == ["10"]


def test_a_bad_value_is_named_rather_than_the_total_that_it_spoils(load):
    content = f"{ROWS}FR,c,ten\nTotal,,13.5\n"
    assert '"ten" is not a number' in load(content).problem
    with pytest.raises(LoadError, match="A value on line 4 is not a number"):
        load(content, filter=Members("entity", ("US",)))


def test_the_setting_makes_every_row_data(load):
    assert load(f"{ROWS}Total,,9\n", total_rows=False).values == ["1.50", "2", "9"]


@pytest.mark.parametrize("label", ["Total", "Subtotal", "Total assets"])
def test_a_subtotal_beside_its_groups_name_is_left_out(load, label):
    loaded = load(f"{ROWS}US,{label},3.5\nFR,c,10\nFR,{label},10\n,Grand total,13.5\n")
    assert loaded.values == ["1.50", "2", "10"] and not loaded.packages[-1].notices


def test_a_subtotal_beside_its_groups_name_must_agree(load):
    with pytest.raises(LoadError, match=r"line 6.* total of 11, but the rows above add up to 10"):
        load(f"{ROWS}US,Total,3.5\nFR,c,10\nFR,Total,11\n")


def test_a_row_that_may_be_the_subtotal_of_one_row_is_not_guessed_at(load):
    with pytest.raises(LoadError, match=r"line 3: .* may be a subtotal or data"):
        load("entity,vendor,amount\nUS,Shell,12\nUS,Total,12\n")


@pytest.mark.parametrize("cells", ["US,Total Energies", "FR,Total"])
def test_any_other_row_that_says_total_is_loaded_with_a_notice(load, cells):
    loaded = load(f"{ROWS}{cells},9\n")
    assert loaded.values == ["1.50", "2", "9"]
    assert "is read as data" in (notice := loaded.packages[-1].notices[0]) and "line 4" in notice


REMARKED = "company,account,amount,remarks\n10,Bank,5,ok\n10,Sales,{},ok\n"


@pytest.mark.parametrize("label", ["Total 10", "Total", ""])
@pytest.mark.parametrize("remark", ["ok", "agreed"])
@pytest.mark.parametrize("sales", [-5, 2])
def test_a_total_beside_a_remark_is_left_out_if_it_agrees(load, label, remark, sales):
    group = f"{REMARKED.format(sales)}{label},,{5 + sales},{remark}\n"
    loaded = load(group + group.partition("\n")[2], "company", "account", AMOUNT)
    assert loaded.values == ["5", str(sales)] * 2 and not loaded.packages[-1].notices


@pytest.mark.parametrize("label", ["Total 10", ""])
def test_a_row_beside_a_remark_that_is_no_sum_is_loaded_with_a_notice(load, label):
    loaded = load(f"{REMARKED.format(2)}{label},,8,agreed\n", "company", "account", AMOUNT)
    assert loaded.values == ["5", "2", "8"] and "line 4" in loaded.packages[-1].notices[0]


def test_rows_that_leave_their_groups_name_blank_are_data_whatever_they_add_up_to(load):
    assert load("entity,memo,amount\nUS,a,1\n,b,2\n,c,3\n").values == ["1", "2", "3"]
