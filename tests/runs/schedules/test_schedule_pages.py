import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console import definitions
from console.models import Definition
from runs.schedules.spec import SCHEDULE
from tests.support.forms import fields_of

PIPELINE = {"kind": "pipeline", "name": "P"}
TIMINGS = [
    {"repeat": "once", "date": "2020-01-01", "at": "06:00"},
    {"repeat": "minutes", "minutes": 90, "until": "2999-01-01"},
    {"repeat": "daily", "at": "00:00", "time_zone": "Asia/Tokyo"},
    {"repeat": "weekly", "weekdays": ["mon", "sun"], "at": "06:00"},
    {"repeat": "monthly", "day": "last", "at": "06:00"},
    {"repeat": "cron", "cron": "0 6 LW * *"},
]


@pytest.fixture
def blank(loading, admin_client):
    page = admin_client.get(f"/schedules/add/?run={Definition.objects.get(name='P').pk}")
    return fields_of(page) | {"name": "Nightly"}


def test_opening_and_saving_keeps_every_key(loading, admin_client):
    kept = {"run": PIPELINE, "variables": {"SEND_MAIL": "on_failure", "IMPORTMODE": "append"}, "paused": True}
    loading.apply(schedules=[{"name": when["repeat"], "when": when, **kept} for when in TIMINGS])
    for schedule in Definition.objects.filter(kind="schedule"):
        path = f"/schedules/{schedule.pk}/edit/"
        assert admin_client.post(path, fields_of(admin_client.get(path))).status_code == 302
        assert definitions.get(SCHEDULE, schedule.name) == definitions.read(SCHEDULE, schedule)


@pytest.mark.parametrize(
    ("entered", "field", "words"),
    [
        ({"repeat": "once", "date": "2020-01-01"}, "date", "never run"),
        ({"until": "2020-01-01"}, "until", "never run"),
        ({"repeat": "minutes", "minutes": "1.5"}, "minutes", "whole number"),
        ({"repeat": "weekly"}, "weekdays", "at least one day"),
        ({"run": "0"}, "run", "deleted"),
        ({"variable_SEND_TO": "ana"}, "variable_SEND_TO", "not a mail address"),
    ],
)
def test_a_refusal_is_shown_at_its_field(blank, admin_client, entered, field, words):
    assert words in admin_client.post("/schedules/add/", blank | entered).context["form"].errors[field][0]


def test_the_preview_warns_of_a_turn_that_would_be_refused(blank, admin_client):
    mail = {"variable_SEND_MAIL": "Always", "variable_SEND_TO": "ops@example.com"}
    assert "would be refused" not in admin_client.post("/schedules/add/preview/", blank).text
    preview = admin_client.post("/schedules/add/preview/", blank | mail).text
    assert "there is no mail server" in preview and preview.count("06:00 UTC<small>") == 5


def test_the_list_takes_as_many_queries_for_six_schedules_as_for_one(loading, admin_client):
    counts = []
    for timings in TIMINGS[:1], TIMINGS:
        loading.apply(schedules=[{"name": when["repeat"], "run": PIPELINE, "when": when} for when in timings])
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get("/schedules/?sort=next&q=P").text.count("Pipeline P") == len(timings)
        counts.append(len(queries))
    assert counts[0] == counts[1]
