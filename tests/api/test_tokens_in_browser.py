from playwright.sync_api import expect


def test_a_token_is_made_used_and_revoked_and_the_reference_needs_no_other_site(page, console, screenshot):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/tokens/")
    page.get_by_label("Name").fill("Nightly script")
    page.get_by_role("button", name="Make token").click()
    headers = {"Authorization": f"Bearer {page.get_by_label('New token').input_value()}"}
    screenshot(page, "tokens")
    assert page.request.put("/api/v1/files/by-token.csv", data=b"id\n1\n", headers=headers).status == 204
    assert page.request.get("/api/v1/files/by-token.csv", headers=headers).body() == b"id\n1\n"
    assert page.request.delete("/api/v1/files/by-token.csv", headers=headers).status == 204

    page.get_by_role("button", name="Revoke Nightly script").click()
    page.get_by_role("button", name="Revoke", exact=True).click()
    expect(page.get_by_text("No tokens yet")).to_be_visible()
    assert page.request.get("/api/v1/runs", headers=headers).status == 401

    page.get_by_role("link", name="API reference").click()
    expect(page.get_by_text("Start Run")).to_be_visible()
    assert all(url.startswith(console.url) for url in requested)
