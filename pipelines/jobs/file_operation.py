"""The job type File operation."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import ClassVar, Literal

from django.conf import settings

from connections import file_operations, inbox
from connections.file_operations import Planner, Transfer
from connections.receipts import Receipt
from console.errors import RefusedError, refusing
from console.kinds import Name
from engine.errors import LoadError
from engine.inbox import check_path, find_files
from engine.outcome import Outcome
from engine.tally import abridged, counted
from pipelines.jobs.job import Job, register
from pipelines.variable_text import filled
from runs import actions
from runs.actions import Action, Doing
from runs.runnables import StepPlan

Operation = Literal["copy", "move", "unzip"]
_DOES = {"copy": "Copies", "move": "Moves", "unzip": "Unzips"}
_DID = {"copy": "Copied", "move": "Moved", "unzip": "Unzipped"}
_MAX_LISTED = 5


@contextmanager
def in_inbox() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LoadError(f"The inbox could not be read or written: {error.strerror or error}.") from None


@actions.register
class OperateOnFiles(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "File operation"
    has_preview: ClassVar[bool] = True

    operation: Operation
    files: str
    to: str
    new_name: str
    overwrite: bool
    allow_no_files: bool

    @property
    def description(self) -> str:
        place = f'"{PurePosixPath(self.to, self.new_name)}"' if self.to or self.new_name else "the top of the inbox"
        return f'{_DOES[self.operation]} "{self.files}" to {place}{", overwriting" * self.overwrite}.'

    def preview(self) -> str:
        with in_inbox():
            transfers = self._transfers(self._sources())
        return f"It would {self.operation} {_listed([each.destination for each in transfers])}."

    def perform(self, doing: Doing) -> Outcome:
        with in_inbox():
            if self.operation == "move":
                done = self._move(doing)
            else:
                transfers = self._transfers(self._sources())
                file_operations.copy(transfers, self.overwrite, lambda: doing.progress(0))
                done = [each.destination for each in transfers]
        return Outcome(summary=f"{_DID[self.operation]} {_listed(done)}.")

    def _move(self, doing: Doing) -> list[Path]:
        """An attempt after a crash finishes the same files, and leaves alone any that have arrived since."""
        receipt = Receipt(doing.claim.load, self.files, self.to, self.new_name)
        sources = [settings.INBOX / path for path in receipt.read()] or self._sources()
        transfers = self._transfers([source for source in sources if source.exists()])
        gone = (PurePosixPath(self.to, self.new_name or source.name) for source in sources if not source.exists())
        done = [inbox.destination(str(path), 0, replace=True) for path in gone]
        if lost := [place for place in done if not place.exists()]:
            raise LoadError(f'"{lost[0].name}" is neither where it was nor where it was being moved to.')
        receipt.write([source.relative_to(settings.INBOX).as_posix() for source in sources])
        file_operations.move(transfers, self.overwrite, lambda: doing.progress(0))
        return done + [each.destination for each in transfers]

    def _sources(self) -> list[Path]:
        sources = find_files(settings.INBOX, self.files)
        if not (sources or self.allow_no_files):
            raise LoadError(f'The inbox has no file "{self.files}".')
        if self.new_name and len(sources) > 1:
            raise LoadError(f'"{self.files}" matches {len(sources):,} files, and only one can be given a new name.')
        return sources

    def _transfers(self, sources: list[Path]) -> list[Transfer]:
        planner = Planner(self.to, self.overwrite)
        for source in sources:
            if self.operation == "unzip":
                planner.add_archive(source)
            else:
                planner.add_file(source, self.new_name or source.name)
        return planner.planned()


def _listed(places: list[Path]) -> str:
    if not places:
        return "no files, because there are none"
    names = abridged([place.relative_to(settings.INBOX) for place in places], _MAX_LISTED)
    return f"{counted(len(places), 'file')}: {names}"


@register
class FileOperationJob(Job, frozen=True, kw_only=True, tag="file_operation"):
    operation: Operation
    files: Name
    to: str = ""  # a folder
    new_name: str = ""
    overwrite: bool = False
    allow_no_files: bool = False

    @property
    def subject(self) -> str:
        return f"{self.operation.title()} {self.files}"

    def texts(self) -> list[tuple[str, str | None]]:
        return [("files", self.files), ("to", self.to), ("new_name", self.new_name)]

    def check(self) -> None:
        if self.operation == "unzip" and self.new_name:
            raise RefusedError("Unzipped files keep their names.", "new_name")
        if self.operation != "unzip" and not (self.to or self.new_name):
            raise RefusedError("Give a folder or a new name. A dot is the top of the inbox.", "to")
        _check_paths(self.files, self.to, self.new_name)

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        files, to, new_name = (filled(text, variables) for text in (self.files, self.to, self.new_name))
        _check_paths(files, to, new_name)
        action = OperateOnFiles(
            operation=self.operation,
            files=files,
            to=to,
            new_name=new_name,
            overwrite=self.overwrite,
            allow_no_files=self.allow_no_files,
        )
        return StepPlan(self.id, self.shown_title, action=action)


def _check_paths(files: str, to: str, new_name: str) -> None:
    with refusing("files"):
        check_path(files)
    if "/" in new_name:
        raise RefusedError("A name holds no slash. The folder has a field of its own.", "new_name")
    for field, path in {"to": to.rstrip("/") or to, "new_name": new_name}.items():
        if path and (field, path) != ("to", "."):
            with refusing(field):
                inbox.check_names(path)
