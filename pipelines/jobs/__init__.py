"""The job types. Each module named here registers one."""

from functools import reduce
from importlib import import_module
from operator import or_
from typing import TYPE_CHECKING

from pipelines.jobs.job import JOBS, Job

for _name in (
    "integration",
    "smart_split",
    "clear",
    "sql",
    "check",
    "set_variable",
    "file_operation",
    "export",
    "run",
    "request_status",
):
    import_module(f"{__name__}.{_name}")

if TYPE_CHECKING:
    AnyJob = Job
else:
    AnyJob = reduce(or_, JOBS)  # msgspec picks the member by its `type`
