"""A pytest plugin that points Django at a scratch home before its settings are read."""

import os
import shutil
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from config.home import LOOPBACK, Home
from config.serving.embedded import settle_addresses

reserved_ports = ExitStack()  # until the servers start, or another process of the run might choose the same


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    home = Home(Path(tempfile.mkdtemp(prefix="splitdeck-tests-")).resolve())
    early_config.add_cleanup(lambda: shutil.rmtree(home.folder))
    early_config.add_cleanup(reserved_ports.close)
    home.create()
    addresses = settle_addresses(home)
    for port in addresses.postgres_port, addresses.valkey_port:
        reserved_ports.enter_context(socket.socket()).bind((LOOPBACK, port))
    for name in ("DATABASE_URL", "REDIS_URL", "SPLITDECK_SECRET_KEY"):
        os.environ.pop(name, None)
    os.environ["SPLITDECK_HOME"] = str(home.folder)
    # Playwright's synchronous API keeps an event loop running, which Django takes for asynchronous code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
