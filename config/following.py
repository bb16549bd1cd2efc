"""Waits for a run on the command line, and reports how it ended."""

import getpass
import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from django.db import InterfaceError, OperationalError, connection

from console.errors import RefusedError
from console.statuses import ACTIVE
from runs import signals
from runs.models import Run
from runs.progress import progress
from runs.report import present_message, report

DATABASE_PATIENCE = 60  # seconds; the run outlives a restart of the console's database, so the wait should too
SHOWN_FAILURES = 10


def add_report_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the run report as JSON")


def add_run_argument(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=int, help="the run's number")
    add_report_option(parser)


def named_run(options: Namespace) -> Run:
    if run := Run.objects.filter(pk=options.run).first():
        return run
    raise RefusedError(f"There is no run {options.run}.")


def operator() -> str:
    return f"{getpass.getuser()} (command line)"


def follow(run: Run, options: Namespace) -> int:
    wait_for(run)
    return _reported(run, options)


def wait_for(run: Run) -> None:
    try:
        if sys.stderr.isatty():
            _show_progress(run)
        else:
            for _ in _until_ended(run):
                pass
    except KeyboardInterrupt:
        print(f"\nRun {run.pk} goes on. To stop it: splitdeck cancel {run.pk}", file=sys.stderr)
        raise


def follow_unless_detached(run: Run, options: Namespace) -> int:
    if not run.steps.filter(parent=None, detached=True).exists():
        return follow(run, options)
    run.refresh_from_db()
    return _reported(run, options)


def _reported(run: Run, options: Namespace) -> int:
    result = report(run)
    print(json.dumps(result) if options.json else _summary(result))
    return int(run.can_retry)


def _until_ended(run: Run) -> Iterator[None]:
    answered = time.monotonic()
    while True:
        try:
            signals.listen(signals.RUN_ENDED)
            run.refresh_from_db()
            if not run.is_active:
                return
            yield
            answered = time.monotonic()
            signals.wait(0.25)
        except (OperationalError, InterfaceError):
            if time.monotonic() - answered > DATABASE_PATIENCE:
                raise SystemExit(f"The console has stopped. Run {run.pk} goes on when it is started again.") from None
            connection.close()
            time.sleep(0.5)


def _show_progress(run: Run) -> None:
    from tqdm import tqdm  # scripts should not wait for it to load

    with tqdm(desc=f"Run {run.pk}", unit=" rows", unit_scale=True, leave=False) as bar:
        for _ in _until_ended(run):
            now = progress(run)
            bar.total, bar.n = now.rows_expected or None, now.rows_done
            bar.set_postfix_str(_printable(present_message(run)))


def _summary(result: dict[str, Any]) -> str:
    if result["status"] in ACTIVE:
        return f"Run {result['id']} is queued, and goes on in the background."
    rows = ", ".join(f"{count:,} {name}" for name, count in result["rows"].items())
    lines = [f"Run {result['id']} {result['status']} in {result['seconds']:.1f} s. Rows: {rows}.", result["message"]]
    failed = [child for child in result["children"] if child["status"] == "failed"]
    if len(failed) > 1:
        lines += [f"  {child['name']}: {child['message']}" for child in failed[:SHOWN_FAILURES]]
    return _printable("\n".join(filter(None, lines)))


def _printable(text: str) -> str:
    """Messages quote the data, which must not be able to steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
