"""How members are written: lists, member functions, quotes and qualified names."""

import re

from engine.errors import LoadError

FUNCTIONS = (
    "Member",
    "Children",
    "IChildren",
    "Descendants",
    "IDescendants",
    "Lvl0Descendants",
    "ILvl0Descendants",
    "Ancestors",
    "IAncestors",
    "Siblings",
    "ISiblings",
)
MAX_CHARACTERS = 10_000

_BY_LOWER_CASE = {name.lower(): name for name in FUNCTIONS}
_BRACKETED = r"\[(?:[^\]]|\]\])*+\]"
_QUOTED = r"\"(?:[^\"]|\"\")*+\""
_TYPOGRAPHIC_QUOTES = str.maketrans("\u201c\u201d", '""')


def check_syntax(expression: str) -> None:
    for term in terms(expression):
        call(term)


def terms(expression: str) -> list[str]:
    """The parts between those commas that are outside quotes, brackets and parentheses."""
    if len(expression) > MAX_CHARACTERS:
        raise LoadError(f"A member function can be at most {MAX_CHARACTERS:,} characters long.")
    found, depth = [""], 0
    for piece in re.findall(rf"{_QUOTED}|{_BRACKETED}|.", expression.translate(_TYPOGRAPHIC_QUOTES), re.DOTALL):
        depth += (piece == "(") - (piece == ")")
        if piece == "," and not depth:
            found.append("")
        else:
            found[-1] += piece
    if not (listed := [term.strip() for term in found if term.strip()]):
        raise LoadError("Name a member, or a member function such as Children(Total).")
    return listed


def call(term: str) -> tuple[str | None, str]:
    """The function and its argument; no function for a bare member, whose name may well be `Cash (USD)`."""
    found = re.fullmatch(r"(@?)\s*(\w+)\s*\((.*)\)", term, re.DOTALL)
    if found and (function := _BY_LOWER_CASE.get(found[2].lower())):
        if not found[3].strip():
            raise LoadError(f"{function} needs a member between its parentheses.")
        return function, found[3].strip()
    if found and found[1]:
        raise LoadError(f'"{found[2]}" is not a member function. Use {", ".join(FUNCTIONS)}.')
    return None, term


def path(reference: str) -> list[str]:
    """The names in `[US].[NY]`, or the one name, without its quotes."""
    if re.fullmatch(_QUOTED, reference):
        reference = reference[1:-1].replace('""', '"')
    elif re.fullmatch(r"'.+'", reference):
        reference = reference[1:-1]
    if re.fullmatch(rf"{_BRACKETED}(?:\s*\.\s*{_BRACKETED})*", reference):
        return [name[1:-1].replace("]]", "]") for name in re.findall(_BRACKETED, reference)]
    return [reference]


def qualified(*names: str) -> str:
    return ".".join(f"[{name.replace(']', ']]')}]" for name in names)


def written(name: str) -> str:
    """A name as an expression that can mean nothing else."""
    return name if re.fullmatch(r"\w+(?:[ .&/-]+\w+)*", name) else qualified(name)
