"""Control totals: what the children counted in the source, beside what the target database reported."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import connection
from django.http import HttpRequest

from console.statuses import PUBLISHED, Status
from engine.outcome import Outcome
from engine.plan import LoadPlan
from engine.tally import Tally, total
from runs.models import Load
from runs.pages.overview import Overview, StepRow
from runs.pages.plans import readable_plan


@dataclass(frozen=True)
class Amount:
    name: str
    source: Decimal
    target: Decimal | None  # None where the rows were copied unchanged, and so were not summed again

    @property
    def matches(self) -> bool:
        return self.source == self.target


@dataclass(frozen=True)
class Account:
    job: StepRow
    outcome: Outcome | None
    amounts: list[Amount]
    plan: LoadPlan | None  # once it has published

    is_separate = False

    @property
    def part(self) -> Outcome | None:
        return self.job.load.published_part if self.job.load else None

    @property
    def part_totals(self) -> dict[str, Decimal]:
        assert self.job.load
        return total(it.tally for it in self.job.load.children.filter(status__in=PUBLISHED).defer("members")).totals

    @property
    def loaded(self) -> int:
        return (self.outcome or self.part or Outcome()).rows

    @property
    def unaccounted(self) -> int:
        """Until the load publishes, these are the rows that wait in staging or were dropped from it."""
        return self.job.tally.loaded - self.loaded


class SeparateAccount:
    """Of a job whose children each end by themselves, so that some may be visible and others not."""

    is_separate = True

    def __init__(self, job: StepRow, outcome: Outcome) -> None:
        def of(*statuses: str) -> Tally:
            return total(child.tally for child in outcome.children if child.status in statuses)

        self.job, self.outcome, self.all = job, outcome, total(child.tally for child in outcome.children)
        self.visible, self.held, self.failed = of(Status.SUCCEEDED, Status.WARNING), of(Status.HELD), of(Status.FAILED)
        parts = self.visible, self.held, self.failed
        self.amounts = [(name, *(it.totals.get(name, Decimal(0)) for it in parts)) for name in self.all.totals]


def totals_tab(_: HttpRequest, overview: Overview) -> dict[str, Any]:
    # Until a load publishes, its children may have summed only some of their rows.
    published = Load.objects.filter(pk__in=overview.jobs, action="", published_at__isnull=False)
    plans = {load.pk: readable_plan(load) for load in published}
    names = {load_id: plan.target.amounts for load_id, plan in plans.items()}
    sums = _source_sums(list(names))
    accounts: list[Account | SeparateAccount] = []
    for load_id, job in overview.jobs.items():
        if job.load and job.load.action and (ended := job.load.published or job.load.published_part) and ended.children:
            accounts.append(SeparateAccount(job, ended))
        if not job.load or job.load.action:
            continue
        outcome = job.load.published
        targets = outcome.totals if outcome else {}
        amounts = [
            Amount(name, sums[load_id].get(name, Decimal(0)), targets.get(name)) for name in names.get(load_id, ())
        ]
        accounts.append(Account(job, outcome, amounts, plans.get(load_id)))
    return {"accounts": accounts}


def _source_sums(load_ids: list[int]) -> defaultdict[int, dict[str, Decimal]]:
    sums: defaultdict[int, dict[str, Decimal]] = defaultdict(dict)
    with connection.cursor() as cursor:
        cursor.execute(
            """select load_id, key, sum(value::numeric) from runs_childload, jsonb_each_text(totals)
               where load_id = any(%s) group by load_id, key""",
            [load_ids],
        )
        for load_id, name, amount in cursor:
            sums[load_id][name] = amount
    return sums
