"""The process of `serve` that takes what `config.handing_over` sends, and carries out each command in a fork."""

import gc
import json
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from django.apps import apps

from config.cli import main
from config.handing_over import HANDED_OVER, STREAMS, TAKEN, socket_address
from config.home import Home


def stand_by() -> NoReturn:
    """This process must have no thread and no connection, since each command is a fork of it."""
    _load_ahead()
    home = Home.from_environment()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(home) as address:
        home.commands.unlink(missing_ok=True)
        listener.bind(address)
    home.commands.chmod(0o600)
    listener.listen(128)
    while True:
        with listener.accept()[0] as line:
            if not os.fork():
                try:
                    listener.close()
                    _become_command(line)
                finally:
                    os._exit(0)


def _load_ahead() -> None:
    for name in HANDED_OVER:
        import_module(f"config.commands.{name}")
    import_module("config.preparing")
    for model in apps.get_models():
        model._meta.get_fields()  # which Django would otherwise work out anew in each fork
    gc.freeze()


def _become_command(line: socket.socket) -> None:
    # A command outlives a restart of `serve`, so it must leave its process group and let go of its lock.
    os.setsid()
    os.closerange(len(STREAMS), line.fileno())
    os.closerange(line.fileno() + 1, 1024)
    _, streams, _, _ = socket.recv_fds(line, 1, len(STREAMS))
    words, environment, encoding = json.loads(line.makefile("rb").readline())
    for received, own in zip(streams, STREAMS, strict=True):
        os.dup2(received, own)
        os.close(received)
    os.environ.clear()
    os.environ.update(environment)
    sys.stdout = os.fdopen(1, "w", buffering=1, encoding=encoding, errors="backslashreplace")
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding=encoding, errors="backslashreplace")
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    line.sendall(TAKEN)
    threading.Thread(target=_interrupt_when_left, args=[line], daemon=True).start()
    line.sendall(bytes([_exit_code(words)]))


def _exit_code(words: Sequence[str]) -> int:
    """As the interpreter would end."""
    try:
        return main(words, may_hand_over=False)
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
