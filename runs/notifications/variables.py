"""The variables that ask for mail. Everything that runs takes them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from console import definitions
from console.errors import RefusedError
from console.statuses import RETRYABLE, Status
from runs.notifications.addresses import recipients
from runs.notifications.mail_server import MAIL_SERVER, WHERE_TO_SET_UP
from runs.runnables import COMMON_VARIABLES, Variable

NO, ALWAYS, ON_FAILURE, ON_SUCCESS, YES = "No", "Always", "On Failure", "On Success", "Yes"
ON_TROUBLE = "On Warning or Failure"
SEND_MAIL = Variable(
    "SEND_MAIL",
    "Send mail",
    "When the run ends. Rejected rows or files are a warning, and a cancelled run is a failure.",
    choices={each: each for each in (ALWAYS, ON_TROUBLE, ON_FAILURE, ON_SUCCESS, NO)},
    when_empty="Not set: no mail",
)
SEND_TO = Variable("SEND_TO", "Send to", "Mail addresses, with commas between them.")
ATTACH_LOGS = Variable("ATTACH_LOGS", "Attach logs", choices={YES: YES, NO: NO}, when_empty="Not set: no")
COMMON_VARIABLES.update({each.name: each for each in (SEND_MAIL, SEND_TO, ATTACH_LOGS)})
_OTHER_SPELLINGS = {"y": "yes", "true": "yes", "n": "no", "false": "no", "never": "no"}


@dataclass(frozen=True)
class MailRequest:
    when: str
    to: list[str]
    attach_log: bool

    def covers(self, status: str) -> bool:
        if self.when == ON_TROUBLE:
            return status != Status.SUCCEEDED
        return self.when in (ALWAYS, ON_FAILURE if status in RETRYABLE else ON_SUCCESS)


def mail_request(variables: Mapping[str, str]) -> MailRequest:
    try:
        to = recipients(variables.get(SEND_TO.name, ""))
    except RefusedError as refusal:
        raise RefusedError(f"{SEND_TO.name}: {refusal}", SEND_TO.name) from None
    return MailRequest(_chosen(SEND_MAIL, variables), to, _chosen(ATTACH_LOGS, variables) == YES)


def own_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Checks how the common variables are spelled, and returns the others."""
    mail_request(variables)
    return {name: value for name, value in variables.items() if name not in COMMON_VARIABLES}


def check_mail(variables: Mapping[str, str]) -> None:
    """Before a run starts: mail that it asks for must have somewhere to go."""
    request = mail_request(variables)
    if request.when != NO and not request.to:
        raise RefusedError(f"{SEND_MAIL.name} is {request.when}, but {SEND_TO.name} has no address.", SEND_TO.name)
    if request.when != NO and not definitions.names(MAIL_SERVER):
        raise RefusedError(f"{SEND_MAIL.name} is {request.when}, but there is no mail server. {WHERE_TO_SET_UP}")


def _chosen(variable: Variable, variables: Mapping[str, str]) -> str:
    given = variables.get(variable.name, "").strip() or NO
    for choice in variable.choices:
        if _letters(choice) == _OTHER_SPELLINGS.get(_letters(given), _letters(given)):
            return choice
    raise RefusedError(f'{variable.name} cannot be "{given}". Use {", ".join(variable.choices)}.', variable.name)


def _letters(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())
