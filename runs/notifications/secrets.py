"""Secrets as they are given: typed into a form, or named by a definitions file."""

import os
import re

from console.errors import RefusedError

FROM_ENVIRONMENT = re.compile(r"\$\{(\w+)\}")


def given_secret(text: str, key: str) -> str:
    if not (named := FROM_ENVIRONMENT.fullmatch(text)):
        return text
    if not os.environ.get(named[1]):
        raise RefusedError(f"The environment variable {named[1]} is not set.", key)
    return os.environ[named[1]]
