from playwright.sync_api import expect

from tests.support.boards import card, drag, expect_layout, grip


def drop(page):
    with page.expect_response("**/cards/"):
        page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_jobs_and_stages_are_dragged(board, screenshot):
    drag(board, "A", card(board, "B"), y=0.9)
    expect_layout(board, "first:BAC second:D third:")
    drop(board)
    drag(board, "C", card(board, "third").locator(".jobs"))
    expect_layout(board, "first:BA second:D third:C")
    screenshot(board, "board-dragging")
    drop(board)
    drag(board, "second", card(board, "first"), x=0.1, y=0.1)
    expect_layout(board, "second:D first:BA third:C")
    drop(board)
    expect(board.locator("#panel")).to_be_hidden()
    board.reload()
    expect_layout(board, "second:D first:BA third:C")
    expect(board.locator(".job .sequence")).to_have_text(["1", "1", "2", "1"])


def test_a_closed_stage_opens_under_a_dragged_job(board):
    card(board, "second").locator("summary").click()
    expect(card(board, "D")).to_be_hidden()
    drag(board, "B", card(board, "second"))
    expect(card(board, "D")).to_be_visible()
    card(board, "D").hover(force=True)
    expect(card(board, "second").locator('[data-title="B"]')).to_have_count(1)  # its place depends on the timing
    drop(board)


def test_the_keyboard_moves_cards_keeps_the_focus_and_announces_it(board, screenshot):
    said = board.locator("#announcement")
    card(board, "second").locator("summary").click()
    grip(board, "A").focus()
    press(board, "Space", "ArrowDown")
    expect(said).to_have_text("A: job 2 of 3 in first.")
    press(board, "ArrowRight")
    screenshot(board, "board-lifted")
    with board.expect_response("**/cards/"):
        press(board, "Space")
    expect(said).to_have_text("Moved A: it is now job 2 of 2 in second.")
    expect(grip(board, "A")).to_be_focused()

    press(board, "Enter", "ArrowLeft", "ArrowLeft", "ArrowUp", "ArrowUp")
    expect_layout(board, "first:ABC second:D third:")
    press(board, "Escape")
    expect(said).to_have_text("A stays job 2 of 2 in second.")
    expect(grip(board, "A")).to_be_focused()

    grip(board, "third").focus()
    with board.expect_response(lambda response: "sequence=1" in (response.request.post_data or "")):
        press(board, "Space", "ArrowLeft", "Space", "Space", "ArrowLeft", "Space")
    expect(grip(board, "third")).to_be_focused()
    afresh = board.context.new_page()
    afresh.goto(board.url)
    expect_layout(afresh, "third: first:BC second:DA")


def test_moving_a_card_that_someone_else_removed_says_so(board, apply_board, stages, screenshot):
    del stages[0]["jobs"][1]
    apply_board(stages)
    grip(board, "B").focus()
    press(board, "Space", "ArrowUp", "Space")
    expect(board.locator("#board-problem")).to_contain_text("That job has been removed")
    expect_layout(board, "first:AC second:D third:")
    screenshot(board, "board-removed-card")


def test_a_move_that_cannot_be_saved_is_undone(board, browser_errors):
    board.route("**/move/*", lambda route: route.abort())
    grip(board, "B").focus()
    press(board, "Space", "ArrowRight", "Space")
    expect(board.locator("#request-failure")).to_contain_text("cannot be reached")
    expect_layout(board, "first:ABC second:D third:")
    assert any("sendError" in error for error in browser_errors)
    browser_errors.clear()
