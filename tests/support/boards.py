"""Reads and works a pipeline's board: as it is stored, as a view answers, and in a browser."""

import json

from console import definitions
from pipelines.spec import PIPELINE


def stored(definition):
    definition.refresh_from_db()
    return definitions.read(PIPELINE, definition)


def layout(definition):
    """Such as `first:AB second:C`."""
    stages = stored(definition).stages
    return " ".join(f"{stage.name}:{''.join(job.title for job in stage.jobs)}" for stage in stages)


def told(response):
    """What the answer to an edit tells the board."""
    assert response.status_code == 204, response.text
    return json.loads(response.headers["HX-Trigger"])["outdated"]


_SHOWN_LAYOUT = """() => [...document.querySelectorAll("#stages > .stage")].map((stage) =>
    `${stage.dataset.name}:${[...stage.querySelectorAll(".job")].map((job) => job.dataset.title).join("")}`
).join(" ")"""


def expect_layout(page, expected):
    """As `layout`, of the board in a browser."""
    page.wait_for_function(f"(expected) => ({_SHOWN_LAYOUT})() === expected", arg=expected)


def card(page, title):
    return page.locator(f'#board [data-card][data-title="{title}"]')


def grip(page, title):
    return card(page, title).locator(".grip").first


def choose(page, title, action):
    """From the card's menu."""
    card(page, title).get_by_role("button", name="Actions for the").first.click()
    page.locator("#card-menu").get_by_role("button", name=action).click()


def drag(page, title, over, x=0.5, y=0.5):
    """Leaves the button pressed, at a point of `over` given in fractions of its size."""
    grip(page, title).hover()
    page.mouse.down()
    box = over.bounding_box()
    page.mouse.move(box["x"] + box["width"] * x, box["y"] + box["height"] * y, steps=12)
