"""The split methods, under their names in a definitions file."""

from engine.split_methods import auto, by_members, custom, ranges

METHODS = {
    "single": by_members.SINGLE,
    "group": by_members.GROUP,
    "pattern": custom.PATTERN,
    "function": custom.FUNCTION,
    "range": ranges.RANGE,
    "auto": auto.AUTO,
}
