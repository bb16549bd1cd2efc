"""The run tree: run, step, load, child load; and the tasks and attempts that do a load's work."""

from runs.models.loads import ChildListing, ChildLoad, Load, loaded_rows
from runs.models.runs import LogLine, Run, Step
from runs.models.tasks import Attempt, Process, Task
from runs.models.tracked import stored

__all__ = [
    "Attempt",
    "ChildListing",
    "ChildLoad",
    "Load",
    "LogLine",
    "Process",
    "Run",
    "Step",
    "Task",
    "loaded_rows",
    "stored",
]
