import pytest


@pytest.fixture
def save(deck):
    """Saves a pipeline of one stage."""

    def save(*jobs, code="P", variables=None, **stage):
        stages = [{"name": "only", "jobs": list(jobs), **stage}]
        deck.apply(pipelines=[{"code": code, "variables": variables or {}, "stages": stages}])

    return save


@pytest.fixture
def run(deck, save):
    """Runs these jobs, and returns the status and message of the last that was not skipped."""

    def run(*jobs, variables=None, **given):
        save(*jobs, variables=variables)
        step = deck.run(**given).steps.filter(load__isnull=False).exclude(status="skipped").order_by("position").last()
        return step.status, step.message

    return run


@pytest.fixture
def cells(dw):
    dw.sql("""
        create table cells (entity text, period text, amount numeric(18,2));
        insert into cells values ('E1', 'Jan', 10.50), ('E2', 'Jan', -4), ('E2', 'Feb', 1200), (null, 'Feb', 7)
    """)
    return lambda: dw.sql("select entity, period from cells order by 1, 2")
