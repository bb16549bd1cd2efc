"""The fault test. The seed settles each fault's kind, the work that it strikes, and the moment."""

import argparse
import random
import re
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from tests.faults import strikes, works
from tests.faults.relay import AFTER_COMMIT, BEFORE_COMMIT, Trap
from tests.faults.site import site, until

READING, WRITING = "while reading", "while writing"
ANY = (READING, WRITING, WRITING, BEFORE_COMMIT, AFTER_COMMIT)
KINDS = {
    "Kill a job's process": (strikes.kill_job, ANY),
    "Kill every worker": (strikes.kill_workers, ANY),
    "Kill the coordinator": (strikes.kill_coordinator, ANY),
    "Kill serve": (strikes.kill_serve, ANY),
    "Freeze a worker past its lease": (strikes.freeze_worker, ANY),
    "Freeze a worker that holds its run's lock": (strikes.freeze_recording_worker, ANY),
    "Flush Redis": (strikes.flush_redis, ANY),
    "Kill and restart Redis": (strikes.restart_redis, ANY),
    "Crash the console's PostgreSQL": (strikes.crash_console_database, ANY),
    "Crash the source's and target's PostgreSQL": (strikes.crash_target_database, ANY),
    "Cut the source's connections": (strikes.cut_source, (READING,)),
    "Cut a target connection": (strikes.cut_target, (WRITING, BEFORE_COMMIT)),
    "Cut a target connection as it commits": (strikes.cut_target, (AFTER_COMMIT,)),
    "Lock every target": (strikes.lock_targets, (WRITING,)),
}
AIMS = {  # and the integrations and objects whose sessions they are
    "Split load": ("Split",),
    "Unsplit load": ("Unsplit",),
    "Pooled files": ("Pooled",),
    "Open batch": ("Quick", "Standard"),
    "DataStore load": ("Store",),
    "Delta into the cube": ("Cube",),
    "Replication": (None,),
}
_READ_THE_SOURCE = ("Split load", "Unsplit load", "DataStore load", "Replication")
TAKEOVER_SECONDS = 10


@dataclass(frozen=True)
class Fault:
    kind: str
    aim: str
    moment: str
    statements: int  # that pass first
    unnoticed_by_server: bool
    reloads: bool  # a replication is then making a full load
    bystander: int


def faults(seed, kinds):
    """Each round has every kind once, and spreads them evenly over the works."""
    chance, struck = random.Random(seed), Counter()
    while True:
        for kind in chance.sample(kinds, len(kinds)):
            strike, moments = KINDS[kind]
            moment = chance.choice(moments)
            aims = [
                aim
                for aim in (_READ_THE_SOURCE if moment == READING else AIMS)
                if aim != "Replication" or strike is not strikes.freeze_recording_worker  # it has no run
            ]
            aim = min(chance.sample(aims, len(aims)), key=struck.__getitem__)
            struck[aim] += 1
            statements = chance.randint(1, 20 if moment == READING else 70)
            unnoticed, reloads = chance.random() < 0.5, aim == "Replication" and struck[aim] % 2 == 0
            yield Fault(kind, aim, moment, statements, unnoticed, reloads, chance.randrange(5))


class Ordeal:
    def __init__(self, site, seed):
        self.site, self.struck, self.takeovers = site, [], []
        works.define(site)
        self.writer = works.Writer(site.erp.url, seed)
        self.writer.start()
        self.works = [
            works.TableLoads(site, "pipeline", "SPLIT"),
            works.TableLoads(site, "integration", "Unsplit"),
            works.PooledFiles(site, "integration", "Pooled"),
            works.OpenBatch(site, "batch", "Drop"),
            works.Deltas(site, "object", "Store"),
        ]
        self._work_of = dict(zip(AIMS, [*self.works, self.works[-1], None], strict=True))
        self._integration_of = cache(self._look_up)

    def _look_up(self, load):
        found = self.site.state("select integration from runs_load where key = %s", [load])
        return found[0][0] if found else None

    def _is_aimed_at(self, aim, link):
        # A load's session without a task is the coordinator's.
        return self._integration_of(link.load) in AIMS[aim] and bool(link.task) != (aim == "Replication")

    def strike(self, fault):
        if fault.reloads:
            with self.writer.paused:
                works.check_replication(self.site)  # first, since the load would put a lost change right
                self.site.erp("vacuum full documents")
        self.works[fault.bystander].keep_going()
        while not (scene := self._catch(fault)).is_at_work():
            scene.trap.opened.set()
        if fault.moment in (BEFORE_COMMIT, AFTER_COMMIT) and not scene.is_replication:
            self._check_moment(scene.link.load, is_committed=fault.moment == AFTER_COMMIT)
        KINDS[fault.kind][0](scene)
        scene.trap.opened.set()
        self.struck.append(fault)
        self.takeovers += scene.takeovers
        for seconds in scene.takeovers:
            print(f"{'':12} running again after {seconds:.1f} s", flush=True)
        self.site.wait_until_whole()

    def _catch(self, fault):
        relay, work = self.site.source if fault.moment == READING else self.site.target, self._work_of[fault.aim]
        moment = fault.statements if fault.moment in (READING, WRITING) else fault.moment
        trap = relay.trap = Trap(partial(self._is_aimed_at, fault.aim), moment)
        until(lambda: trap.caught or (work and work.keep_going()), "the moment to strike")
        return strikes.Scene(self.site, trap, self.works, work, fault.unnoticed_by_server)

    def _check_moment(self, load, is_committed):
        published = "select published_at is not null from {} where key = %s"
        assert self.site.dw(published.format("splitdeck_dw.loads"), [load]) == [(is_committed,)]
        assert self.site.state(published.format("runs_load"), [load]) == [(False,)]

    def finish(self):
        deltas = self.works[-1]
        for work in self.works:
            until(work.is_idle, f"the last run of {work.name}")
        if deltas.name == "Store":
            deltas.keep_going()
            until(deltas.is_idle, "the last delta")
        assert self.writer.is_alive()
        self.writer.stopping.set()
        self.writer.join()
        works.check_replication(self.site)
        until(lambda: not self._leftovers(), "the staging and the snapshots to go")

    def _leftovers(self):
        tables = self.site.dw("select tablename from pg_tables")
        return [
            *(name for (name,) in tables if re.match("(load|replica)_[0-9a-f]{32}", name)),
            *self.site.dw("table splitdeck_dw.receipts"),
            *self.site.erp("select from pg_stat_activity where application_name ~ '^splitdeck [0-9a-f]{32}'"),
            *self.site.state("select from runs_task where status in ('waiting', 'running')"),
            *self.site.state("select from runs_step where status in ('waiting', 'running')"),
        ]

    def figures(self):
        [(lost,)] = self.site.state("select count(*) from runs_attempt where status = 'failed'")
        for part in "kind", "aim", "moment":
            yield from sorted(Counter(getattr(fault, part) for fault in self.struck).items())
        yield "Runs, each checked and exact", sum(work.runs for work in self.works)
        yield "Runs that gave up and were retried", sum(work.retries for work in self.works)
        yield "Attempts lost to faults", lost
        yield "Files, each loaded once", sum(len(getattr(work, "delivered", ())) for work in self.works)
        yield "Transactions replicated", self.writer.commits
        if self.takeovers:
            median, longest = statistics.median(self.takeovers), max(self.takeovers)
            yield "A dead worker's job ran again after", f"{median:.1f} s (median), {longest:.1f} s (longest)"


def main():
    parser = argparse.ArgumentParser(prog="scripts/faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the kinds of fault whose names match")
    parser.add_argument("--untimed", action="store_true", help="do not fail for a slow takeover")
    parser.add_argument("--keep", action="store_true", help="after a failure, keep the console's home and its logs")
    options, began = parser.parse_args(), time.monotonic()
    if not (kinds := [kind for kind in KINDS if re.search(options.only, kind)]):
        parser.error(f"--only matches none of: {'; '.join(KINDS)}")
    with site(options.keep) as made:
        print(f"The console's home is {made.console.home}.", flush=True)
        ordeal = Ordeal(made, options.seed)
        for number, fault in enumerate(islice(faults(options.seed, kinds), options.faults), 1):
            print(f"{time.monotonic() - began:5.0f} s {number:4} {fault.kind}: {fault.aim}, {fault.moment}", flush=True)
            ordeal.strike(fault)
        ordeal.finish()
        print(f"\nAfter {options.faults} faults every total is exact, no run is stuck and no staging is left.\n")
        for name, figure in (*ordeal.figures(), ("Seconds in all", round(time.monotonic() - began))):
            print(f"{name:45} {figure}")
    if not options.untimed and max(ordeal.takeovers, default=0) > TAKEOVER_SECONDS:
        sys.exit(f"A takeover took more than {TAKEOVER_SECONDS} s.")


if __name__ == "__main__":
    main()
