"""A withdrawal is a run of its own, so that it is queued, shown and made exactly once like any other."""

from django.db import transaction

from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.postgres.fence import Fence
from engine.postgres.session import Session
from engine.sources import Database
from runs import control
from runs.actions import Action, Doing, register
from runs.models import Run
from runs.runnables import BEFORE_PUBLISHING, StepPlan, completed


@register
class WithdrawFile(Action, frozen=True, kw_only=True):
    title = "Withdraw a file"

    plan: LoadPlan
    path: str
    id: int

    @property
    def database(self) -> Database:
        return self.plan.target.database

    @property
    def description(self) -> str:
        return f"Removes the rows of {self.path} from {self.plan.target.table}."

    def perform(self, doing: Doing) -> Outcome:
        from engine.pool.withdrawing import withdraw  # only a worker needs it

        def remove(session: Session) -> Outcome:
            plan = completed(self.plan, BEFORE_PUBLISHING)
            return withdraw(Fence(session, doing.claim), plan, self.path, self.id, lambda text: _say(doing, text))

        return doing.once(remove)


def start_withdrawal(plan: LoadPlan, path: str, id_: int, by: str) -> Run:
    run = Run(kind="withdrawal", name=f"Withdrawal of {path} ({plan.name})"[:200], started_by=by)
    with transaction.atomic():
        return control.start_steps(
            run, StepPlan("withdraw", run.name, action=WithdrawFile(plan=plan, path=path, id=id_)), {}
        )


def _say(doing: Doing, text: str) -> None:
    if text:
        doing.log(text)
