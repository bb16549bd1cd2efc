"""Runs a load's checks on the sums of its staged rows."""

from decimal import Decimal

from psycopg import sql

from engine.checks import Balance, Check, ControlTotal, Finding, RowCount
from engine.postgres.combinations import Held
from engine.postgres.folding import key_text
from engine.postgres.session import compose, each

MAX_NAMED = 10


def finding(check: Check, held: Held, last_count: int | None) -> Finding:
    match check:
        case Balance():
            return _balance(check, held)
        case ControlTotal():
            return _control_total(check, held)
        case RowCount():
            return _row_count(check, held.rows.count, last_count)


def _balance(check: Balance, held: Held) -> Finding:
    query = compose(
        """select count(*) over (), sum({amount}) {names} from {} group by ({}) having abs(sum({amount})) > {}
           order by abs(sum({amount})) desc {names} limit {}""",
        held.table,
        each("{0}", check.by),
        sql.Literal(check.tolerance),
        sql.Literal(MAX_NAMED),
        amount=sql.Identifier(check.amount),
        names=each(", {0}::text", check.by, ""),
    )
    per = f" per {' and '.join(check.by)}" if check.by else ""
    if not (found := held.session.execute(query).fetchall()):
        return Finding(check, True, f'"{check.amount}" balances to zero{per}{_within(check.tolerance)}.')
    named = [f"{key_text(check.by, values) or 'the load'} is off by {off:,f}" for _, off, *values in found]
    more = f", and {left:,} more" if (left := found[0][0] - len(found)) else ""
    text = f'"{check.amount}" does not balance to zero{per}{_within(check.tolerance)}: {"; ".join(named)}{more}.'
    return Finding(check, False, text)


def _control_total(check: ControlTotal, held: Held) -> Finding:
    if check.equals is None:
        return Finding(check, False, f'The control total of "{check.amount}" needs the variable {check.variable}.')
    query = "select total, total - {} from (select coalesce(sum({}), 0) as total from {}) summed"
    total, off = held.session.row(compose(query, sql.Literal(check.equals), sql.Identifier(check.amount), held.table))
    said = f'"{check.amount}" adds up to {total:,f}'
    if off.copy_abs() <= check.tolerance:
        return Finding(check, True, f"{said}, which matches the control total{_within(check.tolerance)}.")
    return Finding(check, False, f"{said}, but the control total is {check.equals:,f}: a difference of {off:,f}.")


def _row_count(check: RowCount, count: int, last: int | None) -> Finding:
    if last is None:
        return Finding(check, True, f"The row count is {count:,}, and there is no earlier load to compare it with.")
    is_near = abs(count - last) * 100 <= check.within_percent * last
    how = "within" if is_near else "not within"
    text = f"The row count is {count:,}, which is {how} {check.within_percent:f}% of the last load's {last:,}."
    return Finding(check, is_near, text)


def _within(tolerance: Decimal) -> str:
    return f" (within {tolerance:,f})" if tolerance else ""
