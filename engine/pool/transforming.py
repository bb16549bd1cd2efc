"""Turns a bundle's files into staged rows: gathered ones together, and any other by itself."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
import psycopg
from msgspec import structs

from engine.bindings import Unknown
from engine.errors import FencedError, LoadError, StartOverError
from engine.files.opening import open_path
from engine.kept.files import KeptFile
from engine.kept.writing import trace_for
from engine.layout import FILE_ID, LINE, LINES_PER_FILE, PROBLEM, STATUS
from engine.plan import LoadPlan
from engine.pool.arrivals import Arrival
from engine.pool.gathered import Gathering, of_each_file, place, positions_of
from engine.pool.gathered_xml import streamed_pieces
from engine.pool.habits import by_habit
from engine.pool.layouts import Layout, sources_and_columns, wanted_columns
from engine.pool.plans import rejects_files, source_of, staged_id, tables_of
from engine.pool.worklist import Entry, Worklist
from engine.rows.computing import FileNames
from engine.rows.convert import Package, loaded, possible_totals
from engine.rows.labelling import Labeller
from engine.rows.reader import FileReader, quoted
from engine.sources import FileSource
from engine.split_methods.method import Member
from engine.splitting import check_member_count
from engine.stream_writer import copy_or_name_line
from engine.tally import Tally

MAX_NOTICES = 5
Tallies = defaultdict[Member, Tally]


@dataclass
class Account:
    """Of some files' rows in one table."""

    tallies: Tallies = field(default_factory=lambda: defaultdict(Tally))
    passed_over: Counter[Member] = field(default_factory=Counter)  # by a split
    unknown: dict[str, Unknown] = field(default_factory=dict)  # to member filters, by column
    notices: list[str] = field(default_factory=list)
    source: FileSource | None = None  # with the formats that its reader found

    def count(self, package: Package) -> None:
        """For each package of one reader."""
        for member, tally in package.tallies.items():
            self.tallies[member] += tally
        self.unknown, self.notices = dict(package.left_out), list(package.notices)

    def add(self, other: "Account") -> None:
        for member, tally in other.tallies.items():
            self.tallies[member] += tally
        self.passed_over += other.passed_over
        for column, unknown in other.unknown.items():
            self.unknown[column] = self.unknown.get(column, Unknown()) + unknown
        self.notices += other.notices[: MAX_NOTICES - len(self.notices)]

    def reject_rest_of(self, whole: "Account") -> None:
        for member, tally in whole.tallies.items():
            if rows := tally.read - self.tallies[member].read:
                self.tallies[member] += Tally(rows, rejected=rows)


class Transformer:
    def __init__(
        self, plan: LoadPlan, layout: Layout, inbox: Path, work: Worklist, keep: Callable[[pl.DataFrame], None]
    ) -> None:
        """`keep` gets the invalid rows of the first table, and in Standard mode the others too."""
        self._sets_aside = rejects_files(plan)
        on_error = "reject_rows" if self._sets_aside else plan.on_error  # whose trace names the files at fault
        self._plans = [structs.replace(each, on_error=on_error) for each in tables_of(plan)]
        self._tables, self._inbox, self._work, self._keep = layout.tables, inbox, work, keep
        self._needs_whole_files = self._sets_aside and plan.on_error != "reject_rows"
        self._keeps_all = bool(plan.standard)
        self.accounts = [Account() for _ in self._plans]
        self.kept_files: dict[int, KeptFile] = {}  # by position

    def reject(self, entry: Entry, error: LoadError) -> None:
        if not self._sets_aside:
            raise error
        entry.state, entry.reason, entry.rows = "rejected", str(error).replace("\0", "\\0"), 0

    def together(self, files: Gathering, entries: Mapping[int, Entry]) -> Iterator[int]:
        """Yields the positions of the files that must be read by themselves after all."""
        try:
            totals = possible_totals(self._plans[0], files.reader(0, total_rows=True), self._tables[0].fields)
        except LoadError:
            yield from files.paths
            return
        if totals:
            sets, unsettled = by_habit(totals.formats, files.paths)
            if unsettled or len(sets) > 1:
                yield from unsettled
                for positions in sets:
                    yield from self.together(files.only(positions), entries)
                return
            alone = {it // LINES_PER_FILE for it in totals.lines} - {it // LINES_PER_FILE for it in totals.checked}
            yield from alone
            files = files.without(alone).without_totals(totals.checked, totals.formats.decimal_mark)
        yield from self._narrowing(files, entries)

    def alone(self, file: Arrival, entry: Entry, progress: Callable[[int], None]) -> None:
        accounts = [Account() for _ in self._plans]
        traces: list[pl.DataFrame] = []
        try:
            with self._work.session.transaction():
                for table, package in self._packages_of(file.path, accounts):
                    package = _numbered(package, entry.position)
                    if self._note_faults(package, {entry.position: entry}) and self._needs_whole_files:
                        traces = traces or (
                            [_invalid(package.trace)] if package.trace is not None and not table else []
                        )
                    elif entry.state == "read":
                        self._write(table, package, {entry.position: entry})
                    progress(package.rows.height)
                if not file.is_unchanged():
                    raise StartOverError(f"{file.path} changed while it was being read.")
                if entry.state == "rejected":
                    raise psycopg.Rollback
        except FencedError:
            raise
        except StartOverError:
            entry.state, entry.reason, entry.rows = "waiting", "", 0
            return
        except LoadError as error:
            self.reject(entry, error)
            return
        for trace in traces:
            self._keep_rows(trace, {entry.position: entry.path})
        self._note_files({entry.position: entry.path}, accounts[0])
        for table, account in enumerate(accounts):
            if entry.state != "read":
                entry.rows = 0
                whole, account = account, Account()
                account.reject_rest_of(whole)
            self._add(table, account)

    def _narrowing(self, files: Gathering, entries: Mapping[int, Entry]) -> Iterator[int]:
        if not files.paths:
            return
        own = {position: entries[position] for position in files.paths}
        try:
            sets, alone = self._staged(files, own)
        except LoadError:  # about one of them, or about their being read together
            positions = list(own)
            for entry in own.values():
                entry.state, entry.reason, entry.rows = "read", "", 0
            half = len(positions) // 2
            sets, alone = ([positions[:half], positions[half:]], []) if half > 2 else ([], positions)
        yield from alone
        for positions in sets:
            yield from self._narrowing(files.only(positions), entries)

    def _staged(self, files: Gathering, entries: Mapping[int, Entry]) -> tuple[list[list[int]], list[int]]:
        """Stages all of them, or else none and says how to divide them: into sets, and files by themselves."""
        accounts, packages = self._transformed(files)
        for _, package in packages:
            sets, alone = by_habit(package.formats, entries) if package.formats else ([], [])
            if alone or len(sets) > 1:
                return sets, alone
        faulty = {position for _, package in packages for position in self._note_faults(package, entries)}
        with self._work.session.transaction():
            if faulty and self._needs_whole_files:
                for table, package in packages:
                    if not table and package.trace is not None:
                        self._keep_rows(_invalid(package.trace), files.paths)
                wholes, (accounts, packages) = accounts, self._transformed(files.without(faulty))
                for account, whole in zip(accounts, wholes, strict=True):
                    account.reject_rest_of(whole)
            for table, package in packages:
                self._write(table, package, entries)
        self._note_files(files.paths, accounts[0])
        for table, account in enumerate(accounts):
            self._add(table, account)
        return [], []

    def _transformed(self, files: Gathering) -> tuple[list[Account], list[tuple[int, Package]]]:
        accounts = [Account() for _ in self._plans]
        return accounts, [
            (table, package)
            for table, account in enumerate(accounts)
            for package in self._loaded(table, files.reader(table), account, files.file_names)
        ]

    def _packages_of(self, path: str, accounts: Sequence[Account]) -> Iterator[tuple[int, Package]]:
        plan, sources = self._plans[0], sources_and_columns(self._plans, self._tables)
        if len(sources) > 1:
            for table, piece in streamed_pieces(self._inbox, path, sources):
                own = Account()
                yield from ((table, package) for package in self._loaded(table, piece, own))
                accounts[table].add(own)
            return
        source, wanted = source_of(plan), wanted_columns(plan, self._tables[0].fields)
        with open_path(source, self._inbox, path, wanted) as reader:
            if not (plan.columns or source.record) and (more := [it for it in reader.columns if it not in wanted]):
                raise LoadError(
                    f"{path} has the column {quoted(more[0])}, which other files lack. "
                    "List the integration's columns to say whether it is loaded."
                )
            yield from ((0, package) for package in self._loaded(0, reader, accounts[0]))

    def _loaded(
        self, table: int, reader: FileReader, account: Account, names: FileNames | None = None
    ) -> Iterator[Package]:
        plan = self._plans[table]
        labeller = Labeller(plan.split) if plan.split else None
        for package in loaded(
            *(plan, reader, self._tables[table].fields),
            filter=plan.filter,
            trace=trace_for(plan),
            labeller=labeller,
            file_names=names,
            with_members=bool(labeller),
        ):
            account.count(package)
            account.source = package.formats.settled(reader.source) if package.formats else None
            yield package
        account.passed_over = labeller.passed_over if labeller else Counter()

    def _note_faults(self, package: Package, entries: Mapping[int, Entry]) -> list[int]:
        """Gives each file its first bad row as a reason, and returns the positions of those that have one."""
        if package.trace is None or (invalid := _invalid(package.trace)).is_empty():
            return []
        first = invalid.filter(positions_of(invalid[LINE]).is_first_distinct())
        for line, problem in first.select(LINE, PROBLEM).iter_rows():
            entry = entries[line // LINES_PER_FILE]
            entry.reason = entry.reason or f"{place({entry.position: entry.path}, line)}, {problem}"
            entry.state = "rejected" if self._needs_whole_files else "read"
        return positions_of(first[LINE]).to_list()

    def _write(self, table: int, package: Package, entries: Mapping[int, Entry]) -> None:
        rows, paths = package.rows, {position: entry.path for position, entry in entries.items()}
        if self._tables[table].has_file_id:
            ids = {at: staged_id(self._plans[0], entry.path, entry.id) for at, entry in entries.items()}
            rows = rows.with_columns(of_each_file(rows[LINE], ids, pl.Int64()).alias(FILE_ID))
        label = next(iter(paths.values()))  # only that of a file by itself is shown
        copy_or_name_line(self._work.staging(table), rows.columns, replace(package, rows=rows), label)
        # Map and Validate can make any kept row valid, so a file with only invalid ones is not an empty one.
        held = package.trace if self._keeps_all and package.trace is not None else rows
        for position, count in positions_of(held[LINE]).value_counts().iter_rows():
            entries[position].rows += count
        if not table and package.trace is not None and package.trace.height:
            self._keep_rows(package.trace, paths)

    def _keep_rows(self, trace: pl.DataFrame, paths: Mapping[int, str]) -> None:
        self._keep(trace if self._keeps_all else _with_file_in_problem(trace, paths))

    def _note_files(self, paths: Mapping[int, str], account: Account) -> None:
        if self._keeps_all:
            source = structs.replace(account.source or source_of(self._plans[0]), total_rows=False)
            self.kept_files |= {position: KeptFile(path, source) for position, path in paths.items()}

    def _add(self, table: int, account: Account) -> None:
        self.accounts[table].add(account)
        if split := self._plans[table].split:
            check_member_count(split, len(self.accounts[table].tallies))


def _numbered(package: Package, position: int) -> Package:
    lines = pl.col(LINE).cast(pl.Int64) + position * LINES_PER_FILE
    trace = None if package.trace is None else package.trace.with_columns(lines)
    return replace(package, rows=package.rows.with_columns(lines), trace=trace)


def _invalid(trace: pl.DataFrame) -> pl.DataFrame:
    return trace.filter(trace[STATUS] == "invalid")


def _with_file_in_problem(trace: pl.DataFrame, paths: Mapping[int, str]) -> pl.DataFrame:
    problems = "file " + of_each_file(trace[LINE], paths, pl.String()) + ", " + trace[PROBLEM]
    return trace.with_columns(trace[LINE] % LINES_PER_FILE, problems.alias(PROBLEM))
