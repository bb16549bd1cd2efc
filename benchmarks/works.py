"""The works that are timed, by their names on the command line."""

from benchmarks.cube import cube
from benchmarks.datastore import datastore
from benchmarks.definitions import definitions
from benchmarks.keyed import keyed
from benchmarks.many_files import many_files, xml
from benchmarks.modes import modes
from benchmarks.pages import pages
from benchmarks.previews import previews
from benchmarks.replication import replication
from benchmarks.shapes import shapes
from benchmarks.sources import databases, files
from benchmarks.splits import csv, fan_out, table
from benchmarks.standard import standard
from benchmarks.workbench import workbench

WORKS = {
    "table": table,
    "csv": csv,
    "databases": databases,
    "files": files,
    "shapes": shapes,
    "fan-out": fan_out,
    "xml": xml,
    "many-files": many_files,
    "keyed": keyed,
    "modes": modes,
    "standard": standard,
    "cube": cube,
    "datastore": datastore,
    "replication": replication,
    "pages": pages,
    "previews": previews,
    "workbench": workbench,
    "definitions": definitions,
}
