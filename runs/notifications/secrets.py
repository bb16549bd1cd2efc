"""Secrets as they are given: typed into a form, or named by a definitions file."""

from console.errors import RefusedError
from console.shell import FROM_ENVIRONMENT, from_environment


def given_secret(text: str, key: str) -> str:
    if not (named := FROM_ENVIRONMENT.fullmatch(text)):
        return text
    if not (secret := from_environment(named[1], key)):
        raise RefusedError(f"The environment variable {named[1]} is empty.", key)
    return secret
