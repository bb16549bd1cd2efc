"""Turns an open batch into steps, and registers what sees to its files."""

from collections.abc import Mapping

from batches.open.fates import counts, keep_order
from batches.open.intake import TakeFiles
from batches.open.watching import Watcher
from batches.spec import BATCH, Batch
from console import definitions
from runs.errands import DUTIES
from runs.outcomes import AFTER_FOUND_JOB
from runs.report import FOUND_FILES
from runs.runnables import StepPlan


def open_steps(batch: Batch, variables: Mapping[str, str], key: str) -> StepPlan:
    """An earlier job of the run may deliver the files, so their loads are added at the batch's turn."""
    take = TakeFiles(batch=batch, batch_id=definitions.find(BATCH, batch.name).pk, variables=dict(variables))
    return StepPlan(key, batch.name, steps=(StepPlan(f"{key}/files", take.title, action=take),))


AFTER_FOUND_JOB.append(keep_order)
DUTIES.append(Watcher())
FOUND_FILES.append(counts)
