"""A pytest plugin that points Django at a scratch home before its settings are read."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from config.home import Home
from config.serving.embedded import settle_addresses


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    home = Home(Path(tempfile.mkdtemp(prefix="splitdeck-tests-")).resolve())
    early_config.add_cleanup(lambda: shutil.rmtree(home.folder))
    home.create()
    settle_addresses(home)
    for name in ("DATABASE_URL", "REDIS_URL", "SPLITDECK_SECRET_KEY"):
        os.environ.pop(name, None)
    os.environ["SPLITDECK_HOME"] = str(home.folder)
    # Playwright's synchronous API keeps an event loop running, which Django takes for asynchronous code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
