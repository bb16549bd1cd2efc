"""Lets `serve` carry out a command in a process that has Django loaded, which saves most of a short command's time.

The command hands over its words, environment and standard streams, and behaves as if it ran by itself.
"""

import json
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from config.home import Home

# The others read the caller's terminal, or report on the very processes that would carry them out.
HANDED_OVER = ("apply", "export", "show", "run", "retry", "cancel", "release", "undo")
TAKEN = b"+"
STREAMS = (0, 1, 2)


def hand_over(words: Sequence[str]) -> int | None:
    """Returns the exit code, or None if nothing has been done and the command must run by itself."""
    if not words or words[0] not in HANDED_OVER or os.environ.get("DATABASE_URL"):
        return None
    if words[0] != "apply":
        return _send(words, STREAMS)
    if len(words) != 2 or words[1].startswith("-") or not Path(words[1]).is_file() or not os.access(words[1], os.R_OK):
        return None  # the command itself reads a stream, or says what is wrong
    with Path(words[1]).open("rb") as file:  # only this process knows what the path means
        return _send(["apply", "-"], [file.fileno(), *STREAMS[1:]])


def _send(words: Sequence[str], streams: Sequence[int]) -> int | None:
    """None if no `serve` of this user takes commands."""
    home = Home.from_environment()
    with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as answers:
        try:
            with socket_address(home) as address:
                if home.commands.stat().st_uid != os.geteuid():
                    return None
                line.connect(address)
            socket.send_fds(line, [b"\n"], streams)
            line.sendall(json.dumps([words, dict(os.environ), sys.stdout.encoding]).encode() + b"\n")
            if answers.read(1) != TAKEN:
                return None
        except OSError:
            return None
        try:
            code = answers.read(1)
        except KeyboardInterrupt:
            line.shutdown(socket.SHUT_WR)
            code = answers.read(1)
    if not code:
        print("The command was ended from outside. A run that it started goes on.", file=sys.stderr)
    return code[0] if code else 1


@contextmanager
def socket_address(home: Home) -> Iterator[str]:
    """A socket's path can have only 107 bytes, and a home's may have more."""
    folder = os.open(home.folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{home.commands.name}"
    finally:
        os.close(folder)
