"""Job cards as a definitions file has them, and a worker that dies."""

import pytest

from runs import outcomes
from runs.models import Task


def job(type, **keys):
    return {"type": type, "connection": "dw", **keys}


def sql(statement, **keys):
    return job("sql", statement=statement, **keys)


def die_before_recording(deck, monkeypatch):
    """Starts the pipeline, and loses its worker once the first job's work is done."""

    def die(*_):
        raise KeyboardInterrupt

    run = deck.start()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outcomes, "published", die)
        deck.work()
    Task.objects.filter(status="running").update(lease_until="2000-01-01T00:00Z")
    return run
