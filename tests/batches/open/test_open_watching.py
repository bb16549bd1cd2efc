from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from batches.models import OpenFile
from batches.open import deadlines, fixing, watching
from batches.open.folders import Folder
from batches.spec import BATCH
from console import definitions, definitions_file
from console.errors import RefusedError
from runs.models import Run
from tests.support.drops import FOLDER

DAILY = {"file": "*~oslo~Actual~*~RR", "by": {"repeat": "daily", "at": "06:00"}}


def look(drop):
    """Returns the status of the run that a look at the folder starts."""
    watching.attend(definitions.find(BATCH, "Drop"))
    run = Run.objects.filter(status="waiting").first()
    return run and drop.deck.finish(run).status


def test_a_watched_folder_starts_one_run_for_each_delivery_and_each_requeue(drop, monkeypatch):
    drop.define(watch=True)
    assert look(drop) is None
    drop.put("1~Oslo~Actual~Jan-72~RR.csv", 1)
    monkeypatch.setattr(watching, "LULL_SECONDS", 50)
    assert look(drop) is None
    monkeypatch.setattr(watching, "LULL_SECONDS", 0)
    assert [look(drop), look(drop)] == ["failed", None]
    fixing.requeue(Folder(FOLDER), OpenFile.objects.get().pk, "1~Oslo~Actual~Jan-27~RR.csv")
    assert [look(drop), look(drop)] == ["succeeded", None]
    with drop.put("2~Oslo~Actual~Jan-27~AR.csv", 2).open("a"):
        assert look(drop) is None
    assert (look(drop), drop.totals()) == ("succeeded", {"Oslo Actual Jan-27": 3})


def test_files_that_cannot_be_taken_fail_one_run_and_not_one_every_second(drop, monkeypatch):
    monkeypatch.setattr(watching, "LULL_SECONDS", 0)
    drop.define(watch=True)
    drop.deck.write("batches/waiting", "in the way")
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", 1)
    assert [look(drop), look(drop)] == ["failed", None]
    assert "cannot be moved" in Run.objects.get().message
    (drop.inbox / "batches/waiting").unlink()
    assert (drop.run().status, drop.totals()) == ("succeeded", {"Oslo Actual Jan-27": 1})


def enforce(days):
    definition = definitions.find(BATCH, "Drop")
    deadlines.enforce(definition, definitions.read(BATCH, definition), timezone.now() + timedelta(days))


def test_a_missed_deadline_fails_the_batch_until_the_file_has_come(drop):
    drop.define(expected=[DAILY])
    enforce(-1)
    drop.put("1~Oslo~Actual~Jan-27~AA.csv", 1)
    assert drop.run().status == "succeeded"
    enforce(0), enforce(0)
    missed = Run.objects.get(status="failed")
    assert 'The expected file "*~oslo~Actual~*~RR" had not come' in missed.message
    assert drop.run().status == "failed"
    drop.put("2~Oslo~Actual~Jan-27~RR.csv", 2)
    assert drop.run().status == "succeeded"


def test_the_manuals_example_is_accepted(drop):
    manual = (Path(__file__).parents[3] / "docs/open-batches.md").read_text()
    definitions_file.apply(manual.split("```")[1].removeprefix("yaml").encode())
    assert definitions.get(BATCH, "Subsidiaries").expected[0].by.day == "3"


def test_a_file_meets_one_deadline_only(drop):
    drop.define(expected=[DAILY])
    enforce(0)
    drop.put("1~Oslo~Actual~Jan-27~RR.csv", 1)
    enforce(1)
    assert not Run.objects.exists()
    enforce(2)
    assert Run.objects.get().status == "failed"


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"directory": "../up"}, "not a path inside the inbox"),
        ({"separator": "-"}, "not one of the allowed values"),
        ({"expected": [{"file": "a", "by": {"repeat": "daily"}}]}, "This deadline needs a time of day"),
    ],
)
def test_unfit_settings_are_refused(drop, keys, said):
    with pytest.raises(RefusedError, match=said):
        drop.define(**keys)
