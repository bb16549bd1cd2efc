"""A pytest plugin that decides which tests run, in how many processes and in which order."""

import os

import psutil
import pytest

_MEMORY_OF_A_WORKER = 2 * 2**30  # with its servers, a console and a browser
_MOST_WORKERS = 8


def names_files(config):
    return all(argument.partition("::")[0].endswith(".py") for argument in config.args)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the tests marked long too, as naming files does")


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """One for each core, and one more for the long tests that mostly wait. Named files start sooner without any."""
    if names_files(config):
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores + config.option.long, psutil.virtual_memory().total // _MEMORY_OF_A_WORKER, _MOST_WORKERS))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Each worker gets one stretch of this list, and an idle one takes over the end of another's.

    So the long tests start at once and in different workers, and few workers need a console and a browser.
    """
    yield
    long = [item for item in items if item.get_closest_marker("long")]
    items[:] = sorted((item for item in items if item not in long), key=lambda item: "console" not in item.fixturenames)
    if not (config.option.long or names_files(config)):
        config.hook.pytest_deselected(items=long)
        return
    modules = list(dict.fromkeys(item.module for item in long))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    stretch = (len(items) + len(long)) // workers + 1
    for worker in range(workers):
        its_modules = modules[(worker - 1) % workers :: workers]  # the first has the console's tests already
        items[worker * stretch : worker * stretch] = [item for item in long if item.module in its_modules]
