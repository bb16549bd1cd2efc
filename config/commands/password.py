import sys
from argparse import ArgumentParser, Namespace
from getpass import getpass

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from console.access.accounts import set_password
from console.errors import RefusedError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("user", help="the user's name; the password is asked for, or read from standard input")


def run(options: Namespace) -> int:
    if not (user := User.objects.filter(username=options.user).first()):
        names = User.objects.filter(is_superuser=True, is_active=True).values_list("username", flat=True)
        raise RefusedError(f'There is no user "{options.user}". Administrators: {", ".join(names) or "none yet"}.')
    password = _asked() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise RefusedError(" ".join(error.messages)) from None
    set_password(user, password)
    print(f"Set the password of {user}." + ("" if user.is_active else " The user is deactivated, and cannot log in."))
    return 0


def _asked() -> str:
    if (password := getpass("New password: ")) != getpass("New password again: "):
        raise RefusedError("The two passwords differ.")
    return password
