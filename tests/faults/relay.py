"""A TCP relay between a console and a database. It can stop a working session at a chosen moment, and cut it."""

import re
import select
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

BEFORE_COMMIT, AFTER_COMMIT = "before the commit", "between the commit and its record"
_LABEL = re.compile(rb"application_name = 'splitdeck(?: (\w{32}) \w{5} (\w{10}) (\w{3}))?")
_PUBLISHING = re.compile(rb'set published_at = now\(\)|"replications" where key = \S+ for share')
_GOODBYE = b"X\0\0\0\4"


@dataclass
class Trap:
    """Stops the first session that `is_wanted` at the moment: a commit, or that many statements from now."""

    is_wanted: object
    moment: object
    caught: "Link | None" = None
    opened: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def pass_by(self, link, commit=None):
        if self.opened.is_set() or self.caught or not self.is_wanted(link):
            return
        with self._lock:
            if isinstance(self.moment, int) and not commit:
                self.moment -= 1
            if self.caught or self.moment != (commit or 0):
                return
            self.caught = link
        self.opened.wait()


class Link:
    """One session. Its application_name says which load, task and attempt it works for."""

    def __init__(self, relay, client):
        self.relay, self.client, self.port = relay, client, client.getpeername()[1]
        self.load, self.task, self.attempt = None, 0, 0
        self._is_publishing = self._is_committing = self._is_cut = self._lingers = False

    def cut(self, unnoticed_by_server=False):
        """Unnoticed, the server keeps the session and its locks, as when a network has gone away."""
        self._lingers, self._is_cut = unnoticed_by_server, True
        with suppress(OSError):
            self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.client.shutdown(socket.SHUT_RDWR)

    def carry(self):
        with suppress(OSError), self.client, socket.create_connection(("127.0.0.1", self.relay.server_port)) as server:
            for end in self.client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):
                self._exchange(server)
            while self._lingers and server.recv(2**16):
                pass
        self.relay.links.discard(self)

    def _exchange(self, server):
        ends = select.poll()
        for end in self.client, server:
            ends.register(end, select.POLLIN)
        while True:
            for ready, _ in ends.poll():
                sender, receiver = (server, self.client) if ready == server.fileno() else (self.client, server)
                if not (data := sender.recv(2**20)):
                    return
                self._answered() if sender is server else self._asked(data)
                if self._is_cut:
                    return
                receiver.sendall(data)

    def _asked(self, data):
        if label := _LABEL.search(data):
            load, task, attempt = (part and part.decode() for part in label.groups())
            self.load, self.task, self.attempt = load and UUID(load), int(task or "0", 16), int(attempt or "0", 16)
            return
        self._is_publishing = bool(_PUBLISHING.search(data)) or (self._is_publishing and b"ROLLBACK\0" not in data)
        if self._is_publishing and b"COMMIT\0" in data:
            self._is_publishing, self._is_committing = False, True
            self._stop(BEFORE_COMMIT)
        elif data != _GOODBYE:
            self._stop()

    def _answered(self):
        if self._is_committing:
            self._is_committing = False
            self._stop(AFTER_COMMIT)

    def _stop(self, commit=None):
        if self.load:
            if trap := self.relay.trap:
                trap.pass_by(self, commit)
            self.relay.flowing.wait()


class Relay:
    def __init__(self, server_port):
        self.server_port, self.trap, self.links = server_port, None, set()
        self.flowing = threading.Event()  # while it is clear, every working session stands still
        self.flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            with suppress(OSError):  # the client has already gone
                self.links.add(link := Link(self, self._listener.accept()[0]))
                threading.Thread(target=link.carry, daemon=True).start()
