"""Members as the options of a picker, where an empty value would mean that nothing is chosen."""

BLANK = "\N{SYMBOL FOR NULL}blank"
MISSING = "\N{SYMBOL FOR NULL}null"
LABELS = {BLANK: "(blank)", MISSING: "(null)"}


def option_of(member: str) -> str:
    return member or BLANK


def member_of(option: str) -> str:
    return "" if option == BLANK else option
