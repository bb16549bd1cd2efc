"""Rules as the rows of a spreadsheet: Splitdeck's own layout, and that of Oracle's mapping files."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec import structs

from console.errors import RefusedError
from engine.mappings import BLANK, RULE_TYPES, Rule, RuleType
from engine.split_methods.method import natural_order
from engine.spreadsheets import Cell
from integrations.locations.checks import Entry, check_count, checked

HEADER = ("Column", "Type", "Source", "Target", "Flip sign", "Order", "Valid from", "Valid to", "Description")
Line = tuple[int, list[str]]  # its number, and its cells

_ORACLE_HEADER = ["source", "target", "rule", "description"]
_TITLE_ROWS = 10
_HEADINGS = {
    **{name.lower().replace(" ", ""): name.lower() for name in (*HEADER, *_ORACLE_HEADER)},
    "dimension": "column",
    "sourcevalue": "source",
    "targetvalue": "target",
    "rulename": "rule",
    "changesign": "flip sign",
}
_SUBJECTS = "account|entity|company|member|code|value|konto|compte"
_PLAIN_HEADING = rf"from|((source|local|gl|old) )?({_SUBJECTS})( (code|no|number))?"
_HEADING_WORD = re.compile(rf"\b({_SUBJECTS}|from|to|source|target|local|group|name|description)\b")
_NOTE = re.compile(r"\b(name|description|comments?|notes?)\b")
_SOURCE_WORD, _TARGET_WORD = re.compile(r"\b(from|source|local|gl|old)\b"), re.compile(r"\b(to|target|group|new)\b")
_TYPES = {spelling.lower(): name for name, label in RULE_TYPES.items() for spelling in (name, label)}
_TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("", "no", "n", "false", "0"), False),
}
_MULTI = re.compile(r"#MULTIDIM\s+", re.IGNORECASE)


def as_rows(entries: Sequence[Entry]) -> Iterator[tuple[Cell, ...]]:
    for column, rule, description, _ in entries:
        flips = "yes" if rule.flip_sign else None
        spelled = RULE_TYPES[rule.type], rule.source, rule.target, flips, rule.order, rule.valid_from, rule.valid_to
        yield column, *spelled, description


def from_rows(lines: Sequence[Line], column: str) -> list[Entry]:
    """`column` is for a file that names none. Without a Type heading, each source's spelling gives its type."""
    headings, lines = _headed([(number, cells) for number, cells in lines if any(map(str.strip, cells))], column)
    check_count(len(lines))
    if not lines:
        raise RefusedError("The file holds no rules.")
    if "column" not in headings and not column:
        raise RefusedError("The file does not say which column its rules map. Please choose it.", "column")
    entries, names = [], []
    for number, cells in lines:
        try:
            if any(cell.strip() for place, cell in enumerate(cells) if not "".join(headings[place : place + 1])):
                raise RefusedError('It has more cells than the file has headings. Put a list in quotes: "10,20".')
            row = {heading: cell.strip() for heading, cell in zip(headings, cells, strict=False)}
            description = row.get("description") or row.get("rule", "")
            entries.append(checked(Entry(row.get("column") or column, _rule(row), description, f"line {number}")))
            names.append(row.get("rule", ""))
        except RefusedError as refusal:
            raise RefusedError(f"Line {number}: {refusal}") from None
    return _ordered_by_name(entries, names) if "rule" in headings and "order" not in headings else entries


def _headed(lines: list[Line], column: str) -> tuple[list[str], list[Line]]:
    for place, (number, cells) in enumerate(lines[:_TITLE_ROWS]):
        keys = [re.sub(r"[\s_]", "", cell.lower()) for cell in cells]
        headings = [_HEADINGS.get(key, "") for key in keys]
        if "source" in headings and "target" in headings:
            for cell, key, heading in zip(cells, keys, headings, strict=True):
                if key and (not heading or headings.count(heading) > 1):
                    raise RefusedError(
                        f'Line {number}: the heading "{cell}" is unknown or repeated. Use {", ".join(HEADER)}.'
                    )
            return headings, lines[place + 1 :]
    return _own_headings(lines, column) or (_ORACLE_HEADER, lines)


def _own_headings(lines: list[Line], column: str) -> tuple[list[str], list[Line]] | None:
    """Such as "GL Account" and "Group Account", perhaps under a title. They must not become a rule."""
    widths = (sum(bool(cell.strip()) for cell in cells) for _, cells in lines[:_TITLE_ROWS])
    place = next((place for place, width in enumerate(widths) if width > 1), None)
    if place is None:
        return None
    (number, cells), rules = lines[place], lines[place + 1 :]
    source, target, *others = (cell.strip().casefold() for cell in cells)
    are_codes = bool(rules) and all(re.search(r"[0-9*?]|<BLANK>", rule[0]) for _, rule in rules)
    are_words = all(_HEADING_WORD.search(each) and not re.search(r"[0-9*?]", each) for each in (source, target))
    if not (source == column.casefold() != "" or (are_words and (are_codes or re.fullmatch(_PLAIN_HEADING, source)))):
        return None
    others = [each for each in others if each]
    says_source, says_target = (
        [bool(word.search(it)) for it in (source, target)] for word in (_SOURCE_WORD, _TARGET_WORD)
    )
    is_reversed = (says_source == [False, True] and not says_target[1]) or says_target == [True, False]
    if is_reversed or _NOTE.search(target) or len(others) > 1 or not all(map(_NOTE.search, others)):
        raise RefusedError(
            f"Line {number}: its headings do not say which columns hold the source and the target. "
            "Head them Source and Target, and one more Description if you like."
        )
    return ["source", "target", "description"][: 2 + len(others)], rules


def _rule(row: dict[str, str]) -> Rule:
    source, target = row.get("source", ""), row.get("target", "")
    flips = _TRUTHS.get(row.get("flip sign", "").lower())
    if flips is None:
        raise RefusedError(f'Flip sign must be yes or no, not "{row["flip sign"]}".')
    if not re.fullmatch(r"(-?[0-9]{1,10})?", order := row.get("order", "")):
        raise RefusedError(f'The order "{order}" is not a whole number.')
    if "type" not in row:
        if re.match(r"#(SQL|SCRIPT|FORMAT)\b", target, re.IGNORECASE):
            raise RefusedError("Splitdeck runs no scripts or formats. Use a regex rule, or the column's expressions.")
        type_, source = _oracle_type(source), _MULTI.sub("", source, 1)
        flips, target = flips or target.startswith("-"), target.removeprefix("-")
    elif row["type"].lower() in _TYPES:
        type_ = _TYPES[row["type"].lower()]
    else:
        raise RefusedError(f'"{row["type"]}" is not a type of rule. Use {", ".join(RULE_TYPES.values())}.')
    return Rule(type_, source, target, flips, int(order or 0), _day(row.get("valid from")), _day(row.get("valid to")))


def _oracle_type(source: str) -> RuleType:
    has_wildcards = "*" in source or "?" in source
    if _MULTI.match(source):
        return "multi"
    if source.upper() == BLANK:
        return "explicit"
    if re.search(r"<([0-9]|BLANK)>", source) or (has_wildcards and ("," in source or ">" in source)):
        raise RefusedError(f'"{source}" mixes kinds of source. Write it as several rules, or as a regex rule.')
    return "between" if ">" in source else "in" if "," in source else "like" if has_wildcards else "explicit"


def _day(text: str | None) -> date | None:
    if not text:
        return None
    from engine.rows.dates import readings  # brings Polars, which is slow to import

    if len(days := {day for day in readings(text.removesuffix(" 00:00:00")) if day}) != 1:
        fault = "can be read as two dates" if days else "is not a date"
        raise RefusedError(f'"{text}" {fault}. Write it year first, as in 2026-03-31.')
    return date.fromisoformat(days.pop())


def _ordered_by_name(entries: list[Entry], names: list[str]) -> list[Entry]:
    """Names that are all numbers are the orders. Otherwise they are numbered as they sort, R2 before R10."""
    if all(re.fullmatch(r"[0-9]{0,9}", name) for name in names):
        orders = {name: int(name or 0) for name in names}
    else:
        orders = {name: 10 * place for place, name in enumerate(sorted(set(names), key=natural_order), 1)}
    return [
        entry._replace(rule=structs.replace(entry.rule, order=orders[name]))
        for entry, name in zip(entries, names, strict=True)
    ]
