"""Runs an object: a job for each of its sources, with a child load for each DTP."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from django.conf import settings
from msgspec import structs

from console.errors import RefusedError
from console.statuses import Status
from dtp.generation.generated import GeneratedDtp, generated_dtps
from dtp.generation.state import state
from dtp.objects.header import links_to
from dtp.objects.moving import wait_for_turn
from dtp.objects.spec import OBJECT
from dtp.requests.children import child_of, outcome_of
from dtp.requests.plan_facts import facts_of, fate_of_missing_rows
from dtp.requests.stores import locked_store, plan_of, prepare
from engine.outcome import Outcome
from engine.partitioned.plan import ObjectPlan
from engine.postgres.session import Session
from engine.requests.former_sources import settle_succession
from engine.requests.plan import DtpPlan, DtpSource, Transfer
from engine.requests.records import Request
from engine.sources import Database, TableSource
from engine.tally import abridged, counted
from runs import actions
from runs.actions import Action, Doing
from runs.notifications.variables import own_variables
from runs.runnables import AT_TURN, CONTINUE, HIDDEN, ONLY, STALENESS, Runnable, StepPlan, Variable, completed, register

YES = "Yes"
DTPS = Variable("DTPS", "DTPs", "A DTP, or all those of a partition.", when_empty="All")
ERROR_DTP = Variable(
    "ERROR_DTP",
    "Error DTP",
    "Posts the corrected rows of the error stack, and reads no source.",
    choices={YES: YES},
    when_empty="No",
)


@actions.register
class RunDtps(Action, frozen=True, kw_only=True):
    title = "DTPs"
    has_preview = True

    object: UUID
    transfer: Transfer

    @property
    def database(self) -> Database:
        return self.transfer.target.database

    @property
    def source_database(self) -> Database | None:
        source = next(iter(self.transfer.sources.values())).plan.source
        return source.database if isinstance(source, TableSource) and not self.transfer.posts_errors else None

    @property
    def description(self) -> str:
        transfer = self.transfer
        if transfer.posts_errors:
            return "Posts the rows of the error stack that are now valid."
        names = abridged([f"{dtp.partition} ({dtp.extraction})" for dtp in transfer.dtps], 8)
        replaces = transfer.target.structure.kind == "cube" and any(dtp.extraction == "full" for dtp in transfer.dtps)
        effect = " A full load replaces this source's rows within its selection." * replaces
        if fate := fate_of_missing_rows(transfer):
            effect = f" Rows that the source no longer has are {fate}."
        return f"{counted(len(transfer.dtps), 'request')}: {names}.{effect}"

    @property
    def facts(self) -> list[tuple[str, str]]:
        return facts_of(self.transfer)

    @classmethod
    def links(cls, name: str, has_rejected: bool) -> list[tuple[str, str]]:
        return links_to(name, *["stack"] * has_rejected, "dtps", "requests", "data")

    def perform(self, doing: Doing) -> Outcome:
        read = {each.object.id: each.object for each in self.transfer.sources.values() if each.object}
        for plan in (self.transfer.target, *(() if self.transfer.posts_errors else read.values())):
            prepare(plan, doing.label, for_delta=any(dtp.extraction == "delta" for dtp in self.transfer.dtps))
        transfer = self._at_turn(doing.run_id)
        doing.expect([dtp.name for dtp in self.transfer.dtps])
        return doing.once(lambda session: _run(session, transfer, doing))

    def preview(self) -> str:
        from engine.requests.forecasting import rows_to_read  # brings Polars

        if not (rows := rows_to_read(transfer := self._at_turn(None))):
            return "Its rows are counted as they are read."
        counts = ", ".join(f"{count:,} for {name}" for name, count in rows.items())
        warnings = next(iter(transfer.sources.values())).warnings
        return " ".join([f"It would read {counted(sum(rows.values()))}: {counts}.", *warnings])

    def _at_turn(self, run: int | None) -> Transfer:
        read = next(iter(self.transfer.sources.values())).plan.source
        warnings: tuple[str, ...] = ()
        if isinstance(read, TableSource) and not self.transfer.posts_errors:
            warnings = tuple(reason for staleness in STALENESS for reason in staleness(read, run))
        at_turn = {
            key: structs.replace(each, plan=completed(each.plan, AT_TURN), warnings=warnings)
            for key, each in self.transfer.sources.items()
        }
        return structs.replace(self.transfer, sources=at_turn)


def _run(session: Session, transfer: Transfer, doing: Doing) -> Outcome:
    # These bring Polars, which the command line must not wait for.
    from engine.requests.loading import Loader
    from engine.requests.transferring import Transferring

    wait_for_turn(session, transfer.target, doing)
    store = locked_store(session, transfer.target)
    if settled := settle_succession(store, transfer):
        doing.log(settled)
    before = {child.id: child for child in (doing.earlier or Outcome()).children}
    ids = [id_ for child in before.values() for id_ in child.requests]
    requests = store.requests("stands and id = any({ids}) order by id", ids=ids) if ids else []
    loader = Loader(store, doing.log, doing.progress)
    if not transfer.posts_errors:
        loader.earlier = {request.dtp_id: request for request in requests}
    left_out = {dtp.id for dtp in transfer.dtps if dtp.name in doing.left_out and dtp.id in before}
    due = structs.replace(transfer, dtps=tuple(dtp for dtp in transfer.dtps if dtp.id not in left_out))
    transferring = Transferring(due, loader, doing.run_id, doing.label, settings.INBOX)
    made = transferring.requests()
    if redone := [request.dtp for request in made if request.dtp_id in loader.earlier]:
        doing.log(f"Redone, because their rows have changed since the earlier try: {', '.join(redone)}.")
    by_dtp = defaultdict(list)
    for request in (*requests, *made):
        by_dtp[request.dtp_id].append(request)
    children = [
        before[dtp.id]
        if dtp.id in left_out
        else child_of(dtp.id, dtp.name, by_dtp[dtp.id], transferring.left_stacked.get(dtp.id, ""))
        for dtp in transfer.dtps
    ]
    if transfer.posts_errors:  # most DTPs have nothing on the stack
        children = [child for child in children if child.requests or child.status != Status.SUCCEEDED] or children
    return structs.replace(outcome_of(children), notes=_of_missing_rows(made))


def _of_missing_rows(made: Sequence[Request]) -> tuple[str, ...]:
    if deleted := sum(request.deleted for request in made):
        return (f"Deleted {counted(deleted)} that the source no longer has.",)
    if kept := sum(request.kept for request in made):
        return (f"Kept {counted(kept)} that the source no longer has. To delete such rows, edit the source.",)
    return ()


def steps(name: str, variables: Mapping[str, str]) -> StepPlan:
    for given in own_variables(variables):
        if given not in (DTPS.name, ERROR_DTP.name) and not given.startswith(HIDDEN):
            raise RefusedError(f'"{given}" is not a variable of an object. Use {DTPS.name} or {ERROR_DTP.name}.')
    if (posts_errors := variables.get(ERROR_DTP.name, "No").capitalize()) not in (YES, "No"):
        raise RefusedError(f'{ERROR_DTP.name} cannot be "{variables[ERROR_DTP.name]}". Use Yes or No.')
    planned, target = generated_dtps(name, variables), plan_of(name)
    every = generated_dtps(name, {**variables, ONLY: ""}).dtps if planned.only else planned.dtps
    dtps = _chosen(planned.dtps, variables.get(DTPS.name, ""))
    groups: defaultdict[str, list[GeneratedDtp]] = defaultdict(list)
    for dtp in dtps:
        groups["errors" if posts_errors == YES else dtp.source_id].append(dtp)
    jobs = []
    for key, group in groups.items():
        transfer = Transfer(
            target,
            {dtp.reading: _source(dtp) for dtp in {dtp.reading: dtp for dtp in group}.values()},
            tuple(_dtp_plan(dtp, _unserved(target, dtp, every)) for dtp in group),
            posts_errors == YES,
            tuple(dict.fromkeys(dtp.source_id for dtp in every)),
        )
        title = "Error DTP" if transfer.posts_errors else f"From {group[0].source_name}"
        action = RunDtps(integration=name, object=target.id, transfer=transfer)
        jobs.append(StepPlan(f"source {key}".replace("/", " "), title, action=action, on_failure=CONTINUE))
    only = planned.only or (f"{counted(len(dtps), 'chosen DTP')}" if len(dtps) < len(every) else "")
    only = "error DTP" if posts_errors == YES else only
    return StepPlan("object", name, steps=tuple(jobs), notes=planned.notes, only=only)


def _chosen(dtps: Sequence[GeneratedDtp], text: str) -> Sequence[GeneratedDtp]:
    known = {name for dtp in dtps for name in (dtp.name, dtp.partition)}
    names = {text} if text in known else {name.strip() for name in text.split(",")} - {""}
    if unknown := names - known:
        raise RefusedError(f'"{min(unknown)}" is neither a generated DTP nor the partition of one.', DTPS.name)
    return [dtp for dtp in dtps if not names or {dtp.name, dtp.partition} & names]


def _source(dtp: GeneratedDtp) -> DtpSource:
    read = plan_of(dtp.source_object) if dtp.source_object else None
    return DtpSource(dtp.source_id, dtp.source_name, dtp.plan, read, dtp.entry.continues or "", dtp.entry.new_source)


def _unserved(target: ObjectPlan, dtp: GeneratedDtp, every: Sequence[GeneratedDtp]) -> tuple[str, ...]:
    """A source's first DTP stands in for the partitions that have none."""
    if next(each for each in every if each.source_id == dtp.source_id).id != dtp.id:
        return ()
    served = {each.partition for each in every if each.source_id == dtp.source_id}
    return tuple(partition.name for partition in target.partitions if partition.name not in served)


def _dtp_plan(dtp: GeneratedDtp, stands_in_for: tuple[str, ...]) -> DtpPlan:
    chosen = dtp.settings
    return DtpPlan(
        id=dtp.id,
        name=dtp.name,
        partition=dtp.partition,
        criteria=dtp.criteria,
        source=dtp.reading,
        own_filter=dtp.own_filter,
        generated_filter=dtp.generated_filter,
        is_automatic=chosen.filter == "automatic",
        stands_in_for=stands_in_for,
        extraction=chosen.extraction,
        read_from=chosen.read_from,
        package_size=chosen.package_size,
        error_handling=chosen.error_handling,
        max_errors=chosen.max_errors,
        status_on_warnings=chosen.status_on_warnings,
        is_manual=chosen.overall_status == "manual",
        deletes_missing_rows=dtp.entry.delete_missing_rows,
    )


def _variables(name: str, circumstances: Mapping[str, str]) -> list[Variable]:
    if circumstances.get(ONLY):
        return [ERROR_DTP]
    names = [each.name for each in plan_of(name).partitions]
    return [replace(DTPS, choices=dict(zip(names, names, strict=True))), ERROR_DTP]


register(Runnable(OBJECT, steps, variables=_variables, state=state))
