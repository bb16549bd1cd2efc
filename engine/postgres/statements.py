"""An administrator's SQL, in which `$NAME` is a bound value and never becomes part of the text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from engine.errors import LoadError

_TOKEN = re.compile(
    r"""(?P<space> \s+ | --[^\r\n]* )
      | (?P<comment> /\* )
      | (?P<string> [eE]'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+' )
      | (?P<body> (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag) )
      | (?P<name> "(?:[^"]|"")*+" )
      | (?P<unclosed> [eE]?' | " | \$(?:[^\W\d]\w*)?\$ )
      | (?P<variable> \$[^\W\d]\w* | \$\{\w+\} )
      | (?P<parameter> \$\d+ )
      | (?P<word> [^\W\d][\w$]* )
      | (?P<other> . )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_TRANSACTION_WORDS = {"begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"}


class Statement(Struct, frozen=True):
    text: str  # with $1, $2 ... where the variables were
    names: tuple[str, ...] = ()
    values: tuple[str | None, ...] = ()


class _Token(NamedTuple):
    kind: str
    text: str


def statements(script: str, variables: Mapping[str, str]) -> list[Statement]:
    """A variable without a value is NULL."""
    return [_bound(tokens, variables) for tokens in _cut(script)]


def single_query(script: str, variables: Mapping[str, str]) -> Statement:
    found = statements(script, variables)
    if len(found) != 1:
        raise LoadError(f"A query is a single SELECT, and this holds {len(found)} statements.")
    return found[0]


def variables_in(script: str) -> list[str]:
    return [name for statement in statements(script, {}) for name in statement.names]


def quoted_variables(script: str) -> set[str]:
    """What looks like a variable, but is only text because it stands inside quotes."""
    quoted = " ".join(token.text for token in _tokens(script) if token.kind in ("string", "body"))
    return set(re.findall(r"\$\{?(\w++)(?!\$)", quoted))


def with_parameters(text: str, replacements: Sequence[str]) -> str:
    """The statement with this SQL in the place of $1, $2 ..."""
    return "".join(replacements[int(it.text[1:]) - 1] if it.kind == "parameter" else it.text for it in _tokens(text))


def _bound(tokens: list[_Token], variables: Mapping[str, str]) -> Statement:
    words = [token.text.lower() for token in tokens if token.kind != "space"][:2]
    if words[0] in _TRANSACTION_WORDS or words == ["prepare", "transaction"]:
        raise LoadError(f"The job is one transaction, which it commits itself. Leave out {words[0].upper()}.")
    names, text = [], []
    for token in tokens:
        if token.kind == "variable":
            names.append(token.text.strip("${}"))
        text.append(f" ${len(names)} " if token.kind == "variable" else token.text)
    if names and (own := next((token.text for token in tokens if token.kind == "parameter"), None)):
        raise LoadError(f"One statement cannot have both the variable ${names[0]} and a parameter of its own ({own}).")
    return Statement("".join(text).strip(), tuple(names), tuple(variables.get(name) or None for name in names))


def _cut(script: str) -> Iterator[list[_Token]]:
    """At semicolons, but for those in brackets or in a function's BEGIN ATOMIC ... END."""
    tokens: list[_Token] = []
    brackets, blocks, last = 0, 0, ""
    for token in _tokens(script):
        word = token.text.lower()
        if word == ";" and brackets <= 0 and not blocks:
            if last:
                yield tokens
            tokens, last = [], ""
            continue
        tokens.append(token)
        brackets += (word == "(") - (word == ")")
        if (last, word) == ("begin", "atomic") or (blocks and word == "case"):
            blocks += 1
        elif blocks and word == "end":
            blocks -= 1
        last = last if token.kind == "space" else word
    if last:
        yield tokens


def _tokens(script: str) -> Iterator[_Token]:
    at = 0
    while found := _TOKEN.match(script, at):
        kind, end = str(found.lastgroup), found.end()
        if kind == "comment":
            kind, end = "space", _end_of_comment(script, at)
        if kind == "unclosed" or not end:
            raise LoadError(f"The {found[0]} on line {script.count(chr(10), 0, at) + 1} of the SQL is never closed.")
        yield _Token(kind, script[at:end])
        at = end


def _end_of_comment(script: str, start: int) -> int:
    """PostgreSQL's comments nest. Zero if it has no end."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(script, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return 0
