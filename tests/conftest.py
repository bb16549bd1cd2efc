"""Fixtures on real embedded servers, which start when the first test needs them."""

import gc
import shutil
from functools import partial

import pytest
import redis
from django.core.management import call_command
from django.db import connections
from django.test import TransactionTestCase, override_settings

from config.home import Home
from config.serving import postgres
from config.serving.embedded import start_servers
from config.serving.supervisor import supervising
from tests.support.consoles import Console
from tests.support.databases import SMALL_SERVER, SharedDatabase, empty_console_database, hurry
from tests.support.migrated import copy_database, migrated_home
from tests.support.running import running_deck
from tests.support.scratch_home import reserved_ports

_SHARED_CONSOLE = pytest.StashKey()


def pytest_collection_finish():
    gc.freeze()  # else every search for garbage would go through all modules and tests
    gc.set_threshold(20_000)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """An idle console keeps polling, so the shared one is stopped between the stretches of tests that use it."""
    if console := item.config.stash.get(_SHARED_CONSOLE, None):
        if "console" not in item.fixturenames:
            console.stop()
        elif console.process.returncode is not None:
            console.start()


@pytest.fixture(scope="session")
def home():
    """The scratch home that this process's Django settings, and those of its subprocesses, point at."""
    return Home.from_environment()


@pytest.fixture(scope="session")
def servers(home):
    reserved_ports.close()
    with supervising(home) as supervisor:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(postgres, "_tuning", partial(dict, postgres._tuning(), **SMALL_SERVER))
            start_servers(home, home.addresses(), supervisor)
        hurry(home.addresses())
        yield home.addresses()


@pytest.fixture(scope="session")
def django_db_setup(servers, django_db_blocker):
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0, skip_checks=True)
    with pytest.MonkeyPatch.context() as patch:  # Django's way of cleaning up takes longer than most tests
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda _: empty_console_database())
        patch.setattr(TransactionTestCase, "_should_reload_connections", lambda _: False)
        yield
    connections.close_all()


@pytest.fixture(scope="session", autouse=True)
def _quick_settings():
    with override_settings(
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        WHITENOISE_AUTOREFRESH=True,  # or each new client would list all static files
    ):
        yield


@pytest.fixture(autouse=True)
def _empty_inbox(home):
    shutil.rmtree(home.inbox)
    home.inbox.mkdir()


@pytest.fixture(autouse=True)
def _empty_queue(request):
    if {"db", "transactional_db"} & set(request.fixturenames) or request.node.get_closest_marker("django_db"):
        with redis.Redis.from_url(request.getfixturevalue("servers").valkey_url) as valkey:
            valkey.flushall()


@pytest.fixture(scope="session")
def scratch_databases(servers):
    databases = {name: SharedDatabase(name, servers) for name in ("erp", "dw")}
    yield databases
    for database in databases.values():
        database.close()


@pytest.fixture
def erp(scratch_databases):
    scratch_databases["erp"].empty()
    return scratch_databases["erp"]


@pytest.fixture
def dw(scratch_databases):
    scratch_databases["dw"].empty()
    return scratch_databases["dw"]


@pytest.fixture
def deck(transactional_db, home, erp, dw):
    with running_deck(home.inbox, erp, dw) as deck:
        yield deck


@pytest.fixture(scope="session")
def migrated(tmp_path_factory, worker_id):
    folder = tmp_path_factory.getbasetemp()
    return migrated_home(folder if worker_id == "master" else folder.parent)


@pytest.fixture(scope="session")
def console(scratch_databases, migrated, pytestconfig):
    """A running console that knows the connections `erp` and `dw`. Definitions and runs stay from test to test."""
    console = Console()
    try:
        copy_database(migrated, console.home)
        console.start()
        hurry(Home(console.home).addresses())
        console.apply({"connections": [{"name": name, "url": each.url} for name, each in scratch_databases.items()]})
        pytestconfig.stash[_SHARED_CONSOLE] = console
        yield console
    finally:
        console.remove()


@pytest.fixture
def new_console(request):
    """Makes consoles that have no user yet. Takes the arguments of `Console`. One that is not started has no home."""
    made = []

    def make(*, start=True, **options):
        made.append(console := Console(**options))
        if start and "DATABASE_URL" not in console.environment:
            copy_database(request.getfixturevalue("migrated"), console.home)
        return console.start() if start else console

    yield make
    for console in made:
        console.remove()
