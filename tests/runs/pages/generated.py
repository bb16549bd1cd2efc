"""Rows in the console's own tables, in numbers that real runs would take too long to make."""

from datetime import timedelta

from django.db import connection
from django.utils import timezone

from console.models import Definition
from runs.models import Attempt, ChildLoad, Load, LogLine, Run, Task


def add_children(run, count, status="staged", failing=(), bundle_size=5):
    """Gives each of the run's loads children, with a task, an attempt and a log line for each bundle of them."""
    now = timezone.now()
    for load in Load.objects.filter(step__run=run):
        first = load.children.count()
        children = ChildLoad.objects.bulk_create(
            ChildLoad(
                load=load,
                position=at,
                name=f"{load.integration}-E{at}",
                members=[f"E{at}"],
                planned=100 + at,
                read=100 + at,
                totals={"amount": f"{at}.25"},
                status="failed" if at in failing else status,
                message="A value is not a number." if at in failing else "",
                started_at=now,
                finished_at=now,
            )
            for at in range(first, first + count)
        )
        ids = [child.pk for child in children]
        tasks = Task.objects.bulk_create(
            Task(load=load, kind="bundle", epoch=load.epoch, status="succeeded", attempt=1, children=bundle)
            for bundle in (ids[at : at + bundle_size] for at in range(0, count, bundle_size))
        )
        Attempt.objects.bulk_create(
            Attempt(
                task=task,
                number=1,
                worker=f"host:{at % 4}",
                status="succeeded",
                started_at=now + timedelta(seconds=at // 4),
                finished_at=now + timedelta(seconds=at // 4 + 0.9),
            )
            for at, task in enumerate(tasks)
        )
        LogLine.objects.bulk_create(LogLine(run=run, load=load, task=task, text="Staged a bundle.") for task in tasks)


def add_past_runs(count, definitions=20):
    """One an hour. Every eleventh fails, and so does each run of the first definition."""
    first = Definition.objects.count()
    made = Definition.objects.bulk_create(
        Definition(kind="pipeline", name=f"NIGHTLY_{first + at}", body={"code": f"NIGHTLY_{first + at}"})
        for at in range(definitions)
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            insert into {Run._meta.db_table} (definition_id, kind, name, status, message, started_at, finished_at,
                                              started_by, variables, remembered, cancelling, loaded, idle, "only")
            select (%(ids)s::bigint[])[place + 1], 'pipeline', (%(names)s::text[])[place + 1],
                   case when n %% 11 = 0 or place = 0 then 'failed' else 'succeeded' end, '',
                   at, at + interval '42 seconds', 'admin', '{{}}', '{{}}', false, n, interval '0', ''
            from generate_series(1, %(count)s) n,
                 lateral (select n %% %(definitions)s as place, now() - (%(count)s - n) * interval '1 hour' as at) more
            """,
            {
                "ids": [each.pk for each in made],
                "names": [each.name for each in made],
                "count": count,
                "definitions": definitions,
            },
        )
    return made


def pages_of(run, definition):
    child = ChildLoad.objects.filter(load__step__run=run).last()
    tabs = ("totals", "timeline", "attempts", "log", "plan", "children&q=E4", "children&order=slowest&page=100")
    lists = ("", "status=failed", "q=nightly_1", "q=absent", "since=2020-01-01&until=2020-12-31", "page=2000")
    return [
        "/",
        *(f"/runs/?{query}" for query in lists),
        f"/runs/of/{definition.pk}/",
        f"/runs/start/{run.definition_id}/",
        f"/runs/{run.pk}/",
        *(f"/runs/{run.pk}/?tab={tab}" for tab in tabs),
        f"/runs/{run.pk}/children/{child.pk}/",
    ]
