from argparse import ArgumentParser

from benchmarks.bench import COMMAND, INTERFACES, bench
from benchmarks.goals import print_ranking
from benchmarks.ledger import generate_ledger
from benchmarks.works import WORKS

parser = ArgumentParser(prog="benchmarks/run", description="Times Splitdeck beside its peers and limits.")
parser.add_argument("works", nargs="*", metavar="WORK", help=f"{', '.join(WORKS)} (default: all)")
parser.add_argument("--rows", type=int, default=2_000_000)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--through", choices=[*INTERFACES, "all"], default=COMMAND, help="the interface that is timed")
options = parser.parse_args()
if unknown := set(options.works) - WORKS.keys():
    parser.error(f"there is no work named {min(unknown)}")

with bench(options.rows, options.repeats, INTERFACES if options.through == "all" else [options.through]) as servers:
    generate_ledger(servers)
    for name in options.works or WORKS:
        WORKS[name](servers)
    print_ranking(servers.gaps)
