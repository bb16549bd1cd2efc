import re

import pytest
from django.conf import settings
from playwright.sync_api import expect

# What the policy blocks, or htmx could run only with eval. A page that no browser test opens would fail silently.
_BLOCKED = re.compile(
    r"""<script(?![^>]*\ssrc=)|<style|\s(style|on[a-z]+|hx-vars)=["']|hx-on|["']j(s|avascript):|hx-trigger="[^"]*\w\["""
)


def test_no_template_holds_script_or_style():
    templates = list((settings.ASSETS / "templates").rglob("*.html"))
    assert templates
    assert not [f"{each}: {found[0]}" for each in templates if (found := _BLOCKED.search(each.read_text()))]


@pytest.mark.parametrize(
    "path", ["/", "/login/", "/nowhere/", "/api/v1/docs", "/api/v1/runs", "/static/console/logo.svg"]
)
def test_every_kind_of_answer_carries_the_policy(admin_client, path):
    headers = admin_client.get(path).headers
    assert "script-src 'self';" in (policy := headers["Content-Security-Policy"])
    assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert (headers["X-Content-Type-Options"], headers["Referrer-Policy"]) == ("nosniff", "same-origin")
    assert path.startswith("/static/") or "private" in headers["Cache-Control"]


def test_the_browser_draws_the_api_reference_and_runs_no_inline_script(page, browser_errors):
    page.goto("/api/v1/docs")
    page.get_by_text("List Runs").click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
    assert not browser_errors
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate(
            """() => document.body.append(Object.assign(document.createElement("script"), {text: "ran = 1"}))"""
        )
    assert page.evaluate("window.ran") is None
    browser_errors.clear()
