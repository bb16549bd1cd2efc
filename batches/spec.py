"""A batch: jobs of one type, how they are run, and the parameters that they share."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, structs

from batches.groups import BATCH_GROUP
from batches.open.spec import OpenSettings, check_open, folder_of
from batches.parameters import check_parameters, prepared_parameters, renamed_period
from console import nesting
from console.errors import RefusedError
from console.kinds import Kind, Name, Positive, refers_to, register
from console.references import Rename

BatchType = Literal["data", "batch", "open", "open_multi_period"]
TYPES: dict[BatchType, str] = {
    "data": "Data",
    "batch": "Batch",
    "open": "Open batch",
    "open_multi_period": "Open batch multi-period",
}
PARALLEL_KEYS = ("parallel_jobs", "wait", "timeout")
OPEN_KEYS = OpenSettings.__struct_fields__
OPEN_PARAMETERS = ("export_to_target", "plan_type")  # a file's name gives the others
PARAMETERS = (
    "import_from_source",
    "pov_period",
    "start_period",
    "end_period",
    "import_mode",
    "export_mode",
    "extract_exchange_rate",
    *OPEN_PARAMETERS,
)
MAX_TIMEOUT = 7 * 24 * 3600


class Batch(OpenSettings, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    application: Annotated[str, refers_to("application")] | None = None
    group: Annotated[str, refers_to(BATCH_GROUP.name)] | None = None
    type: BatchType
    execution: Literal["serial", "parallel"] = "serial"
    parallel_jobs: Positive | None = None
    wait: bool = True
    timeout: str | None = None
    import_from_source: bool = True
    export_to_target: bool = True
    pov_period: bool = False
    start_period: str | None = None
    end_period: str | None = None
    import_mode: str | None = None
    export_mode: str | None = None
    extract_exchange_rate: bool = False
    plan_type: str | None = None
    jobs: Annotated[tuple[Name, ...], Meta(max_length=nesting.MAX_JOBS)] = ()

    @property
    def is_open(self) -> bool:
        return self.type in ("open", "open_multi_period")

    @property
    def is_multi_period(self) -> bool:
        return self.type == "open_multi_period"

    @property
    def folder(self) -> str:
        """Of an open batch, in the inbox."""
        return folder_of(self, self.is_multi_period)

    @property
    def is_parallel(self) -> bool:
        return self.execution == "parallel"

    @property
    def job_kind(self) -> str:
        return "batch" if self.type == "batch" else "integration"

    @property
    def timeout_seconds(self) -> int | None:
        if not self.timeout:
            return None
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*([SsMm])\s*", self.timeout)
        if not found:
            reason = f'"{self.timeout}" is not a timeout. Write seconds as 30S, or minutes as 10M.'
            raise RefusedError(reason, "timeout")
        seconds = int(found[1]) * (60 if found[2] in "Mm" else 1)
        if not 0 < seconds <= MAX_TIMEOUT:
            raise RefusedError(f"A timeout is at least 1S, and at most {MAX_TIMEOUT // 60}M.", "timeout")
        return seconds


def keys_of_other_types(batch_type: str) -> dict[str, str]:
    """Those that would do nothing in a batch of this type, each with the reason."""

    def each(keys: Iterable[str], reason: str) -> dict[str, str]:
        return dict.fromkeys(keys, reason)

    if batch_type == "data":
        return each(OPEN_KEYS, "Only an open batch has this.")
    if batch_type == "batch":
        return keys_of_other_types("data") | each(PARAMETERS, "A batch of batches has no parameters. Each has its own.")
    named = (key for key in PARAMETERS if key not in OPEN_PARAMETERS)
    return each(["jobs"], "An open batch has no jobs: it loads the files in its folder.") | each(
        named, "Only a data batch has this. An open batch takes periods and modes from each file's name."
    )


def _prepared(batch: Batch, _: Batch | None) -> Batch:
    if not re.fullmatch(r"\w+", batch.name):
        raise RefusedError("A batch's name can hold only letters, digits and the underscore.", "name")
    unfit = keys_of_other_types(batch.type)
    if not batch.is_parallel:
        reason = "Only a parallel batch has this. For one job at a time, choose parallel with 1 parallel job."
        unfit |= dict.fromkeys(PARALLEL_KEYS, reason)
    defaults = Batch(name="", type=batch.type)
    for key, reason in unfit.items():
        if getattr(batch, key) != getattr(defaults, key):
            raise RefusedError(reason, key)
    for name, count in Counter(batch.jobs).items():
        if count > 1:
            raise RefusedError(f'"{name}" is listed twice, so it would load the same rows twice.', "jobs")
    if batch.is_open:
        check_open(batch, batch.is_multi_period)
    timeout = batch.timeout_seconds and "".join(str(batch.timeout).split()).upper()
    return prepared_parameters(structs.replace(batch, timeout=timeout or None))


def check_nesting(batch: Batch) -> None:
    def jobs(of: Batch) -> Iterable[str | None]:
        return of.jobs if of.type == "batch" else [None] * len(of.jobs)

    nesting.check_nesting(BATCH, batch, jobs, verb="hold", max_depth=10, field="jobs")


def _check(batch: Batch) -> None:
    if batch.type == "batch":
        check_nesting(batch)
    else:
        check_parameters(batch)


def _relinked(batch: Batch, rename: Rename) -> Batch:
    return structs.replace(
        batch,
        jobs=tuple(rename(batch.job_kind, name) for name in batch.jobs),
        start_period=renamed_period(batch.start_period, rename),
        end_period=renamed_period(batch.end_period, rename),
    )


BATCH = register(
    Kind(
        "batch",
        "batches",
        Batch,
        prepare=_prepared,
        check=_check,
        relinked=_relinked,
        is_grantable=True,
        granted_with=BATCH_GROUP.name,
    )
)
