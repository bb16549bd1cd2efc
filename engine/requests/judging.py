"""Counts each request's staged rows, and gives it the statuses that its DTP's settings call for."""

from decimal import Decimal
from typing import Any

from engine.postgres.folding import key_text
from engine.postgres.session import each
from engine.requests.plan import DtpPlan
from engine.requests.records import Request
from engine.requests.staging import Staging
from engine.tally import Tally, counted

_COUNTS = """
    select _request, count(*), count(*) filter (where _problem is not null and not _is_left_out),
           count(*) filter (where _is_left_out), count(*) filter (where _waits),
           min(_number) filter (where _problem is not null and not _is_left_out and not _waits) {sums}
    from {staged} group by 1
"""
_PACKAGES = """
    select (place - 1) / {size} + 1, count(*), min(place) filter (where not _waits) is not null from (
        select row_number() over (order by _number) as place, _problem, _is_left_out, _waits
        from {staged} where _request = {id}
    ) rows where _problem is not null and not _is_left_out group by 1 order by 1
"""
_FIRST_FAULTS = """
    select _request, _problem, _part, _line, _source, {values} from {staged} where _number = any({numbers})
"""
_CHECKSUMS = """
    select _request, count(*) || ' ' || sum(hashtextextended(row({columns})::text, 0)::numeric) from {staged} group by 1
"""


def judge(staging: Staging) -> None:
    session, amounts = staging.store.session, staging.store.structure.amounts
    sums = each(", sum({0}) filter (where _problem is null and not _is_left_out)", amounts, "")
    counts = {id_: rest for id_, *rest in session.execute(staging.sql(_COUNTS, sums=sums))}
    faults = _first_faults(staging, [found[4] for found in counts.values() if found[4] is not None])
    for dtp, request in zip(staging.scan.dtps, staging.requests, strict=True):
        read, rejected, ignored, request.waiting, _, *totals = counts.get(request.id, [0] * (5 + len(amounts)))
        summed = {name: Decimal(total or 0) for name, total in zip(amounts, totals, strict=True)}
        request.tally = Tally(read, rejected, ignored, summed)
        request.warnings = list(staging.extract.warnings)
        if rejected:
            _judge_errors(staging, dtp, request, faults.get(request.id, ""))
        set_statuses(dtp, request)


def set_statuses(dtp: DtpPlan, request: Request) -> None:
    is_checked_first = request.tally.rejected and dtp.error_handling == "valid_no_reporting" and not request.origin
    is_red = request.problem or is_checked_first or (request.warnings and dtp.status_on_warnings == "red")
    request.technical = "red" if is_red else "green"
    request.overall = None if dtp.is_manual else request.technical


def add_checksums(staging: Staging) -> None:
    found: dict[int, str] = dict(staging.store.session.execute(staging.sql(_CHECKSUMS)).fetchall())
    for request in staging.requests:
        request.checksum = found.get(request.id, "0")


def _judge_errors(staging: Staging, dtp: DtpPlan, request: Request, first: str) -> None:
    packages = staging.store.session.execute(staging.sql(_PACKAGES, size=dtp.package_size, id=request.id)).fetchall()
    request.rejected_by_package = {number: count for number, count, _ in packages}
    errors = request.tally.rejected - request.waiting
    if errors and not request.origin and not (dtp.stacks_errors and errors <= dtp.max_errors):
        package = f"Package {next(number for number, _, is_faulty in packages if is_faulty):,}"
        if dtp.error_handling == "switched_off":
            request.problem = f"{package} has an error. Error handling is switched off, so no record is named."
        elif dtp.stacks_errors:
            request.problem = f"{counted(errors)} had errors, and the maximum is {dtp.max_errors:,}. The first: {first}"
        else:
            request.problem = f"{package}: {first}"
        return
    stacked = f"{'Still on' if request.origin else 'On'} the error stack: {counted(request.tally.rejected)}"
    waiting = f", of which {request.waiting:,} only behind another with the same key" if request.waiting else ""
    request.warnings.append(f"{stacked}{waiting}.{f' The first: {first}' if first else ''}")


def _first_faults(staging: Staging, numbers: list[int]) -> dict[int, str]:
    if not numbers:
        return {}
    structure = staging.store.structure
    names = list(structure.key or structure.columns)[:3]
    found = staging.store.session.execute(staging.sql(_FIRST_FAULTS, numbers=numbers, values=each("{0}::text", names)))

    def place(part: int, line: int, source: dict[str, Any] | None, values: list[str]) -> str:
        staged = staging.parts[part]
        if source or staged.format:
            return staged.place(line, source or {})
        return f"{staged.reader.label}, row with {key_text(names, values)}"

    return {
        request: f"{place(part, line, source, values)}{', ' if problem[0].islower() else '. '}{problem}"
        for request, problem, part, line, source, *values in found
    }
