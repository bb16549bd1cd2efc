"""Lets `serve` carry out a command in a process that has Django loaded, which saves most of a short command's time.

The command hands over its words, environment and standard streams, and behaves as if it ran by itself.
"""

import json
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from config.home import Home

_TAKEN = b"+"
_STREAMS = (0, 1, 2)


def hand_over(home: Home, words: Sequence[str], standard_input: int = 0) -> int | None:
    """Returns the exit code, or None if nothing has been done because no `serve` of this user takes commands."""
    with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as answers:
        try:
            with _address(home) as address:
                if home.commands.stat().st_uid != os.geteuid():
                    return None
                line.connect(address)
            socket.send_fds(line, [b"\n"], [standard_input, *_STREAMS[1:]])
            line.sendall(json.dumps([words, dict(os.environ), sys.stdout.encoding]).encode() + b"\n")
            if answers.read(1) != _TAKEN:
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


def take_commands(home: Home, carry_out: Callable[[Sequence[str]], int]) -> NoReturn:
    """This process must have no thread and no connection, since each command is a fork of it."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX)
    with _address(home) as address:
        home.commands.unlink(missing_ok=True)
        listener.bind(address)
    home.commands.chmod(0o600)
    listener.listen(128)
    while True:
        with listener.accept()[0] as line:
            if not os.fork():
                try:
                    listener.close()
                    _become_command(line, carry_out)
                finally:
                    os._exit(0)


def _become_command(line: socket.socket, carry_out: Callable[[Sequence[str]], int]) -> None:
    # A command outlives a restart of `serve`, so it must leave its process group and let go of its lock.
    os.setsid()
    os.closerange(len(_STREAMS), line.fileno())
    os.closerange(line.fileno() + 1, 1024)
    _, streams, _, _ = socket.recv_fds(line, 1, len(_STREAMS))
    words, environment, encoding = json.loads(line.makefile("rb").readline())
    for received, own in zip(streams, _STREAMS, strict=True):
        os.dup2(received, own)
        os.close(received)
    os.environ.clear()
    os.environ.update(environment)
    sys.stdout = os.fdopen(1, "w", buffering=1, encoding=encoding, errors="backslashreplace")
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding=encoding, errors="backslashreplace")
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    line.sendall(_TAKEN)
    threading.Thread(target=_interrupt_when_left, args=[line], daemon=True).start()
    line.sendall(bytes([_exit_code(lambda: carry_out(words))]))


def _exit_code(command: Callable[[], int]) -> int:
    """As the interpreter would end."""
    try:
        return command()
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        return end.code if isinstance(end.code, int) else int(end.code is not None)
    except Exception:
        traceback.print_exc()
        return 1


def _interrupt_when_left(line: socket.socket) -> None:
    with suppress(OSError):
        line.recv(1)
    os.kill(os.getpid(), signal.SIGINT)


@contextmanager
def _address(home: Home) -> Iterator[str]:
    """A socket's path can have only 107 bytes, and a home's may have more."""
    folder = os.open(home.folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{home.commands.name}"
    finally:
        os.close(folder)
