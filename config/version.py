"""Keeps an older Splitdeck away from what a newer one has written."""

import re
from importlib.metadata import version

from config.home import Home
from console.errors import RefusedError


def present_version() -> str:
    return version("splitdeck")


def refuse_newer(found: str, what: str) -> None:
    if _numbers(found) > _numbers(present_version()):
        raise RefusedError(
            f"{what} is from Splitdeck {found}, and this is {present_version()}. Nothing has been changed. "
            "Install that version or a later one."
        )


def refuse_newer_home(home: Home) -> None:
    refuse_newer(home.version(), f"The home {home.folder}")


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", re.split(r"[^\d.]", text)[0])]
