"""The works that are timed, by their names on the command line."""

from benchmarks.cube import cube
from benchmarks.many_files import many_files, xml
from benchmarks.replication import replication
from benchmarks.splits import csv, fan_out, table

WORKS = {
    "table": table,
    "csv": csv,
    "fan-out": fan_out,
    "xml": xml,
    "many-files": many_files,
    "cube": cube,
    "replication": replication,
}
