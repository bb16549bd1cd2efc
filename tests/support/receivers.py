"""A mail server and a web server on loopback, which keep what they are sent."""

import asyncio
import email
import email.policy
import json
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from aiosmtpd.smtp import SMTP, AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "127.0.0.1"
USER, PASSWORD = "postie", "stamp and s3al"


def certificate(path, for_name=None):
    """Writes a self-signed certificate with its key, and returns a server's context for it."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Receiver")
    now, day = datetime.now(UTC), timedelta(days=1)
    valid_for = x509.DNSName(for_name) if for_name else x509.IPAddress(ip_address(HOST))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([valid_for]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(path)
    return context


class Mailbox:
    def __init__(self):
        self.mails, self.envelopes, self.logins = [], [], []
        self.refusing = {}  # an address, and the answer to it

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusing:
            envelope.rcpt_tos.append(address)
        return self.refusing.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=self.logins[-1] == (USER, PASSWORD), handled=False)


@contextmanager
def receiving_mail(encryption="none", context=None):
    box, loop = Mailbox(), asyncio.new_event_loop()
    options = {"authenticator": box.authenticate, "auth_require_tls": encryption != "tls", "hostname": "receiver"}
    starttls, tls = (context if encryption == way else None for way in ("starttls", "tls"))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    starting = loop.create_server(lambda: SMTP(box, tls_context=starttls, loop=loop, **options), HOST, 0, ssl=tls)
    server = asyncio.run_coroutine_threadsafe(starting, loop).result()
    box.port = server.sockets[0].getsockname()[1]
    box.definition = {"name": "Mail", "host": HOST, "port": box.port, "encryption": encryption}
    box.definition["sender"] = "deck@example.com"
    try:
        yield box
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(self)
        self.server.events.append(json.loads(self.body))
        answer = self.server.answers.pop(0) if self.server.answers else 204
        if callable(answer):
            return answer(self)
        self.send_response(answer)
        self.send_header("Location", "/elsewhere")
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving_calls(context=None):
    """Put statuses, or functions that answer, in `answers`. After those it answers 204."""
    with ThreadingHTTPServer((HOST, 0), _Hook) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.calls, server.events, server.answers = [], [], []
        server.url = f"http{'s' if context else ''}://{HOST}:{server.server_port}/hooks/t0ken?team=7"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
