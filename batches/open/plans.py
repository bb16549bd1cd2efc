"""Unfolds an open batch into steps."""

from collections.abc import Mapping

from batches.open.spec import OpenSettings
from console.errors import RefusedError
from runs.runnables import StepPlan


def open_steps(batch: OpenSettings, variables: Mapping[str, str], key: str) -> StepPlan:
    raise RefusedError("Open batches cannot run yet.")
