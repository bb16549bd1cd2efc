"""Regex rules. Polars' engine never backtracks, so no pattern can hang a worker."""

import re

import polars as pl

_GROUP = re.compile(r"\\(?P<kept>[\\$])|[\\$](?P<number>[0-9]+)|(?:\$\{|\\g<)(?P<name>\w+)[}>]|(?P<dollar>\$)")


def matching(values: pl.Series, regex: str) -> pl.Series:
    return values.str.contains(_whole(regex))


def replaced(values: pl.Series, regex: str, target: str) -> pl.Series:
    def spelled(found: re.Match[str]) -> str:
        group = found["number"] or found["name"]
        return f"${{{group}}}" if group else (found["kept"] or found["dollar"]).replace("$", "$$")

    return values.str.replace(_whole(regex), _GROUP.sub(spelled, target))


def groups_in(target: str) -> list[str]:
    return [group for found in _GROUP.finditer(target) if (group := found["number"] or found["name"])]


def check_regex(regex: str, target: str) -> None:
    sample = pl.Series([""])
    try:
        sample.str.contains(regex)  # by itself, or `a)|(b` would slip out of the brackets
        groups = sample.str.extract_groups(f"({_whole(regex)})").struct.fields
    except pl.exceptions.PolarsError as error:
        reason = re.search(r"error: (?!.*error: )(.*?)\.?$", str(error).split("\n\nThis error")[0], re.DOTALL)
        cause = f": {reason[1].splitlines()[0]}" if reason else ""
        raise ValueError(f"This regex cannot be used{cause}.") from None
    for group in groups_in(target):
        if not (int(group) < len(groups) if group.isdecimal() else group in groups):
            raise ValueError(f"The target uses group {group}, which the regex does not have.")


def _whole(regex: str) -> str:
    return rf"\A(?:{regex})\z"
