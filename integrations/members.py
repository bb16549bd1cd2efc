"""Members as the options of a picker, where an empty value would mean that nothing is chosen."""

BLANK = "\N{SYMBOL FOR NULL}blank"
MISSING = "\N{SYMBOL FOR NULL}null"
LABELS = {BLANK: "(blank)", MISSING: "(null)"}


def option_of(member: str | None) -> str:
    return MISSING if member is None else member or BLANK


def member_of(option: str) -> str | None:
    return {BLANK: "", MISSING: None}.get(option, option)
