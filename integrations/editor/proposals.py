"""What the editor proposes from the names of a source's columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from integrations.editor.columns import BALANCE, CONSTANT, ROWS, ColumnForm
from integrations.editor.form import IntegrationForm

_CODE = "( (code|id|no|nr|number))?"
_DEBIT, _CREDIT = "(amount )?(debits?|dr|soll)( amount)?", "(amount )?(credits?|cr|haben)( amount)?"
_AMOUNT = "((net|closing|ending) )?(amount|balance)|betrag|saldo"
_ENTITY = f"(legal )?(entity|company|subsidiary){_CODE}"


@dataclass(frozen=True)
class Ledger:
    """What a load into a new table still lacks to be reloaded period by period."""

    columns: list[ColumnForm]
    amount: str
    entity: str

    def __bool__(self) -> bool:
        return bool(self.columns or self.amount or self.entity)


def ledger(form: IntegrationForm) -> Ledger:
    """Only for a load that has a point of view."""
    rows = [row for row in form.columns if row.entered("included")]
    if not (rows and (form.pov.entered("mode") == "standard" or form.pov.entered("location"))):
        return Ledger([], "", "")
    names = [row.target_name for row in rows]
    added, amount = [], ""
    if not form.target.entered("amounts"):
        balances = [row.target_name for row in rows if row.entered("origin") == BALANCE]
        amount = balances[0] if len(balances) == 1 else _only(_AMOUNT, names)
        if not (amount or balances or _named("amount", names)) and all((sides := debit_and_credit(rows)).values()):
            added, amount = [balance_row(ROWS, **sides)], "amount"
    constants = {row.entered("value") for row in rows if row.entered("origin") == CONSTANT}
    wanted = {"period": "$PERIOD"}
    if form.pov.entered("mode") == "standard" or form.pov.entered("category"):
        wanted["scenario"] = "$CATEGORY"
    for mark, value in wanted.items():
        if not (value in constants or mark in form.target.marks or _named(mark, names)):
            added.append(ColumnForm.new_row(ROWS, included=True, origin=CONSTANT, name=mark, value=value, type="text"))
    entity = "" if "entity" in form.target.marks else _only(_ENTITY, names)
    return Ledger(added, amount, "" if entity in form.target.marks.values() else entity)


def debit_and_credit(rows: Sequence[ColumnForm]) -> dict[str, str]:
    sources = {row.entered("source") for row in rows if row.entered("source")}
    return {"debit": _only(_DEBIT, sources), "credit": _only(_CREDIT, sources)}


def balance_row(rows_name: str, **sides: str) -> ColumnForm:
    return ColumnForm.new_row(rows_name, included=True, origin=BALANCE, name="amount", type="decimal", **sides)


def member_columns(columns: Sequence[str], dimension: str) -> dict[str, str]:
    """The target name of each column that holds a hierarchy's members, their parents or their aliases."""
    own = re.escape(_words(dimension))
    parent = _only("parent", columns) or _only(f"parent( {own}| member)?{_CODE}|{own} parent", columns)
    others = [column for column in columns if column != parent]
    candidates = (_only(each, others) for each in ("child|member", f"{own}{_CODE}", "code|id", "name"))
    name = next(filter(None, candidates), "")
    if not (name and parent):
        return {}
    others.remove(name)
    alias = "" if _named("alias( default)?", others) else _only(f"({own} )?(name|description)", others)
    found = {name: "name", parent: "parent"} | ({alias: "alias"} if alias else {})
    # Any other column that is called Name would be a second one.
    return {} if _named("name", [column for column in others if column != alias]) else found


def _only(pattern: str, names: Iterable[str]) -> str:
    """Nothing is proposed where there is a choice."""
    return found[0] if len(found := _named(pattern, names)) == 1 else ""


def _named(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, _words(name))]


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()
