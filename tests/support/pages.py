"""Steps that browser tests share."""


def pick(picker, text, *, typed=None):
    """Chooses from a picker's list. `picker` is its combobox, as `get_by_role` finds it."""
    wrapper = picker.locator("xpath=ancestor::*[contains(@class, 'ts-wrapper')]")
    if picker.evaluate("(input) => input === document.activeElement"):
        picker.press("ArrowDown")  # it may be about to open by itself, and a click would close it again
    elif picker.get_attribute("aria-expanded") != "true":
        wrapper.locator(".ts-control").click()
    if typed:
        picker.evaluate("() => new Promise((done) => setTimeout(done, 50))")  # it takes up the focus on a timer
        picker.press_sequentially(typed)
    wrapper.get_by_role("option", name=text, exact=True).click()
    picker.blur()


def enter(picker, text):
    """Gives a picker a value that is not in its list."""
    picker.focus()
    picker.press_sequentially(text)
    picker.press("Enter")
    picker.blur()


def picker(scope, name):
    return scope.get_by_role("combobox", name=name, exact=True).and_(scope.locator("input"))
