import re

import pytest

from pipelines.board import board_of
from runs import control
from runs.models import ChildLoad, Load
from tests.support.boards import told
from tests.support.forms import fields_of


@pytest.fixture
def run(pipeline):
    """No worker takes it, so it stays as each test leaves it."""
    return control.start("pipeline", "CLOSE", {}, "admin")


def statuses(pipeline):
    pipeline.refresh_from_db()
    return {card.job.title: card.status for stage in board_of(pipeline).stages for card in stage.jobs}


def test_a_waiting_card_says_why(admin_client, pipeline, run):
    page = admin_client.get(pipeline.get_absolute_url()).text
    assert "Waiting for a free worker." in page
    assert "Waiting for the steps before it." in page


def poll(client, pipeline, shown):
    """As a browser that shows this text would."""
    said = {"state": re.search(r'data-state="(\w+)"', shown)[1], "seen": " ".join(re.findall(r'look="(\w+)"', shown))}
    return client.post(f"/pipelines/{pipeline.pk}/changes/", said)


def test_an_idle_board_is_sent_nothing_until_a_run_starts_elsewhere(admin_client, pipeline):
    shown = admin_client.get(pipeline.get_absolute_url()).text
    assert poll(admin_client, pipeline, shown).status_code == 204
    run = control.start("pipeline", "CLOSE", {}, "a schedule")
    shown = poll(admin_client, pipeline, shown).text
    assert "every 1s" in shown
    control.cancel(run.pk, "admin")
    assert "every 1s" not in poll(admin_client, pipeline, shown).text


def test_a_poll_draws_only_the_cards_that_changed(admin_client, pipeline, run):
    shown = admin_client.get(pipeline.get_absolute_url()).text
    run.steps.get(key="b").move_to("failed", "Broken")
    answer = poll(admin_client, pipeline, shown).text
    assert (answer.count("data-unchanged"), answer.count("data-look")) == (3, 1)
    assert "Broken" in answer


def test_a_renamed_stage_keeps_its_status(admin_client, pipeline, run):
    url = f"/pipelines/{pipeline.pk}/stage/?stage=first"
    told(admin_client.post(url, fields_of(admin_client.get(url)) | {"name": "renamed"}))
    pipeline.refresh_from_db()
    assert {card.stage.name: card.status for card in board_of(pipeline).stages}["renamed"] == "waiting"


def test_the_cards_show_the_latest_run(pipeline, run):
    control.cancel(run.pk, "admin")
    assert set(statuses(pipeline).values()) == {"cancelled"}
    control.start("pipeline", "CLOSE", {}, "admin")
    assert set(statuses(pipeline).values()) == {"waiting"}


def test_a_status_follows_its_card_and_a_new_card_has_none(admin_client, pipeline, run):
    run.move_to("running")
    run.steps.get(key="a").move_to("failed", "Broken")
    url = f"/pipelines/{pipeline.pk}"
    assert "has been edited since" not in admin_client.get(f"{url}/").text
    admin_client.post(f"{url}/job/move/?job=a", {"stage": "third", "sequence": 1})
    new = {"type": "integration", "integration": "Lines", "title": "E", "stage": "first", "sequence": 1}
    admin_client.post(f"{url}/job/", new)
    assert statuses(pipeline) == {"A": "failed", "B": "waiting", "C": "waiting", "D": "waiting", "E": None}
    assert "has been edited since" in admin_client.get(f"{url}/").text


def test_five_thousand_children_are_counted_in_one_query(admin_client, pipeline, run, django_assert_num_queries):
    load = Load.objects.get(step__key="a")
    ChildLoad.objects.bulk_create(
        ChildLoad(load=load, position=n, name=n, members=[], status="staged" if n % 5 else "failed")
        for n in range(5000)
    )
    with django_assert_num_queries(8):  # session, user, pipeline, run, steps, children, integrations, recent runs
        page = admin_client.get(f"/pipelines/{pipeline.pk}/cards/").text
    assert "4,000 staged" in page
    assert "1,000 failed" in page
    assert len(page) < 50_000
