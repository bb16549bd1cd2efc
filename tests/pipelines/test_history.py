from runs import control
from runs.models import Run
from runs.runnables import ONLY


def ended(**variables):
    run = control.start("pipeline", "CLOSE", variables, "admin")
    for step in run.steps.filter(load__isnull=False):
        step.move_to("running")
        step.move_to("failed" if step.key == "b" else "succeeded", "<b>Broken")
    run.move_to("failed")


def test_the_grid_copes_with_changed_cards_runs_alone_and_refused_turns(admin_client, pipeline, stages, define):
    ended()
    Run.objects.create(definition=pipeline, kind="pipeline", name="CLOSE", status="failed")
    ended(**{ONLY: "b"})
    admin_client.post(f"/pipelines/{pipeline.pk}/job/delete/?job=c")
    admin_client.post(f"/pipelines/{pipeline.pk}/job/menu/?job=d", {"action": "copy"})
    ended()
    page = admin_client.get(f"/pipelines/{pipeline.pk}/history/")
    grid = {
        (title, row.title): "".join(cell.word[0] if cell else "-" for cell in row.cells)
        for title, rows in page.context["groups"]
        for row in rows
    }
    assert grid == {
        ("first", "A"): "S--S",
        ("first", "B"): "F-FF",
        ("second", "D"): "S--S",
        ("second", "D copy"): "----",
        ("No longer on the board", "C"): "S---",
    }
    for words in ("Failed 3 times in a row", "Not started", "Only the job B"):
        assert page.text.count(words) == 1
    assert (page.text.count('title="&lt;b&gt;Broken"'), page.text.count("<b>")) == (3, 0)


def test_the_grid_is_paged_in_a_fixed_number_of_queries(admin_client, pipeline, django_assert_num_queries):
    for _ in range(13):
        ended()
    for number, runs in ((1, 12), (2, 1)):
        with django_assert_num_queries(6):  # session, user, pipeline, count, runs, steps
            page = admin_client.get(f"/pipelines/{pipeline.pk}/history/?page={number}")
        assert len(page.context["columns"]) == runs
