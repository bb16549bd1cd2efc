from urllib.parse import urlencode

import pytest

from pipelines.routes import SkipTo
from tests.support.boards import layout, stored, told
from tests.support.forms import fields_of

UNCHANGED = "first:ABC second:D third:"


@pytest.fixture
def url(pipeline):
    return lambda path, **card: f"/pipelines/{pipeline.pk}/{path}/?{urlencode(card)}"


@pytest.fixture
def panel(admin_client, url):
    """Opens a panel, and returns a function that saves it with some fields changed."""

    def open_panel(path, **card):
        fields = fields_of(admin_client.get(url(path, **card)))
        return lambda **entered: admin_client.post(url(path, **card), fields | entered)

    return open_panel


def test_a_stage_is_added_last_or_at_its_sequence(pipeline, panel):
    told(panel("stage")(name="last", title="The end", parallel="on"))
    told(panel("stage")(name="early", sequence=1))
    assert layout(pipeline) == f"early: {UNCHANGED} last:"
    assert (stored(pipeline).stages[-1].title, stored(pipeline).stages[-1].parallel) == ("The end", True)


def test_a_renamed_stage_keeps_its_jobs_and_can_have_any_name(admin_client, pipeline, panel):
    name = 'a/b?c&d=<i>"é" 100%'
    told(panel("stage", stage="first")(name=name))
    told(panel("stage", stage=name)(sequence=99))
    assert layout(pipeline) == f"second:D third: {name}:ABC"
    assert "<i>" not in admin_client.get(pipeline.get_absolute_url()).text


@pytest.mark.parametrize("entered", [{"name": "second"}, {"name": " "}, {"sequence": "0"}, {"title": "a\0"}])
def test_a_fault_in_a_stage_is_marked_on_its_field(pipeline, panel, entered):
    assert list(panel("stage", stage="first")(**entered).context["form"].errors) == list(entered)
    assert layout(pipeline) == UNCHANGED


def test_a_smart_split_job_is_added(pipeline, panel):
    split = {"dimension": "period", "method": "group", "groups": 2, "processing": "serial", "export_mode": "replace"}
    told(panel("job", stage="third")(type="smart_split", integration="Balances", **split))
    pipeline.refresh_from_db()
    [job] = pipeline.body["stages"][2]["jobs"]
    assert job == {"type": "smart_split", "integration": "Balances", "id": job["id"], **split}


def test_sending_a_new_job_twice_adds_it_once(pipeline, panel):
    save = panel("job", stage="second")
    for _ in range(2):
        told(save(integration="Lines", title="E"))
    assert layout(pipeline) == "first:ABC second:DE third:"


def test_saving_an_untouched_panel_changes_nothing(pipeline, panel):
    before = stored(pipeline)
    told(panel("job", job="a")())
    told(panel("job", job="b")())
    told(panel("stage", stage="second")())
    assert stored(pipeline) == before


def test_fields_that_the_type_lacks_are_neither_checked_nor_kept(pipeline, panel):
    told(panel("job", job="a")(type="integration", groups="many", processing="serial"))
    job = stored(pipeline).stages[0].jobs[0]
    assert (job.id, job.type, job.split()) == ("a", "integration", None)


@pytest.mark.parametrize(
    ("entered", "field", "words"),
    [
        ({"integration": ""}, "integration", "Choose an integration"),
        ({"integration": "Gone"}, "integration", "no longer exists"),
        ({"dimension": ""}, "dimension", "column to split on"),
        ({"dimension": "x" * 201}, "dimension", "at most 200"),
        ({"method": "group", "groups": ""}, "groups", "number of groups"),
        ({"method": "group", "groups": "10001"}, "groups", "10000"),
        ({"integration": "Lines", "export_mode": "merge"}, "export_mode", "Merge needs a key"),
        ({"stage": "gone"}, "stage", "removed or renamed"),
        ({"type": "other"}, "type", "valid choice"),
    ],
)
def test_a_fault_in_a_job_is_marked_and_what_was_typed_stays(pipeline, panel, entered, field, words):
    response = panel("job", job="a")(title="Typed", **entered)
    assert words in response.context["form"].errors[field][0]
    assert fields_of(response)["title"] == ["Typed"]
    assert layout(pipeline) == UNCHANGED


def test_the_panel_moves_a_job_by_its_stage_and_sequence(pipeline, panel):
    told(panel("job", job="c")(sequence=1))
    assert layout(pipeline) == "first:CAB second:D third:"
    told(panel("job", job="c")(stage="second"))
    assert layout(pipeline) == "first:AB second:CD third:"


def test_saving_keeps_what_someone_else_did_while_the_panel_was_open(admin_client, pipeline, panel, url):
    save_job, save_stage = panel("job", job="a"), panel("stage", stage="second")
    admin_client.post(url("job/move", job="a"), {"stage": "second", "sequence": 2})
    admin_client.post(url("stage/move", stage="second"), {"sequence": 1})
    told(save_job(title="Z"))
    told(save_stage(name="renamed"))
    assert layout(pipeline) == "renamed:DZ first:BC third:"


@pytest.mark.parametrize(
    ("path", "card", "place", "after"),
    [
        ("job/move", {"job": "a"}, {"stage": "first", "sequence": 3}, "first:BCA second:D third:"),
        ("job/move", {"job": "b"}, {"stage": "third", "sequence": 5}, "first:AC second:D third:B"),
        ("stage/move", {"stage": "third"}, {"sequence": 2}, "first:ABC third: second:D"),
        ("job/move", {"job": "a"}, {"stage": "gone", "sequence": 1}, UNCHANGED),
        ("job/move", {"job": "a"}, {"stage": "second", "sequence": -1}, UNCHANGED),
    ],
)
def test_a_move_is_saved_or_explained(admin_client, pipeline, url, path, card, place, after):
    problem = told(admin_client.post(url(path, **card), place))["problem"]
    assert (layout(pipeline), bool(problem)) == (after, after == UNCHANGED)


def test_deleting_a_job_asks_first(admin_client, pipeline, url):
    assert "The integration Balances" in admin_client.get(url("job/delete", job="b")).text
    assert layout(pipeline) == UNCHANGED
    told(admin_client.post(url("job/delete", job="b")))
    assert layout(pipeline) == "first:AC second:D third:"


def test_deleting_a_stage_removes_only_jobs_that_it_named(admin_client, pipeline, panel, url):
    assert "with its 3 job cards" in admin_client.get(url("stage/delete", stage="first")).text
    delete = panel("stage/delete", stage="first")
    admin_client.post(url("job/move", job="d"), {"stage": "first", "sequence": 1})
    assert "gained a job" in told(delete())["problem"]
    told(panel("stage/delete", stage="first")())
    assert layout(pipeline) == "second: third:"


@pytest.mark.parametrize("path", ["job", "job/delete", "stage", "stage/delete"])
def test_opening_a_removed_card_says_so_and_reloads_the_board(admin_client, url, path):
    assert "has been removed" in told(admin_client.get(url(path, job="gone", stage="gone")))["problem"]


def test_saving_a_removed_card_does_not_bring_it_back(pipeline, panel):
    saves = panel("job", job="d"), panel("stage", stage="second")
    told(panel("stage/delete", stage="second")())
    for save in saves:
        response = save(title="Typed", stage="first")
        assert "has been removed" in response.text
        assert fields_of(response)["title"] == ["Typed"]
    assert layout(pipeline) == "first:ABC third:"


def test_a_route_follows_a_renamed_stage_and_holds_it_in_place(admin_client, pipeline, panel, url):
    told(panel("stage", stage="first")(on_failure=f"to {stored(pipeline).stages[2].id}"))
    save_first = panel("stage", stage="first")
    told(panel("stage", stage="third")(name="last"))
    told(save_first(title="Opened before"))
    assert stored(pipeline).stages[0].on_failure == SkipTo(skip_to="last")
    assert "must come after it" in told(admin_client.post(url("stage/move", stage="last"), {"sequence": 1}))["problem"]
    assert "Give it another route" in told(admin_client.post(url("stage/delete", stage="last")))["problem"]
    assert layout(pipeline) == "first:ABC second:D last:"


def test_a_copied_pipeline_has_the_same_cards(admin_client, pipeline):
    url = f"/pipelines/{pipeline.pk}/copy/"
    admin_client.post(url, fields_of(admin_client.get(url)) | {"max_parallel_jobs": 3})
    copy = type(pipeline).objects.get(name="CLOSE_COPY")
    assert (layout(copy), layout(pipeline)) == (UNCHANGED, UNCHANGED)
    assert (stored(copy).max_parallel_jobs, stored(pipeline).max_parallel_jobs) == (3, None)
