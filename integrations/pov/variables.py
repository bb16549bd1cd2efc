"""The variables by which a run overrides an integration's modes and periods."""

import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from console.errors import RefusedError
from engine.standard import mode_title
from integrations.modes import EXPORT_MODES, IMPORT_MODES, export_mode, import_mode
from integrations.pov.calendar import Calendar
from integrations.pov.defaults import Circumstances
from integrations.pov.periods import RELATIVE, renamed
from integrations.pov.source_periods import gives_periods
from integrations.spec import Integration
from runs.notifications.variables import own_variables
from runs.runnables import COMMON_VARIABLES, HIDDEN, NAMING_VARIABLES, Variable

IMPORTMODE, EXPORTMODE, STARTPERIOD, ENDPERIOD = "IMPORTMODE", "EXPORTMODE", "STARTPERIOD", "ENDPERIOD"
LABELS = {IMPORTMODE: "Import mode", EXPORTMODE: "Export mode", STARTPERIOD: "Start period", ENDPERIOD: "End period"}
NAMING_VARIABLES.update(dict.fromkeys((STARTPERIOD, ENDPERIOD), renamed))


def check_variables(
    variables: Mapping[str, str], integrations: Iterable[Integration] = (), custom: Iterable[str] = ()
) -> None:
    known = [*custom, *LABELS, *control_totals(integrations), *COMMON_VARIABLES]
    for name in own_variables(variables):
        if name not in known and not name.startswith(HIDDEN):
            raise RefusedError(f'"{name}" is not a variable. Use {", ".join(known)}.')
    if mode := variables.get(IMPORTMODE):
        import_mode(mode)
    if mode := variables.get(EXPORTMODE):
        export_mode(mode)


def applicable(
    integration: Integration, variables: Mapping[str, str], own: Mapping[str, str]
) -> tuple[dict[str, str], tuple[str, ...]]:
    """The variables that it takes, and a note on each of the others. One of its `own` must apply."""
    reasons = _inapplicable(integration)
    if not integration.target.is_table and EXPORTMODE not in own:
        reasons[EXPORTMODE] = "it loads no data, so only its own job card can change its mode"
    sentences = {name: f'{name} does not apply to "{integration.name}": {why}.' for name, why in reasons.items()}
    for name in own:
        if name in reasons:
            raise RefusedError(sentences[name], LABELS[name].lower().replace(" ", "_"))
    taken = {name: value for name, value in variables.items() if name not in reasons}
    return taken | dict(own), tuple(sentences[name] for name in reasons if name in variables)


def _inapplicable(integration: Integration) -> dict[str, str]:
    """The variables that would do nothing for this integration, each with the reason."""
    if integration.is_standard:
        return {}
    reasons = {IMPORTMODE: "it runs in Quick mode, which keeps no rows for an import mode to act on"}
    if gives_periods(integration.source):
        reason = "it runs in Quick mode, which takes its periods from the source's filters"
    elif not uses_period(integration):
        reason = "it runs in Quick mode, and has no location and no column that takes the period"
    else:
        return reasons
    return reasons | dict.fromkeys((STARTPERIOD, ENDPERIOD), reason)


def uses_period(integration: Integration) -> bool:
    """Whether a period makes a difference: to a column's value, a rule's validity, a lock or an exchange rate."""
    takes_it = re.search(rb"\$(PERIOD|YEAR)", msgspec.json.encode((integration.columns, integration.related)))
    return bool(integration.location or integration.currency or takes_it)


def asked_for(integrations: Sequence[Integration], circumstances: Mapping[str, str]) -> list[Variable]:
    """Those that apply to one of these integrations, saying what leaving each empty means."""
    only = integrations[0] if len(integrations) == 1 else None
    is_standard = any(each.is_standard for each in integrations)
    own = "As the integration says"
    asked = []
    if is_standard:
        unset = f"{own} ({mode_title(only.import_mode or 'replace')})" if only else own
        asked.append(Variable(IMPORTMODE, LABELS[IMPORTMODE], choices=_titles(IMPORT_MODES), when_empty=unset))
    exports = [mode for mode in EXPORT_MODES if is_standard or mode != "no_export"]
    if only and not only.target.is_table:
        exports = ["merge", "replace"]
    unset = f"{own} ({mode_title(only.export_mode)})" if only else own
    asked.append(Variable(EXPORTMODE, LABELS[EXPORTMODE], choices=_titles(exports), when_empty=unset))
    if dated := [each for each in integrations if STARTPERIOD not in _inapplicable(each)]:
        frozen = Circumstances.of(circumstances)
        choices = period_choices(Calendar.read(), frozen)
        defaults = {frozen.default("period", application) for application in {each.application for each in dated}}
        default = next(iter(defaults))
        unset = f"{choices.get(default.name, default.name)}, {default.whose}" if default else "Not chosen"
        unset = unset if len(defaults) == 1 else "Each application's default"
        asked.append(_period_variable(STARTPERIOD, choices, unset))
        if any(gives_periods(each.source) for each in dated):
            asked.append(_period_variable(ENDPERIOD, choices, "The start period"))
    return asked + [Variable(name, f"Control total ({name})") for name in control_totals(integrations)]


def built_in_variable(name: str, circumstances: Mapping[str, str]) -> Variable:
    """For a run in which a job names it, though no integration takes it."""
    if name in (IMPORTMODE, EXPORTMODE):
        modes = _titles(IMPORT_MODES if name == IMPORTMODE else EXPORT_MODES)
        return Variable(name, LABELS[name], choices=modes, when_empty="None")
    choices = period_choices(Calendar.read(), Circumstances.of(circumstances))
    return _period_variable(name, choices, "The start period" if name == ENDPERIOD else "None")


def _period_variable(period: str, choices: dict[str, str], when_empty: str) -> Variable:
    """A job card may put a period's name into a path, without looking for it in the calendar."""
    return Variable(period, LABELS[period], choices=choices, when_empty=when_empty, operators_give="a choice")


def control_totals(integrations: Iterable[Integration]) -> list[str]:
    return sorted({check.variable for each in integrations for check in each.checks if check.variable})


def period_choices(calendar: Calendar, circumstances: Circumstances | None = None) -> dict[str, str]:
    """With a run's circumstances, "current" and "previous" say which periods they are."""
    choices = dict(RELATIVE)
    if circumstances:
        for word in RELATIVE:
            try:
                choices[word] += f" ({calendar.find(word, circumstances.today).name})"
            except RefusedError:
                choices[word] += " (none)"
    return choices | {entry.name: entry.name for entry in calendar.entries}


def value_in_words(name: str, value: str) -> str:
    if name in (IMPORTMODE, EXPORTMODE):
        return mode_title(import_mode(value) if name == IMPORTMODE else export_mode(value))
    return RELATIVE.get(value.lower(), value)


def _titles(modes: Iterable[str]) -> dict[str, str]:
    return {mode: mode_title(mode) for mode in modes}
